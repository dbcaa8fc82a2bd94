"""Runs Surefoot and peers' llama-bench in alternation, and compares prefill, decode, start and memory.

Identical runs on a shared machine differ widely, so the figure to trust is the ratio within each round.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from contestants import Figures, Job, Peer, Surefoot, is_gpu
from report import markdown
from runs import (
    FEWEST_PAIRS,
    HERE,
    PROGRAMS,
    check_comparison,
    find_model,
    note,
    processor_name,
    run_for_json,
    usable_cores,
)
from workload import read_workload


class Machine:
    """Its limits: as the options give them, or else as limits.c measures them, on a core for each thread."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.program: str | None = None
        self.processors = [str(core[0]) for core in usable_cores()[: options.threads]]
        self.limits: dict[str, float] = {}
        build = ["cc", "-O2", "-march=native", "-pthread", str(HERE / "limits.c"), "-o", str(scratch / "limits")]
        if is_gpu(options.device):
            self.limits = {"memory": options.bandwidth * 1e9} if options.bandwidth else {}
        elif options.limits:
            self.limits = json.loads(options.limits.read_bytes())
        elif subprocess.run(build).returncode == 0:
            self.program = build[-1]
            self.limits = run_for_json([self.program, *self.processors])[0]
        else:
            note("the machine's limits are unknown, so the shares are left out")

    def bandwidth(self) -> float | None:
        """Bytes a second, now: on a shared machine it comes and goes with the other tenants."""
        limits = run_for_json([self.program, "--memory", *self.processors])[0] if self.program else self.limits
        return limits.get("memory")


class Side(NamedTuple):
    run: Callable[[], Figures]
    record: dict[str, Any]  # As it is saved.


def alternate(sides: list[Side], rounds: int, bandwidth: Callable[[], float | None]) -> list[float]:
    """Adds each round's figures to the records. Gives each round's bandwidth: the mean of those before and after it."""
    bandwidths = [bandwidth()]
    for count in range(1, rounds + 1):
        for run, record in sides:
            figures = run()
            for measure, value in figures.items():
                record["figures"].setdefault(measure, []).append(value)
            shown = ", ".join(f"{measure} {value:.4g}" for measure, value in figures.items())
            note(f"  round {count} of {rounds}, {shlex.join([record['name'], *record['arguments']])}: {shown}")
        sides = sides[::-1]  # None always runs on a machine that another has warmed.
        bandwidths.append(bandwidth())
    return [(before + after) / 2 for before, after in pairwise(bandwidths) if before and after]


def compare(options: argparse.Namespace, model: Path, peers: list[Peer], machine: Machine) -> dict[str, Any]:
    workload = read_workload(model)
    job = Job(model, options.device, options.threads, options.prompt, options.tokens, options.depth)
    surefoot = Surefoot(options.surefoot, options.surefoot_args)
    _, opening = surefoot.start(job)  # This also brings the file into the page cache, for every side.
    ours = {"name": "Surefoot", "arguments": surefoot.arguments, "figures": {}}
    theirs = {peer: {"name": peer.name, "arguments": peer.arguments, "figures": {}} for peer in peers}

    bandwidths = {}
    if options.only == "start":
        sides = [Side(partial(surefoot.run_start, job), ours)]
        sides += [Side(partial(peer.run_start, job, opening), theirs[peer]) for peer in peers]
        alternate(sides, options.rounds, lambda: None)
    elif options.only is None:
        sides = [Side(partial(surefoot.run, job), ours)]
        sides += [Side(partial(peer.run, job, opening), theirs[peer]) for peer in peers]
        bandwidths["decode"] = alternate(sides, options.rounds, machine.bandwidth)
    if job.depth:
        with ExitStack() as stack:
            sides = [Side(partial(surefoot.run_deep, job), ours)]
            for peer in (peer for peer in peers if peer.has_depth):
                runs = stack.enter_context(closing(peer.deep_runs(job, options.rounds)))
                sides.append(Side(runs.__next__, theirs[peer]))
            bandwidths["deep_decode"] = alternate(sides, options.rounds, machine.bandwidth)
    return {
        **{name: getattr(options, name) for name in ("threads", "prompt", "tokens", "depth", "rounds")},
        "device": ", ".join(sorted(surefoot.devices)),
        "processor": processor_name(),
        "limits": machine.limits,
        "bandwidths": bandwidths,
        "workload": workload._asdict(),
        "surefoot": ours,
        "peers": list(theirs.values()),
    }


