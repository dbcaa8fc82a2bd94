"""Loads `surefoot serve` and llama.cpp's llama-server in alternation, and compares throughput and time to first token.

Both get the same file, threads and requests: streamed completions of prompts that neither has seen, from clients that
each send their next request as soon as the last has ended. The figure to trust is the ratio within each round.
"""

import argparse
import http.client
import json
import random
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from contestants import Figures, is_gpu
from report import table
from runs import FEWEST_PAIRS, PROGRAMS, check_comparison, find_model, note, processor_name, usable_cores

OURS, THEIRS = "Surefoot", "llama-server"
TITLES = {
    "throughput": "Throughput, generated tokens/s",
    "first_token": "Time to first token, median, ms",
    "slowest_first_token": "Time to first token, slowest, ms",
}
# Every one is named, so that neither side's defaults count.
SAMPLING = {"temperature": 0.7, "top_k": 40, "top_p": 0.95, "min_p": 0.05, "ignore_eos": True}
# In a synthesised model these are the bytes over 127. Drawn at random they are no UTF-8, at which llama-server fails.
BANNED = {"logit_bias": dict.fromkeys(range(131, 259), -100)}
TOKEN_IDS = range(100, 250)  # Every vocabulary has these, and all tokens cost the same.
SETTLING = 0.2  # Seconds, in which the other side's threads stop spinning.
LONGEST_WAIT = 900  # Seconds, for a server to start or to send anything.

Prompt = list[int]
Results = dict[int, dict[str, list[Figures]]]  # For each number of clients and each side, the rounds.


class Timing(NamedTuple):
    first_token: float  # Seconds from the request.
    tokens: int


def connect(port: int) -> closing[http.client.HTTPConnection]:
    return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=LONGEST_WAIT))


def get(port: int, path: str) -> Any:
    with connect(port) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return json.loads(response.read()) if response.status == 200 else None


