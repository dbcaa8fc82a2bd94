"""Runs the programs of a benchmark, and sees what they cost."""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parent / "build/release/bin"
FEWEST_PAIRS = 5


class Finished(NamedTuple):
    output: str
    errors: str
    seconds: float
    peak_mib: float  # Resident.


def note(message: str) -> None:
    print(message, file=sys.stderr)


def check_comparison(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Checks --device, --save and --rounds."""
    if options.device == "auto" or "," in options.device:
        parser.error("--device must name one device, so that a peer can be given the same")
    if options.save and not options.save.parent.is_dir():
        parser.error(f"there is no folder {options.save.parent} to save in")
    if options.rounds < FEWEST_PAIRS:
        note(f"a median of fewer than {FEWEST_PAIRS} rounds says little")


def reap(process: subprocess.Popen[bytes], command: list[str], errors: IO[str]) -> float:
    """Waits for a program to succeed, and gives its peak resident memory in MiB."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    errors.seek(0)
    if process.returncode != 0:
        raise ValueError(f"{shlex.join(command)} ended with status {process.returncode}:\n{errors.read()[-2000:]}")
    return usage.ru_maxrss / 1024


def run(command: list[str], source: Path = Path(os.devnull), keep_output: bool = True) -> Finished:
    with (
        source.open("rb") as given,
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=given, stdout=output, stderr=errors)
        peak = reap(process, command, errors)
        seconds = time.perf_counter() - start
        output.seek(0)
        return Finished(output.read() if keep_output else "", errors.read(), seconds, peak)


def run_for_json(command: list[str]) -> tuple[Any, float]:
    """What a program printed, and its peak resident memory in MiB."""
    finished = run(command)
    try:
        return json.loads(finished.output), finished.peak_mib
    except ValueError as error:
        raise ValueError(f"{shlex.join(command)} did not print JSON: {error}") from error


class Watched:
    """A program whose results, which are JSON objects, are taken and timed as it prints them."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.unread = ""
        self.errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.running_since = time.perf_counter()
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=self.errors)

    def __enter__(self) -> "Watched":
        return self

    def __exit__(self, *_: object) -> None:
        with self.errors, self.process:
            self.process.kill()

    def read(self) -> bytes:
        assert self.process.stdout is not None
        return os.read(self.process.stdout.fileno(), 1 << 16)

    def next_result(self) -> tuple[dict[str, Any], float]:
        """The result, and the seconds to it from the program's start, or from when it was last resumed."""
        while True:
            with suppress(ValueError):  # No object has begun, or it has not ended.
                result, end = json.JSONDecoder().raw_decode(self.unread, self.unread.index("{"))
                self.unread = self.unread[end:]
                return result, time.perf_counter() - self.running_since
            if not (more := self.read()):
                self.finish()
                raise ValueError(f"{shlex.join(self.command)} printed too few results in JSON")
            self.unread += more.decode(errors="replace")

    def pause(self) -> None:
        os.kill(self.process.pid, signal.SIGSTOP)

    def resume(self) -> None:
        self.running_since = time.perf_counter()
        os.kill(self.process.pid, signal.SIGCONT)

    def finish(self) -> float:
        """Its peak resident memory in MiB."""
        while self.read():
            pass
        return reap(self.process, self.command, self.errors)


def usable_cores() -> list[list[int]]:
    """The logical processors of the affinity mask, grouped by physical core."""
    cores: dict[str, list[int]] = {}
    for processor in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{processor}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(processor), []).append(processor)
    return list(cores.values())


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), "an unknown processor")


def find_model(name: str, writer: str, scratch: Path) -> tuple[Path, str]:
    """The file that a path or a SHAPE:FORMAT stands for, and what to call it."""
    if ":" in name and not Path(name).exists():
        return synthesise(writer, name, scratch), name.replace(":", " ")
    return Path(name), Path(name).stem


def synthesise(writer: str, name: str, scratch: Path) -> Path:
    shape, _, mix = name.partition(":")
    model = scratch / "model"
    if subprocess.run([writer, shape, mix, model]).returncode != 0:
        raise ValueError(f"{name} is neither a file nor a SHAPE:FORMAT that can be synthesised")
    os.sync()  # The disk must not be busy during the runs.
    return model
