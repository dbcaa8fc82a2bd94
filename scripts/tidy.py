"""Runs clang-tidy, and nested_braces.py, on the sources that have changed since they last passed.

A source counts as changed when its text, any header that it includes, its compiler flags, .clang-tidy or clang-tidy's
version has. Passes are recorded by a hash of all those, in the user's cache folder, so they hold for any checkout and
need no guess at a base commit. Without records every source is checked, unless SUREFOOT_LINT_BASE names a commit that
is known to be clean.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nested_braces

ROOT = Path.cwd().resolve()
RECORDS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "surefoot-tidy"
# The flags are GCC's, and warnings are GCC's to give.
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-w"]
# A change to one of these can alter the findings in any source.
SETTINGS = (".clang-tidy", "CMakeLists.txt", "CMakePresets.json", "cmake/", "scripts/")


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def resolved(name: str) -> Path:
    return Path(name).resolve()


@functools.cache
def digest_of(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes().replace(bytes(ROOT), b"")).digest()


def read_inputs(database: Path) -> dict[Path, set[Path]]:
    """Each source, with every file that compiling it reads."""
    scan = json.loads(output_of("clang-scan-deps-19", "-format=experimental-full", f"-compilation-database={database}"))
    inputs: dict[Path, set[Path]] = defaultdict(set)
    for unit in scan["translation-units"]:
        for command in unit["commands"]:
            inputs[resolved(command["input-file"])].update(map(resolved, command["file-deps"]))
    return inputs


def read_commands(database: Path) -> dict[Path, str]:
    """Each source, with its compiler commands: several for one that is built once for each CPU tier."""
    commands: dict[Path, str] = defaultdict(str)
    for entry in json.loads(database.read_text()):
        commands[resolved(entry["file"])] += entry["command"].replace(str(ROOT), "").replace(" -Werror", "")
    return commands


def record_for(settings: str, inputs: set[Path]) -> Path:
    digests = sorted(map(digest_of, inputs))
    return RECORDS / hashlib.sha256(b"".join([settings.encode(), *digests])).hexdigest()


def changed_since(base: str) -> set[Path] | None:
    """The files that differ from a commit, or None if the settings do."""
    names = output_of("git", "diff", "-z", "--name-only", base, "--").split("\0")
    names += output_of("git", "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    return None if any(name.startswith(SETTINGS) for name in names) else {ROOT / name for name in names}


def check(build: Path, source: Path, record: Path) -> bool:
    result = subprocess.run([*TIDY, f"-p={build}", source], capture_output=True, text=True, errors="replace")
    findings = f"{result.stdout}{result.stderr}{source} failed\n" if result.returncode != 0 else ""
    if "tests" not in source.relative_to(ROOT).parts:
        findings += nested_braces.findings_in(build, source)
    print(findings, end="", flush=True)
    if not findings:
        record.touch()
    return not findings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json; run this from the checkout")
    build = parser.parse_args().build
    inputs = read_inputs(build / "compile_commands.json")
    commands = read_commands(build / "compile_commands.json")
    settings = output_of(TIDY[0], "--version").splitlines()[0] + " ".join(TIDY) + (ROOT / ".clang-tidy").read_text()
    settings += "".join(nested_braces.query())
    base = os.environ.get("SUREFOOT_LINT_BASE")
    changed = changed_since(base) if base else None

    due = {}
    for source, files in inputs.items():
        record = record_for(settings + commands[source], files)
        if not record.exists() and (changed is None or changed & files):
            due[source] = record
    print(f"clang-tidy: checking {len(due)} of {len(inputs)} sources", flush=True)

    RECORDS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(functools.partial(check, build), due, due.values()))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