@contextmanager
def serving(command: list[str]) -> Iterator[int]:
    """Gives its port, once it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [*command, "--host", "127.0.0.1", "--port", str(port)]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + LONGEST_WAIT
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(ConnectionError):
                    if get(port, "/health"):
                        break
                time.sleep(0.1)
            else:
                log.seek(0)
                raise ValueError(f"{shlex.join(command)} did not start:\n{log.read()[-2000:]}")
            yield port
        finally:
            process.kill()


def complete(port: int, prompt: Prompt, tokens: int) -> Timing:
    fields = {"prompt": prompt, "max_tokens": tokens, "seed": prompt[-1], **SAMPLING, **BANNED}
    body = json.dumps(fields | {"stream": True, "stream_options": {"include_usage": True}}).encode()
    first, last = None, b"{}"
    with connect(port) as connection:
        start = time.perf_counter()
        connection.request("POST", "/v1/completions", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status != 200:
            raise ValueError(f"a request was refused with status {response.status}: {response.read()!r}")
        # The clients share the servers' cores, so they parse only the last event.
        for line in response:
            if line.startswith(b"data: {"):
                first, last = first or time.perf_counter(), line.removeprefix(b"data: ")
    usage = json.loads(last).get("usage") or {}
    if first is None or (usage.get("prompt_tokens"), usage.get("completion_tokens")) != (len(prompt), tokens):
        raise ValueError(f"a stream did not end with the usage of {len(prompt)} and {tokens} tokens, but {last!r}")
    return Timing(first - start, tokens)


def load(port: int, clients: list[list[Prompt]], tokens: int) -> Figures:
    start = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        each = pool.map(lambda prompts: [complete(port, prompt, tokens) for prompt in prompts], clients)
        timings = [timing for own in each for timing in own]
    seconds = time.perf_counter() - start
    waits = [1000 * timing.first_token for timing in timings]
    throughput = sum(timing.tokens for timing in timings) / seconds
    return {"throughput": throughput, "first_token": median(waits), "slowest_first_token": max(waits)}


def commands(options: argparse.Namespace, model: Path) -> dict[str, list[str]]:
    slots, threads = max(options.clients), str(options.threads)
    context = str(slots * ((options.prompt + options.tokens) // 256 + 1) * 256)
    # llama-server guesses nothing ahead, and a model of random weights would repeat itself.
    ours = [options.surefoot, "serve", str(model), "-t", threads, "-c", context, "--parallel", str(slots), "--no-draft"]
    ours += ["--device", options.device, "--strict"]
    theirs = [options.peer, "-m", str(model), "-t", threads, "-tb", threads, "-c", context, "-np", str(slots)]
    theirs += ["-ngl", "999" if is_gpu(options.device) else "0", "-fa", "on"]
    asked = subprocess.run([options.peer, "--help"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if "--cache-ram" in asked.stdout + asked.stderr:
        theirs += ["--cache-ram", "0"]  # Or it spends time saving prompts that never come again.
    return {OURS: ours + options.surefoot_args, THEIRS: theirs + options.peer_args}


def compare(options: argparse.Namespace, model: Path) -> tuple[Results, str]:
    """The figures, and the device that Surefoot ended on."""
    chance = random.Random(0)
    shared = chance.choices(TOKEN_IDS, k=options.shared)

    def prompts(clients: int, requests: int) -> list[list[Prompt]]:
        own = options.prompt - options.shared
        return [[shared + chance.choices(TOKEN_IDS, k=own) for _ in range(requests)] for _ in range(clients)]

    results: Results = {clients: {OURS: [], THEIRS: []} for clients in options.clients}
    with ExitStack() as stack:
        ports = {name: stack.enter_context(serving(command)) for name, command in commands(options, model).items()}
        warming = prompts(max(options.clients), 1)
        for port in ports.values():
            load(port, warming, min(options.tokens, 4))
        for clients, sides in results.items():
            for count in range(1, options.rounds + 1):
                work = prompts(clients, options.requests)
                for name in (OURS, THEIRS) if count % 2 else (THEIRS, OURS):
                    time.sleep(SETTLING)
                    sides[name].append(figures := load(ports[name], work, options.tokens))
                    shown = ", ".join(f"{measure} {value:.4g}" for measure, value in figures.items())
                    note(f"  {clients} at once, round {count} of {options.rounds}, {name}: {shown}")
        return results, get(ports[OURS], "/devices")["models"][0]["device"]


def markdown(results: Results) -> str:
    tables = []
    for measure, title in TITLES.items():
        rows = [["Clients", OURS, THEIRS, "Surefoot is as fast, times (range)"]]
        for clients, sides in results.items():
            ours, theirs = ([figures[measure] for figures in sides[name]] for name in (OURS, THEIRS))
            ratios = [a / b if measure == "throughput" else b / a for a, b in zip(ours, theirs, strict=True)]
            ratio = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
            rows.append([str(clients), f"{median(ours):.1f}", f"{median(theirs):.1f}", ratio])
        tables.append(f"{title}:\n\n{table(rows)}")
    return "\n\n".join(tables)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench-server", description=__doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a GGUF file, or SHAPE:FORMAT such as llama3.2-1b:Q4_K_M")
    add("peer", metavar="LLAMA-SERVER", help="llama.cpp's program")
    add("--clients", type=int, nargs="+", default=[1, 4, 16], metavar="N", help="how many at once (default 1 4 16)")
    add("--requests", type=int, default=2, metavar="N", help="from each client in a round (default 2)")
    add("-p", "--prompt", type=int, default=128, metavar="N", help="tokens in each prompt (default 128)")
    add("--shared", type=int, default=0, metavar="N", help="how many of them all prompts start with (default 0)")
    add("-n", "--tokens", type=int, default=64, metavar="N", help="tokens in each reply (default 64)")
    add("-t", "--threads", type=int, default=len(usable_cores()), metavar="N", help="default: one a physical core")
    add("--device", default="cpu", help="such as cpu:avx2, or cuda:0, which puts the peer on a GPU (default cpu)")
    add("--rounds", type=int, default=FEWEST_PAIRS, metavar="N", help=f"default {FEWEST_PAIRS}")
    add("--save", type=Path, metavar="FILE", help="write every figure as JSON")
    add("--peer-args", type=shlex.split, default=[], metavar="ARGS", help="such as --peer-args='-fa off'")
    add("--surefoot-args", type=shlex.split, default=[], metavar="ARGS", help="likewise")
    add("--surefoot", default=str(PROGRAMS / "surefoot"), metavar="PATH", help="another build")
    add("--synth-model", default=str(PROGRAMS / "synth_model"), metavar="PATH", help="another build of the writer")
    options = parser.parse_args()
    if min(*options.clients, options.requests, options.tokens, options.threads, options.rounds) < 1:
        parser.error("--clients, --requests, -n, -t and --rounds must be positive")
    if not 0 <= options.shared < options.prompt:
        parser.error("-p must be positive, and more than --shared")
    check_comparison(parser, options)
    return options


def main() -> None:
    options = parse_options()
    try:
        with tempfile.TemporaryDirectory(prefix="surefoot-bench-") as folder:
            model, label = find_model(options.model, options.synth_model, Path(folder))
            results, device = compare(options, model)
    except (OSError, ValueError, http.client.HTTPException) as error:
        sys.exit(f"bench-server: {error}")
    if options.save:
        options.save.write_text(json.dumps(results) + "\n")
    shared = f", of which {options.shared} are shared," if options.shared else ""
    print(f"{label} on {device}, {processor_name()}, {options.threads} threads. Medians of {options.rounds} rounds.")
    print(f"In each, a client sends {options.requests} x {options.prompt} tokens of prompt{shared}", end=" ")
    print(f"and gets {options.tokens} tokens for each.\n\n{markdown(results)}")


if __name__ == "__main__":
    main()
