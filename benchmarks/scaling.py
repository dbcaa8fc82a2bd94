"""Measures how Surefoot's time and memory grow with a job, and what it loses to threads that compete for its cores."""

import argparse
import random
import string
import subprocess
import sys
import tempfile
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

from report import table
from runs import FEWEST_PAIRS, HERE, PROGRAMS, find_model, note, processor_name, run, run_for_json, usable_cores
from workload import read_workload

Case = TypeVar("Case", bound=Hashable)
Pair = tuple[float, float]
GROWTH = 10  # The large job is so many times the small one.


def in_rounds(cases: Sequence[Case], rounds: int, measure: Callable[[Case], Pair]) -> dict[Case, list[Pair]]:
    figures: dict[Case, list[Pair]] = {case: [] for case in cases}
    for count in range(rounds):
        note(f"  round {count + 1} of {rounds}")
        for case in reversed(cases) if count % 2 else cases:
            figures[case].append(measure(case))
    return figures


def medians(pairs: list[Pair]) -> Pair:
    return median(first for first, _ in pairs), median(second for _, second in pairs)


def bench(options: argparse.Namespace, model: Path, prompt: int, tokens: int, threads: int) -> list[str]:
    sizes = ["-p", str(prompt), "-n", str(tokens), "-r", "1", "-t", str(threads)]
    return [options.surefoot, "bench", str(model), *sizes, "--json", "--device", options.device, "--strict"]


def prompts(options: argparse.Namespace, model: Path, label: str) -> str:
    def measure(tokens: int) -> Pair:
        result, peak = run_for_json([*bench(options, model, tokens, 0, options.cores), "-c", str(tokens)])
        return tokens / result["prefill_tps"], peak

    workload, small = read_workload(model), options.prompt
    figures = in_rounds([small, GROWTH * small], options.rounds, measure)
    rows = [[f"Prompt, {label}", "Seconds", "Growth in time", "In arithmetic", "Peak MiB", "File + KV cache"]]
    for tokens, pairs in figures.items():
        seconds, peak = medians(pairs)
        slower = median(own / base for (own, _), (base, _) in zip(pairs, figures[small], strict=True))
        larger = workload.prefill_operations(tokens) / workload.prefill_operations(small)
        growth = [f"{slower:.1f}x", f"{larger:.1f}x"] if tokens > small else ["", ""]
        memory = [f"{peak:,.0f}", f"{workload.needed_mib(tokens):,.0f}"]
        rows.append([f"{tokens:,} tokens", f"{seconds:.2f}", *growth, *memory])
    return table(rows)


def write_texts(folder: Path, size: int) -> dict[str, Path]:
    """Each is ASCII. They are written a block at a time, since a child's peak memory starts from its parent's."""
    pages = sorted((HERE.parent / "docs").glob("*.md"))
    blocks = {
        "prose": "".join(page.read_text() for page in pages).encode("ascii", "ignore"),
        "one word": "".join(random.Random(0).choices(string.ascii_lowercase, k=100_003)).encode(),
        "one letter": b"a" * 100_000,
        "spaces": b" " * 100_000,
    }
    paths = {kind: folder / f"{kind} {size}" for kind in blocks}
    for kind, block in blocks.items():
        with paths[kind].open("wb") as file:
            for start in range(0, size, len(block)):
                file.write(block[: size - start])
    return paths


def tokenising(options: argparse.Namespace, model: Path, label: str) -> str:
    def measure(text: Path) -> Pair:
        finished = run([options.surefoot, "tokenize", str(model)], text, keep_output=False)
        return finished.seconds, finished.peak_mib

    sizes = options.bytes, GROWTH * options.bytes
    with tempfile.TemporaryDirectory(prefix="surefoot-texts-") as folder:
        small, large = (write_texts(Path(folder), size) for size in sizes)
        empty = Path(folder) / "empty"
        empty.touch()
        figures = in_rounds([empty, *small.values(), *large.values()], options.rounds, measure)
    loading, loaded = medians(figures[empty])
    rows = [[f"Tokenising, {label}", *(f"{size / 1e6:g} MB, {unit}" for unit in ("s", "MiB") for size in sizes)]]
    rows.append(["loading, which the rest leave out", *2 * [f"{loading:.3f}"], *2 * [f"{loaded:.0f}"]])
    for kind in small:
        pairs = medians(figures[small[kind]]), medians(figures[large[kind]])
        times = [f"{seconds - loading:.3f}" for seconds, _ in pairs]
        rows.append([kind, *times, *(f"{peak - loaded:.0f}" for _, peak in pairs)])
    return table(rows)


