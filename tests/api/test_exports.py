"""What the binaries show to the rest of a process, so that they load beside other copies of their dependencies."""

import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.native  # The sanitizers add symbols of their own.

INCLUDE = Path(__file__).resolve().parents[2] / "include/surefoot"


def symbols(file, which):
    listing = subprocess.check_output(["nm", "--dynamic", which, "--format=just-symbols", file], text=True)
    return set(listing.split())


def test_the_library_exports_the_functions_of_its_headers_and_nothing_else(build_dir):
    headers = "".join(file.read_text() for file in INCLUDE.glob("*.h"))
    declared = set(re.findall(r"^SF_API [^(]*\b(sf_\w+)\(", headers, re.MULTILINE))
    assert symbols(build_dir / "lib/libsurefoot.so", "--defined-only") == declared


def test_each_module_exports_only_its_entry_point(build_dir):
    exports = {tuple(symbols(file, "--defined-only")) for file in build_dir.glob("lib/surefoot-*.so")}
    assert exports - {("sfa_get_decoder",)} == {("sfp_get_backend",)}


def test_the_library_takes_nothing_from_the_process_but_the_c_and_cpp_runtimes(build_dir):
    """So another PCRE2 or zlib cannot take the place of its own."""
    imports = symbols(build_dir / "lib/libsurefoot.so", "--undefined-only")
    assert not {name for name in imports if not re.search(r"@(GLIBC|GLIBCXX|CXXABI|GCC)_|^_ITM_|^__gmon_start__", name)}
