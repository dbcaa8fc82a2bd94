"""Lists for clang-tidy, in CROSS/tidy, the sources that a cross-build has and the native one lacks."""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path.cwd().resolve()
GCC_ONLY = re.compile(r" (-Wa,\S+|-fno-keep-inline-dllexport|-fno-schedule-insns|-frename-registers|-o \S+ -c \S+)")


def for_clang(command: str) -> str:
    """A cross-compiler's name says what it compiles for."""
    return re.sub(r"^\S*/(\S+)-g\+\+\S*", r"/usr/bin/clang++-19 --target=\1", GCC_ONLY.sub("", command))


def sources_in(build: Path) -> Iterator[tuple[Path, str, str]]:
    """Each C++ source of the project, with its command and, if it is one of the CPU's kernels, its instruction set."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        names = re.findall(r'#include "(.+)"', file.read_text()) if file.parent.name == "Unity" else [file]
        tier = "".join(re.findall(r"SUREFOOT_ISA=(\S+)", entry["command"]))
        for source in map(Path, names):
            if source.suffix == ".cpp" and source.is_relative_to(ROOT) and not source.is_relative_to(build):
                yield source, for_clang(entry["command"]), tier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("native", type=Path)
    parser.add_argument("cross", type=Path)
    options = parser.parse_args()
    known = {(source, tier) for source, _, tier in sources_in(options.native.resolve())}
    cross = options.cross.resolve()
    batches: dict[str, list[Path]] = defaultdict(list)
    for source, command, tier in sources_in(cross):
        if (source, tier) not in known:
            batches[command].append(source)

    entries = []
    for number, (command, sources) in enumerate(batches.items()):
        batch = cross / "tidy" / sources[0].parent.relative_to(ROOT) / f"batch_{number}.cxx"
        batch.parent.mkdir(parents=True, exist_ok=True)
        batch.write_text("".join(f'#include "{source}"\n' for source in sources))
        entries.append({"directory": str(cross), "command": f"{command} -c {batch}", "file": str(batch)})
    (cross / "tidy/compile_commands.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main()
