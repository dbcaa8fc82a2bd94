"""Runs Surefoot and whisper.cpp, and faster-whisper if asked, in alternation on one Whisper model and one recording.

Identical runs on a shared machine differ widely, so the figure to trust is the ratio within each round.
"""

import argparse
import json
import re
import shlex
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from runs import FEWEST_PAIRS, HERE, PROGRAMS, note, run, run_for_json, synthesise, usable_cores

Figures = dict[str, float]  # Less is better in each.
TITLES = {
    "encoder_ms": "Encoder, ms a window",
    "decoder_ms": "Decoder, ms a token",
    "file_seconds": "The whole file, s",
    "peak_mib": "Peak memory, MiB",
}


def run_surefoot(options: argparse.Namespace) -> Figures:
    shared = [options.file, "-t", str(options.threads), "--device", options.device, "--strict"]
    figures: Figures = {}
    if options.beam_size == 1:
        result, peak = run_for_json([options.surefoot, "bench", *shared, "-n", "64", "-r", "1", "--json"])
        figures = {"encoder_ms": result["encoder_ms"], "decoder_ms": result["decoder_ms"], "peak_mib": peak}
    if not options.is_random:
        search = ["--language", options.language, "--beam-size", str(options.beam_size)]
        whole = run([options.surefoot, "transcribe", *shared, options.audio, *search])
        figures |= {"file_seconds": whole.seconds, "peak_mib": whole.peak_mib}
    return figures


def run_whisper_cpp(options: argparse.Namespace) -> Figures:
    command = [options.peer, "-m", options.peer_model or options.file, "-f", options.audio, "-l", options.language]
    command += ["-t", str(options.threads), "-bs", str(options.beam_size)]
    if options.device.startswith("cpu"):
        command.append("--no-gpu")
    if options.is_random:  # Nonsense would be tried again, and its timestamps would move the window by chance.
        command += ["--no-fallback", "--no-timestamps"]
    whole = run(command + options.peer_args)
    figures = {"peak_mib": whole.peak_mib} | ({} if options.is_random else {"file_seconds": whole.seconds})
    for part in ("encode", "decode") if options.beam_size == 1 else ():
        found = re.search(rf" {part} time = .*\( *([0-9.]+) ms per run", whole.errors)
        if not found or float(found[1]) == 0:
            raise ValueError(f"{shlex.join(command)} did not report its {part} time")
        figures[f"{part}r_ms"] = float(found[1])
    return figures


def run_faster_whisper(options: argparse.Namespace) -> Figures:
    python, folder = options.faster_whisper
    arguments = [folder, options.audio, options.language, str(options.beam_size), str(options.threads)]
    seconds, peak = run_for_json([python, str(HERE / "faster_whisper_run.py"), *arguments])
    return {"file_seconds": seconds, "peak_mib": peak}


def run_rounds(options: argparse.Namespace) -> dict[str, list[Figures]]:
    sides = [("Surefoot", run_surefoot), ("whisper.cpp", run_whisper_cpp)]
    if options.faster_whisper:
        sides.append(("faster-whisper", run_faster_whisper))
    runs: dict[str, list[Figures]] = {name: [] for name, _ in sides}
    for count in range(1, options.rounds + 1):
        for name, runner in sides:
            runs[name].append(runner(options))
        sides.reverse()  # None always runs on a machine that another has warmed.
        note(f"round {count} of {options.rounds}")
    return runs


def summarise(runs: dict[str, list[Figures]]) -> dict[str, dict[str, Any]]:
    ours = runs.pop("Surefoot")
    report: dict[str, dict[str, Any]] = {}
    for figure in (figure for figure in TITLES if figure in ours[0]):
        report[figure] = {"Surefoot": {"median": median(our[figure] for our in ours)}}
        for name, theirs in runs.items():
            if figure in theirs[0]:
                ratios = [their[figure] / our[figure] for our, their in zip(ours, theirs, strict=True)]
                report[figure][name] = {
                    "median": median(their[figure] for their in theirs),
                    "ratio": median(ratios),
                    "ratio_range": [min(ratios), max(ratios)],
                }
    return report


def markdown(report: dict[str, dict[str, Any]]) -> str:
    def cell(side: dict[str, Any] | None) -> str:
        if side is None:
            return ""
        ratio = ": {:.2f}x ({:.2f} to {:.2f})".format(side["ratio"], *side["ratio_range"]) if "ratio" in side else ""
        return f"{side['median']:,.{0 if side['median'] >= 100 else 2}f}{ratio}"

    names = list(report["peak_mib"])
    rows = [["", *names], ["---"] * (len(names) + 1)]
    rows += [[TITLES[figure], *(cell(sides.get(name)) for name in names)] for figure, sides in report.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench-speech", description=__doc__)
    add = parser.add_argument
    add("model", help="a ggml-*.bin file, or SHAPE:FORMAT to synthesise one, such as whisper-medium:Q8_0")
    add("audio", help="a recording, as a 16 kHz WAV file so that every side only reads it")
    add("peer", help="the path of whisper.cpp's whisper-cli")
    add("--peer-model", metavar="FILE", help="the same model in the format that suits whisper.cpp best")
    add("--peer-args", type=shlex.split, default=[], metavar="ARGS", help="such as --peer-args=-nfa")
    add("--faster-whisper", nargs=2, metavar=("PYTHON", "FOLDER"), help="a Python that has it, and its model")
    add("--language", default="en", help="of the recording (default en)")
    add("--beam-size", type=int, default=1, metavar="N", help="above 1, only the whole file is timed (default 1)")
    add("-t", "--threads", type=int, default=len(usable_cores()), metavar="N", help="default: one a physical core")
    add("--device", default="cpu", help="such as vulkan:0, which also lets whisper.cpp use its GPU (default cpu)")
    add("--rounds", type=int, default=FEWEST_PAIRS, metavar="N", help=f"at least {FEWEST_PAIRS}, which is the default")
    add("--surefoot", default=str(PROGRAMS / "surefoot"), metavar="PATH", help="another build")
    add("--synth-model", default=str(PROGRAMS / "synth_model"), metavar="PATH", help="another build of the writer")
    add("--json", action="store_true", help="print one JSON object in place of the table")
    options = parser.parse_args()
    options.is_random = ":" in options.model and not Path(options.model).exists()
    if options.rounds < FEWEST_PAIRS:
        parser.error(f"a median of fewer than {FEWEST_PAIRS} rounds says little")
    if options.is_random and (options.beam_size != 1 or options.faster_whisper or options.peer_model):
        parser.error("random weights say nothing that is the same twice, so only the encoder and a token are timed")
    return options


def main() -> None:
    options = parse_options()
    try:
        with tempfile.TemporaryDirectory(prefix="surefoot-bench-") as folder:
            options.file = options.model
            if options.is_random:
                options.file = str(synthesise(options.synth_model, options.model, Path(folder)))
            report = summarise(run_rounds(options))
    except (OSError, ValueError) as error:
        sys.exit(f"bench-speech: {error}")
    print(json.dumps(report, indent=2) if options.json else markdown(report))


if __name__ == "__main__":
    main()
