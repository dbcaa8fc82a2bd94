"""How Surefoot and a peer's llama-bench are made to do the same work, and what each says of it."""

import shlex
import subprocess
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from runs import Watched, run_for_json

# "prefill", "decode" and "deep_decode" in tokens a second, "start" in seconds, "peak_mib" and "deep_peak_mib".
Figures = dict[str, float]


class Job(NamedTuple):
    model: Path
    device: str
    threads: int
    prompt: int
    tokens: int
    depth: int


def is_gpu(device: str) -> bool:
    return device.partition(":")[0] not in ("cpu", "reference")


@dataclass
class Surefoot:
    program: str
    arguments: list[str]
    devices: set[str] = field(default_factory=set)  # That its runs have ended on.

    def command(self, job: Job, name: str, *options: str) -> list[str]:
        shared = ["-t", str(job.threads), "--json", "--device", job.device, "--strict"]
        return [self.program, name, str(job.model), *options, *shared, *self.arguments]

    def start(self, job: Job) -> tuple[float, int]:
        """The seconds to the first token of a reply to one letter, and the tokens of that prompt."""
        with Watched(self.command(job, "generate", "--raw", "-p", "a", "-n", "1")) as program:
            reply, seconds = program.next_result()
            program.finish()
        self.devices.add(reply["device"])
        return seconds, len(reply["prompt_tokens"])

    def run_start(self, job: Job) -> Figures:
        return {"start": self.start(job)[0]}

    def bench(self, job: Job, *options: str) -> tuple[Any, float]:
        result, peak = run_for_json(self.command(job, "bench", *options, "-n", str(job.tokens), "-r", "1"))
        self.devices.add(result["device"])
        return result, peak

    def run(self, job: Job) -> Figures:
        start, _ = self.start(job)
        result, peak = self.bench(job, "-p", str(job.prompt))
        return {"start": start, "prefill": result["prefill_tps"], "decode": result["decode_tps"], "peak_mib": peak}

    def run_deep(self, job: Job) -> Figures:
        result, peak = self.bench(job, "-p", "0", "--depth", str(job.depth))
        return {"deep_decode": result["decode_tps"], "deep_peak_mib": peak}


class Peer:
    """A llama-bench with some flags: llama.cpp's or ik_llama.cpp's, which are told apart by the options they list."""

    def __init__(self, name: str, command: list[str]) -> None:
        self.name = name
        self.program, *self.arguments = command
        asked = subprocess.run([self.program, "--help"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
        usage = asked.stdout + asked.stderr
        self.has_depth = "--n-depth" in usage
        if "--no-warmup" not in usage and "--warmup" not in usage:
            raise ValueError(f"{self.program} is not a llama-bench whose warm-up can be turned off:\n{usage[-2000:]}")
        self.no_warm_up = ["--no-warmup"] if "--no-warmup" in usage else ["--warmup", "0"]

    def command(self, job: Job, *options: str) -> list[str]:
        shared = ["-r", "1", "-t", str(job.threads), "-o", "json", "-ngl", "999" if is_gpu(job.device) else "0"]
        # llama-bench tries every value that an option is given, so a peer's own choice must be the only one.
        attention = [] if {"-fa", "--flash-attn"} & set(self.arguments) else ["-fa", "1"]
        return [self.program, "-m", str(job.model), *options, *shared, *attention, *self.arguments]

    def run_start(self, job: Job, opening: int) -> Figures:
        with Watched(self.command(job, "-p", str(opening), "-n", "0", *self.no_warm_up)) as peer:
            _, start = next_test(peer, opening, 0)
            peer.finish()
        return {"start": start}

    def run(self, job: Job, opening: int) -> Figures:
        """One process gives every figure: a test of `opening` tokens times its start, and warms it for the others."""
        command = self.command(job, "-p", f"{opening},{job.prompt}", "-n", str(job.tokens), *self.no_warm_up)
        with Watched(command) as peer:
            _, start = next_test(peer, opening, 0)
            prefill, _ = next_test(peer, job.prompt, 0)
            decode, _ = next_test(peer, 0, job.tokens)
            return {"start": start, "prefill": prefill, "decode": decode, "peak_mib": peer.finish()}

    def deep_runs(self, job: Job, rounds: int) -> Generator[Figures, None, None]:
        """Runs a round at depth each time that it is asked for one.

        Filling the cache is slow, and llama-bench keeps it from one test to the next. So one process has a test for
        each round, and is stopped between them, while it is setting up the next and its clock is not running.
        """
        command = self.command(job, "-p", "0", "-n", ",".join([str(job.tokens)] * rounds), "-d", str(job.depth))
        with Watched(command) as peer:
            while True:
                speed, seconds = next_test(peer, 0, job.tokens)
                peer.pause()
                if job.tokens / speed > seconds:
                    raise ValueError(f"{self.name} was stopped while it timed a test; use a greater depth")
                yield {"deep_decode": speed}
                peer.resume()


def next_test(peer: Watched, prompt: int, tokens: int) -> tuple[float, float]:
    """Its tokens a second, and how long the peer had run when it was printed."""
    test, seconds = peer.next_result()
    if (test.get("n_prompt"), test.get("n_gen")) != (prompt, tokens):
        raise ValueError(f"{shlex.join(peer.command)} ran other tests than it was given; give each option one value")
    return test["avg_ts"], seconds
