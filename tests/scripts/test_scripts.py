"""./dev and scripts/tidy.py, on a miniature project and over a stand-in for apt."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# The scripts are the same whichever build is under test, so once is enough.
pytestmark = pytest.mark.native

PROGRAM = """#include <stdio.h>
int main(int argc, char** argv) {
  printf("%c%c %s", getchar(), fgetc(fopen(argv[1], "r")), argv[2]);
  return argc;
}
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


def test_dev_run_installs_what_is_missing_and_then_stays_out_of_the_way(tmp_path):
    checkout = tmp_path / "a checkout"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    for name in "dev", "CMakePresets.json":
        shutil.copy(ROOT / name, checkout)
    folders = "".join(f"add_subdirectory({name})\n" for name in ("src", "backends", "decoders", "apps"))
    write(
        checkout,
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.25)\nproject(miniature C)\n"
            "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)\n" + folders,
            "src/CMakeLists.txt": "",
            "backends/CMakeLists.txt": "",
            "decoders/CMakeLists.txt": "",
            "apps/CMakeLists.txt": "add_executable(surefoot main.c)",
            "apps/main.c": PROGRAM,
        },
    )
    write(
        tmp_path,
        {
            "input": "F",
            "tools/sudo": '#!/bin/sh\nexec "$@"',
            "tools/apt-get": '#!/bin/sh\ncat; echo "$*"; touch "$0.ran"',
            "tools/dpkg-query": f'#!/bin/sh\nfor name; do [ "$name" = libedit-dev ] && '
            f'[ ! -e {tmp_path}/tools/apt-get.ran ] || echo "installed $name"; done',
        },
    )
    environment = {**os.environ, "PATH": f"{tmp_path}/tools:{os.environ['PATH']}"}
    command = [checkout / "dev", "run", "input", "two words"]
    first, second = (
        subprocess.run(command, cwd=tmp_path, env=environment, input="S", capture_output=True, text=True)
        for _ in range(2)
    )
    assert (first.returncode, first.stdout) == (3, "SF two words"), first.stderr
    assert "install --yes --no-install-recommends libedit-dev\n" in first.stderr
    assert (second.returncode, second.stdout, second.stderr) == (3, "SF two words", "")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["unknown"],
        ["test", "--everything"],
        ["fuzz", "gguf", "long"],
        ["gpu-check", "now"],
        ["package", "windows", "dos"],
    ],
)
def test_dev_refuses_wrong_usage(arguments):
    result = subprocess.run([ROOT / "dev", *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert "usage: ./dev" in result.stderr


@pytest.mark.skipif(not shutil.which("clang-tidy-19"), reason="no clang-tidy-19; ./dev lint installs it")
def test_tidy_checks_again_exactly_what_a_change_can_affect(tmp_path):
    database = [
        {"directory": str(tmp_path), "command": f"c++ -c {tmp_path / name}", "file": str(tmp_path / name)}
        for name in ("user.cpp", "other.cpp")
    ]
    files = {"user.cpp": '#include "shared.h"\n', "other.cpp": "int other;\n", "shared.h": "\n"}
    settings = {".clang-tidy": (ROOT / ".clang-tidy").read_text(), "compile_commands.json": json.dumps(database)}
    write(tmp_path, files | settings)
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "base"]:
        subprocess.run([*git, *arguments], check=True, capture_output=True)

    def tidy(cache="cache", base=""):
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / cache), "SUREFOOT_LINT_BASE": base}
        command = [sys.executable, ROOT / "scripts/tidy.py", "."]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return int(result.stdout.split()[2]), result.returncode

    assert [tidy(), tidy()] == [(2, 0), (0, 0)]
    write(tmp_path, {"shared.h": "inline int* pointer = 0;\n"})
    assert [tidy(), tidy(), tidy("empty", base="HEAD")] == [(1, 1)] * 3
    types = "struct O { O(); ~O(); }; struct Inner { int n; O o; }; struct Outer { Inner i; int n; }; int f();\n"
    for inner, status in ("{1}", 1), ("Inner{1}", 0):
        write(tmp_path, {"shared.h": f"{types}inline const Outer outer{{{inner}, f()}};\n"})
        assert tidy() == (1, status)
    write(tmp_path, {"shared.h": "\n", ".clang-tidy": settings[".clang-tidy"] + "\n"})
    assert tidy(base="HEAD") == (2, 0)
