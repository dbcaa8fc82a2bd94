"""Finds the initialisers that GCC 12.2 miscompiles.

In `Outer{{1, text}, may_throw()}` it destroys the inner aggregate twice if the call throws, and likewise one that a
designated initialiser skips. `Outer{Inner{1, text}, may_throw()}` is compiled correctly.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MOST_MEMBERS = 16
ADVICE = "GCC 12 may destroy a member of this twice: give each inner aggregate, with its type before its braces"

RECORD = "hasType(hasUnqualifiedDesugaredType(recordType()))"
OWNER = (
    "cxxConstructExpr(hasType(hasUnqualifiedDesugaredType(recordType(hasDeclaration("
    "cxxRecordDecl(hasMethod(cxxDestructorDecl(isUserProvided()))))))))"
)
CALL = "expr(anyOf(callExpr(), cxxConstructExpr(hasAnyArgument(anything()))))"


def query() -> list[str]:
    orders = [
        f"allOf(hasInit({inner}, inner), hasInit({later}, calling))"
        for later in range(MOST_MEMBERS)
        for inner in range(later)
    ]
    return [
        "set bind-root false",
        f"let inner initListExpr({RECORD}, hasDescendant({OWNER}))",
        f"let calling expr(anyOf({CALL}, hasDescendant({CALL})))",
        f"match initListExpr(unless(isExpansionInSystemHeader()), {RECORD}, has(inner), anyOf({', '.join(orders)}))"
        f'.bind("{ADVICE}")',
    ]


def check(build: Path, source: str) -> bool:
    command = ["clang-query-19", f"-p={build}", "--extra-arg=-w", *(f"-c={line}" for line in query()), source]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    passed = result.stdout.strip() == "0 matches." and not result.stderr
    if not passed:
        print(result.stdout + result.stderr, end="", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build, with compile_commands.json; a unity one is quickest")
    build = parser.parse_args().build
    files = {entry["file"] for entry in json.loads((build / "compile_commands.json").read_text())}
    sources = sorted(file for file in files if "tests" not in Path(os.path.relpath(file)).parts and file[-2:] != ".c")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(lambda source: check(build, source), sources))) else 1


if __name__ == "__main__":
    sys.exit(main())
