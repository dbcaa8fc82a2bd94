"""Runs Surefoot and onnxruntime-genai in alternation on one GenAI folder, on the CPU.

Identical runs on a shared machine differ widely, so the figure to trust is the ratio within each round.
"""

import argparse
import sys
from functools import partial
from statistics import median
from typing import Any

from compare import Side, alternate
from contestants import Figures
from report import table
from runs import FEWEST_PAIRS, HERE, PROGRAMS, run_for_json, usable_cores

TITLES = {"prefill": "Prefill, tokens/s", "decode": "Decode, tokens/s", "peak_mib": "Peak memory, MiB"}


def measure(command: list[str]) -> Figures:
    result, peak = run_for_json(command)
    return {"prefill": result["prefill_tps"], "decode": result["decode_tps"], "peak_mib": peak}


def commands_for(options: argparse.Namespace) -> dict[str, list[str]]:
    threads, prompt, tokens = map(str, (options.threads, options.prompt, options.tokens))
    bench = [options.surefoot, "bench", "-t", threads, "-p", prompt, "-n", tokens, "-r", "1"]
    bench += ["--device", options.device, "--strict", "--json"]
    commands = {
        "Surefoot": [*bench, options.folder],
        "onnxruntime-genai": [options.python, str(HERE / "genai_run.py"), options.folder, threads, prompt, tokens],
    }
    return commands | ({"Surefoot on the GGUF file": [*bench, options.gguf]} if options.gguf else {})


def markdown(records: list[dict[str, Any]]) -> str:
    """Each side's median, and after another's the median and range of the ratios, which above 1 favour the first."""
    rows = [["", *(record["name"] for record in records)]]
    for name, title in TITLES.items():
        ours, *others = (record["figures"][name] for record in records)
        rows.append([title, f"{median(ours):,.1f}"])
        for theirs in others:
            ratios = [b / a if name == "peak_mib" else a / b for a, b in zip(ours, theirs, strict=True)]
            rows[-1].append(f"{median(theirs):,.1f}: {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")
    return table(rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench-genai", description=__doc__)
    add = parser.add_argument
    add("folder", help="an export for the CPU")
    add("python", help="a Python that has onnxruntime-genai")
    add("--gguf", metavar="FILE", help="also run Surefoot on this, such as the same model in Q4_0")
    add("-p", "--prompt", type=int, default=512, metavar="N", help="tokens to prefill (default 512)")
    add("-n", "--tokens", type=int, default=64, metavar="N", help="tokens to decode (default 64)")
    add("-t", "--threads", type=int, default=len(usable_cores()), metavar="N", help="default: one a physical core")
    add("--device", default="cpu", help="Surefoot's tier, such as cpu:avx2 (default cpu)")
    add("--rounds", type=int, default=FEWEST_PAIRS, metavar="N", help=f"default {FEWEST_PAIRS}")
    add("--surefoot", default=str(PROGRAMS / "surefoot"), metavar="PATH", help="another build")
    options = parser.parse_args()
    if min(options.prompt, options.tokens, options.threads, options.rounds) < 1:
        parser.error("-p, -n, -t and --rounds must be positive")
    return options


def main() -> None:
    options = parse_options()
    sides = [
        Side(partial(measure, command), {"name": name, "arguments": [], "figures": {}})
        for name, command in commands_for(options).items()
    ]
    try:
        alternate(sides, options.rounds, lambda: None)
    except (OSError, ValueError) as error:
        sys.exit(f"bench-genai: {error}")
    print(markdown([side.record for side in sides]))


if __name__ == "__main__":
    main()