class Crowd(NamedTuple):
    threads: int
    busy: int  # Other processes, each of which would fill a core.

    def share(self, cores: int) -> float:
        """Of the cores' time, that which a fair system gives the threads."""
        return self.threads / max(cores, self.threads + self.busy)


def contention(options: argparse.Namespace, model: Path, label: str) -> str:
    def measure(crowd: Crowd) -> Pair:
        with ExitStack() as stack:
            for _ in range(crowd.busy):
                spinner = stack.enter_context(subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]))
                stack.callback(spinner.kill)
            result, _ = run_for_json(bench(options, model, options.crowded_prompt, options.tokens, crowd.threads))
        return result["prefill_tps"], result["decode_tps"]

    cores = options.cores
    crowds = [(cores, 0), (2 * cores, 0), (8 * cores, 0), (cores - 1, 1), (cores, 1), (cores, cores)]
    distinct = dict.fromkeys(Crowd(*crowd) for crowd in crowds if crowd[0] > 0)
    figures = in_rounds(list(distinct), options.rounds, measure)
    alone = figures[Crowd(cores, 0)]
    rows = [[f"Threads, {label}", "Busy processes", "Fair share of the cores", "Prefill, tokens/s", "Decode, tokens/s"]]
    for crowd, pairs in figures.items():
        rows.append([str(crowd.threads), str(crowd.busy), f"{crowd.share(cores):.0%}"])
        for phase, speed in enumerate(medians(pairs)):
            share = median(own[phase] / base[phase] for own, base in zip(pairs, alone, strict=True))
            rows[-1].append(f"{speed:.1f} ({share:.0%})")
    return table(rows)


def conversations(options: argparse.Namespace, model: Path, label: str) -> str:
    def measure(count: int) -> Pair:
        command = bench(options, model, 0, options.tokens, options.cores)
        result, peak = run_for_json([*command, "--conversations", str(count)])
        return result["decode_tps"], peak

    figures = in_rounds([1, 2, 4, 8, 16], options.rounds, measure)
    rows = [[f"Conversations, {label}", "Tokens/s, all together", "Ratio to one (range)"]]
    for count, pairs in figures.items():
        ratios = [own / base for (own, _), (base, _) in zip(pairs, figures[1], strict=True)]
        ratio = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})" if count > 1 else ""
        rows.append([str(count), f"{medians(pairs)[0]:.1f}", ratio])
    return table(rows)


PARTS = {"prompts": prompts, "tokenising": tokenising, "contention": contention, "conversations": conversations}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be positive")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, count = parser.add_argument, partial(parser.add_argument, type=positive, metavar="N")
    add("part", choices=PARTS)
    add("models", nargs="+", metavar="MODEL", help="a GGUF file or SHAPE:FORMAT; to tokenise, any that has a tokenizer")
    count("--prompt", default=512, help="prompts: the tokens of the shorter (default 512)")
    count("--bytes", default=1_000_000, help="tokenising: the bytes of the shorter texts (default 1,000,000)")
    count("--crowded-prompt", default=128, help="contention: tokens to prefill (default 128)")
    count("--tokens", default=32, help="contention and conversations: tokens to decode (default 32)")
    count("--cores", default=len(usable_cores()), help="default: the physical ones")
    count("--rounds", default=FEWEST_PAIRS, help=f"default {FEWEST_PAIRS}")
    add("--device", default="cpu", help="such as cpu:avx2 (default cpu)")
    add("--surefoot", default=str(PROGRAMS / "surefoot"), metavar="PATH", help="another build")
    add("--synth-model", default=str(PROGRAMS / "synth_model"), metavar="PATH", help="another build of the writer")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    print(f"{processor_name()}, {options.cores} cores, {options.rounds} rounds.")
    try:
        with tempfile.TemporaryDirectory(prefix="surefoot-bench-") as folder:
            for name in options.models:
                note(name)
                print("\n" + PARTS[options.part](options, *find_model(name, options.synth_model, Path(folder))))
    except (OSError, ValueError) as error:
        sys.exit(f"scaling: {error}")


if __name__ == "__main__":
    main()
