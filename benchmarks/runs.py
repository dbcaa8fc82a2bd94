"""Runs the programs of a benchmark, and sees what they cost."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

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


def run(command: list[str]) -> Finished:
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise ValueError(f"{shlex.join(command)} ended with status {process.returncode}:\n{errors.read()[-2000:]}")
        return Finished(output.read(), errors.read(), seconds, usage.ru_maxrss / 1024)


def run_for_json(command: list[str]) -> tuple[Any, float]:
    """What a program printed, and its peak resident memory in MiB."""
    finished = run(command)
    try:
        return json.loads(finished.output), finished.peak_mib
    except ValueError as error:
        raise ValueError(f"{shlex.join(command)} did not print JSON: {error}") from error


def usable_cores() -> list[list[int]]:
    """The logical processors of the affinity mask, grouped by physical core."""
    cores: dict[str, list[int]] = {}
    for processor in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{processor}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(processor), []).append(processor)
    return list(cores.values())


def synthesise(writer: str, name: str, scratch: Path) -> Path:
    shape, _, mix = name.partition(":")
    model = scratch / "model"
    if subprocess.run([writer, shape, mix, model]).returncode != 0:
        raise ValueError(f"{name} is neither a file nor a SHAPE:FORMAT that can be synthesised")
    os.sync()  # The disk must not be busy during the runs.
    return model