def named_command(text: str) -> tuple[str, list[str]]:
    name, _, command = text.partition("=")
    if not name or not command.strip():
        raise argparse.ArgumentTypeError("give NAME=COMMAND, such as llama.cpp=path/to/llama-bench")
    return name, shlex.split(command)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="a GGUF file, or SHAPE:FORMAT such as llama3.2-1b:Q4_K_M")
    peer_help = "a llama-bench and its own flags; of several with one name, the best at each measure counts"
    add("--peer", type=named_command, action="append", default=[], metavar="NAME=COMMAND", help=peer_help)
    add("-p", "--prompt", type=int, default=512, metavar="N", help="tokens to prefill (default 512)")
    add("-n", "--tokens", type=int, default=64, metavar="N", help="tokens to decode (default 64)")
    add("-d", "--depth", type=int, default=0, metavar="N", help="also decode with N tokens in the context")
    add("--only", choices=("start", "depth"), help="measure just the time to the first token, or just decode at -d")
    add("-t", "--threads", type=int, default=len(usable_cores()), metavar="N", help="default: one a physical core")
    add("--device", default="cpu", help="such as cpu:avx2, or vulkan:0, which puts the peers on a GPU (default cpu)")
    add("--bandwidth", type=float, metavar="GB/S", help="a GPU's memory bandwidth, for decode's share of the limit")
    add("--rounds", type=int, default=FEWEST_PAIRS, metavar="N", help=f"default {FEWEST_PAIRS}")
    add("--save", type=Path, metavar="FILE", help="write every figure as JSON, for report.py")
    add("--surefoot-args", type=shlex.split, default=[], metavar="ARGS", help="such as --surefoot-args='-c 4096'")
    add("--surefoot", default=str(PROGRAMS / "surefoot"), metavar="PATH", help="another build")
    add("--synth-model", default=str(PROGRAMS / "synth_model"), metavar="PATH", help="another build of the writer")
    add("--limits", type=Path, metavar="FILE", help="the output of limits.c, in place of measuring the limits")
    options = parser.parse_args()
    if min(options.prompt, options.tokens, options.threads, options.rounds) < 1 or options.depth < 0:
        parser.error("-p, -n, -t and --rounds must be positive, and -d must not be negative")
    if options.only and (options.only == "depth") != (options.depth > 0):
        parser.error("--only depth needs -d, and --only start takes none")
    if options.bandwidth is not None and not (is_gpu(options.device) and options.bandwidth > 0):
        parser.error("--bandwidth must be positive, and is for a GPU: the CPU's is measured")
    check_comparison(parser, options)
    return options


def main() -> None:
    options = parse_options()
    results = []
    try:
        peers = [Peer(*peer) for peer in options.peer]
        with tempfile.TemporaryDirectory(prefix="surefoot-bench-") as folder:
            machine = Machine(options, Path(folder))
            for name in options.models:
                note(name)
                model, label = find_model(name, options.synth_model, Path(folder))
                results.append({"model": label, **compare(options, model, peers, machine)})
                if options.save:  # After each model, so that a failure loses only its own.
                    options.save.write_text(json.dumps(results) + "\n")
    except (OSError, ValueError) as error:
        sys.exit(f"bench: {error}")
    print(markdown(results))


if __name__ == "__main__":
    main()
