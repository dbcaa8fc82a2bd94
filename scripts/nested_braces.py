"""Finds the initialisers that GCC 12.2 miscompiles.

In `Outer{{1, text}, may_throw()}` it destroys the inner aggregate twice if the call throws, and likewise one that a
designated initialiser skips. `Outer{Inner{1, text}, may_throw()}` is compiled correctly.
"""

import subprocess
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


def findings_in(build: Path, source: Path) -> str:
    """Empty if there are none."""
    command = ["clang-query-19", f"-p={build}", "--extra-arg=-w", *(f"-c={line}" for line in query()), str(source)]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    return "" if result.stdout.strip() == "0 matches." else result.stdout
