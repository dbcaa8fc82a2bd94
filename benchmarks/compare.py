"""Runs Surefoot and a peer's llama-bench in alternation on one model, and compares their speed and memory.

Identical runs on a shared machine differ widely, so the figure to trust is the ratio within each pair.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from runs import FEWEST_PAIRS, HERE, PROGRAMS, note, run_for_json, synthesise, usable_cores
from workload import Workload, read_workload

PHASES = ("prefill", "decode")


class Run(NamedTuple):
    speed: dict[str, float]  # Tokens a second in each phase.
    peak_mib: float
    device: str


def on_gpu(options: argparse.Namespace) -> bool:
    return options.device.partition(":")[0] not in ("cpu", "reference")


def shared_options(options: argparse.Namespace) -> list[str]:
    return ["-p", str(options.prompt), "-n", str(options.tokens), "-r", "1", "-t", str(options.threads)]


def run_surefoot(options: argparse.Namespace, model: Path) -> Run:
    depth = ["--depth", str(options.depth)] if options.depth else []
    command = [options.surefoot, "bench", str(model), *shared_options(options), *depth, "--json"]
    command += ["--device", options.device, "--strict"]
    result, peak = run_for_json(command + options.surefoot_args)
    return Run({phase: result[f"{phase}_tps"] for phase in PHASES}, peak, result["device"])


def run_peer(options: argparse.Namespace, model: Path) -> Run:
    depth = ["-d", str(options.depth)] if options.depth else []
    command = [options.peer, "-m", str(model), *shared_options(options), *depth, "-fa", "1", "-o", "json"]
    command += ["-ngl", "999" if on_gpu(options) else "0"]
    tests, peak = run_for_json(command + options.peer_args)
    speed = {"decode" if test["n_gen"] else "prefill": test["avg_ts"] for test in tests}
    if len(tests) != len(PHASES) or len(speed) != len(PHASES):
        raise ValueError(f"{shlex.join(command)} should report one prefill test and one decode test")
    return Run(speed, peak, "")


def run_pairs(options: argparse.Namespace, model: Path) -> tuple[list[Run], list[Run]]:
    ours: list[Run] = []
    theirs: list[Run] = []
    sides = [(run_surefoot, ours), (run_peer, theirs)]
    for pair in range(options.pairs):
        for run, runs in sides:
            runs.append(run(options, model))
        sides.reverse()  # Neither always runs on a machine that the other has warmed.
        speeds = (f"{phase} {ours[-1].speed[phase]:.1f} / {theirs[-1].speed[phase]:.1f}" for phase in PHASES)
        note(f"pair {pair + 1} of {options.pairs}: {', '.join(speeds)}")
    return ours, theirs


def measure_limits(threads: int, scratch: Path) -> Any:
    """The rates of limits.c, on as many cores as there are threads; None where it does not build."""
    program = str(scratch / "limits")
    if subprocess.run(["cc", "-O2", "-march=native", "-pthread", HERE / "limits.c", "-o", program]).returncode != 0:
        note("the machine's limits are unknown, so the shares are left out")
        return None
    note("measuring the machine's limits")
    return run_for_json([program, *(str(core[0]) for core in usable_cores()[:threads])])[0]


def find_limits(options: argparse.Namespace, scratch: Path) -> Any:
    if on_gpu(options):
        return {"memory": options.bandwidth * 1e9} if options.bandwidth else None
    return json.loads(options.limits.read_bytes()) if options.limits else measure_limits(options.threads, scratch)


def summarise(ours: list[Run], theirs: list[Run], phase: str, limit: float | None) -> dict[str, Any]:
    ratios = [our.speed[phase] / their.speed[phase] for our, their in zip(ours, theirs, strict=True)]
    summary: dict[str, Any] = {"ratio": median(ratios), "ratio_range": [min(ratios), max(ratios)], "limit_tps": limit}
    for side, runs in ("surefoot", ours), ("peer", theirs):
        speeds = [run.speed[phase] for run in runs]
        summary[side] = {"tps": median(speeds), "share": median(speeds) / limit if limit else None, "runs": speeds}
    return summary


def compare(options: argparse.Namespace, model: Path, workload: Workload, limits: Any) -> dict[str, Any]:
    ours, theirs = run_pairs(options, model)
    devices = sorted({run.device for run in ours})
    prefill_limit = workload.prefill_limit(limits) if limits and not on_gpu(options) else None
    return {
        **{name: getattr(options, name) for name in ("model", "threads", "prompt", "tokens", "depth", "pairs")},
        "device": ", ".join(devices),
        "limits": limits,
        "prefill": summarise(ours, theirs, "prefill", prefill_limit),
        "decode": summarise(ours, theirs, "decode", workload.decode_limit(limits, options.depth) if limits else None),
        "peak_mib": {"surefoot": max(run.peak_mib for run in ours), "peer": max(run.peak_mib for run in theirs)},
    }


def markdown(report: dict[str, Any]) -> str:
    def cell(side: dict[str, Any]) -> str:
        return f"{side['tps']:.1f}" + (f" ({side['share']:.0%})" if side["share"] is not None else "")

    lines = [
        "{model} on {device}, {threads} threads, depth {depth}: medians of {pairs} pairs.".format(**report),
        "",
        "| | Surefoot (share of limit) | Peer (share of limit) | Ratio (range) |",
        "|---|---|---|---|",
    ]
    for phase, count in ("prefill", report["prompt"]), ("decode", report["tokens"]):
        row = report[phase]
        ratio = "{:.2f} ({:.2f} to {:.2f})".format(row["ratio"], *row["ratio_range"])
        lines.append(f"| {phase.title()} {count}, tokens/s | {cell(row['surefoot'])} | {cell(row['peer'])} | {ratio} |")
    ours, theirs = report["peak_mib"]["surefoot"], report["peak_mib"]["peer"]
    lines.append(f"| Peak memory, MiB | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} |")
    if limits := report["limits"]:
        rates = ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in limits.items())
        lines += ["", f"Limits, in GOP/s and for memory GB/s: {rates}."]
    return "\n".join(lines)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("model", help="a GGUF file, or SHAPE:FORMAT to synthesise one, such as llama3.2-1b:Q4_K_M")
    add("peer", help="the path of the peer's llama-bench")
    add("-p", "--prompt", type=int, default=512, metavar="N", help="tokens to prefill (default 512)")
    add("-n", "--tokens", type=int, default=128, metavar="N", help="tokens to decode (default 128)")
    add("-d", "--depth", type=int, default=0, metavar="N", help="tokens already in the context (default 0)")
    add("-t", "--threads", type=int, default=len(usable_cores()), metavar="N", help="default: one a physical core")
    add("--device", default="cpu", help="such as vulkan:0, which also puts the peer's layers on its GPU (default cpu)")
    add("--bandwidth", type=float, metavar="GB/S", help="a GPU's memory bandwidth, for decode's share of the limit")
    add("--pairs", type=int, default=FEWEST_PAIRS, metavar="N", help=f"at least {FEWEST_PAIRS}, which is the default")
    add("--peer-args", type=shlex.split, default=[], metavar="ARGS", help="such as --peer-args='-rtr 1'")
    add("--surefoot-args", type=shlex.split, default=[], metavar="ARGS", help="such as --surefoot-args='-c 4096'")
    add("--surefoot", default=str(PROGRAMS / "surefoot"), metavar="PATH", help="another build")
    add("--synth-model", default=str(PROGRAMS / "synth_model"), metavar="PATH", help="another build of the writer")
    add("--limits", type=Path, metavar="FILE", help="the output of limits.c, in place of measuring the limits")
    add("--json", action="store_true", help="print one JSON object in place of the table")
    options = parser.parse_args()
    if options.pairs < FEWEST_PAIRS:
        parser.error(f"a median of fewer than {FEWEST_PAIRS} pairs says little")
    if min(options.prompt, options.tokens, options.threads) < 1 or options.depth < 0:
        parser.error("-p, -n and -t must be positive, and -d must not be negative")
    if options.device == "auto" or "," in options.device:
        parser.error("--device must name one device, so that the peer can be given the same")
    if options.bandwidth is not None and not (on_gpu(options) and options.bandwidth > 0):
        parser.error("--bandwidth must be positive, and is for a GPU: the CPU's is measured")
    return options


def main() -> None:
    options = parse_options()
    try:
        with tempfile.TemporaryDirectory(prefix="surefoot-bench-") as folder:
            model, scratch = Path(options.model), Path(folder)
            if ":" in options.model and not model.exists():
                model = synthesise(options.synth_model, options.model, scratch)
            workload = read_workload(model)
            report = compare(options, model, workload, find_limits(options, scratch))
    except (OSError, ValueError) as error:
        sys.exit(f"bench: {error}")
    print(json.dumps(report, indent=2) if options.json else markdown(report))


if __name__ == "__main__":
    main()
