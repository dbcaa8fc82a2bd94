"""This build keeps the interface of each release that has a folder here."""

import re
import subprocess
from xml.etree import ElementTree

import pytest
from interface import HEADERS, HERE, INCLUDE, declarations, facts, run_client, this_release, write_abi

pytestmark = pytest.mark.native  # A program that is built here has no sanitizer's runtime.

RELEASES = sorted(HERE.glob("release-*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)

SAID = [
    ("chosen", "cpu:baseline requested"),
    ("model", "Tiny on cpu:baseline with 1 thread"),
    ("reply", "Hi 🎄! (status 0, stop, 8 tokens, seed 7)"),
    ("reply", " (status 1, cancelled, 0 tokens, seed 7)"),
    ("reply", "Hi 🎄 (status 0, stop, 8 tokens, seed 7)"),
    ("scored", "zH, with z in place of H"),
    ("called", "ring (tool_calls)"),
    ("after H", "i"),
    ("segment", "Hello there, of 2 words from Hello"),
    ("heard", "10 seconds of en"),
    # The first row of each result, for [[3, 4], [1, 0]].
    ("binary", "9.00 10.00"),
    ("matmul", "25.00 3.00"),
    ("softmax", "0.27 0.73"),
    ("layer_norm", "-3.00 4.00"),
    ("rms_norm", "3.85 5.13"),
]


@pytest.fixture(scope="module")
def abi(build_dir, tmp_path_factory):
    path = tmp_path_factory.mktemp("abi") / "now.abi"
    write_abi(build_dir, path)
    return path


def differences(before, after, folder):
    """Fields at a struct's end are cut off first. abidiff's own rule for them passes any other change to the struct."""
    known = {struct.get("name"): struct for struct in ElementTree.parse(before).iter("class-decl")}
    tree = ElementTree.parse(after)
    for struct in tree.iter("class-decl"):
        earlier = known.get(struct.get("name"), [])
        if 0 < len(earlier) < len(struct) and struct[0][0].get("name") == "size":
            size = earlier.get("size-in-bits")
            struct[:] = [field for field in struct if int(field.get("layout-offset-in-bits")) < int(size)]
            struct.set("size-in-bits", size)
    tree.write(folder / "cut.abi")
    command = ["abidiff", "--no-added-syms", "--no-default-suppression", before, folder / "cut.abi"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode & 3 == 0, result.stderr  # These bits are abidiff's own failures.
    return result.stdout if result.returncode else ""


def test_this_version_is_recorded():
    assert this_release() in RELEASES, "run scripts/baseline.sh"


@each_release
def test_abidiff_finds_no_break(release, abi, tmp_path):
    assert differences(release / "libsurefoot.abi", abi, tmp_path) == ""


@pytest.mark.parametrize(("name", "bits", "may_grow"), [("sf_chunk", 64, True), ("sf_post_op", 32, False)])
def test_only_a_struct_with_a_size_may_grow(abi, tmp_path, name, bits, may_grow):
    tree = ElementTree.parse(abi)
    struct = tree.find(f".//class-decl[@name='{name}']")
    del struct[-1]
    struct.set("size-in-bits", str(int(struct.get("size-in-bits")) - bits))
    tree.write(tmp_path / "before.abi")
    assert (differences(tmp_path / "before.abi", abi, tmp_path) == "") == may_grow


@pytest.mark.parametrize(
    ("was", "instead", "named"),
    [
        (r"sf_session_stop", "sf_session_halt", "sf_session_halt"),
        (r"<parameter [^>]*name='floats'[^>]*>", "", "sf_session_evaluate"),
        (r"'\d+'(>\s*<var-decl name='no_speech_threshold')", r"'8'\1", "no_speech_threshold"),
    ],
)
def test_abidiff_would_find_one(abi, tmp_path, was, instead, named):
    (tmp_path / "before.abi").write_text(re.sub(was, instead, abi.read_text()))
    assert named in differences(tmp_path / "before.abi", abi, tmp_path)


@each_release
def test_constants_defaults_options_and_json_fields_remain(release, build_dir, tmp_path):
    assert set((release / "facts.txt").read_text().splitlines()) - facts(build_dir, tmp_path) == set()


@each_release
def test_a_program_that_was_built_against_its_headers_runs(release, build_dir, tmp_path):
    library = ["-lsurefoot", f"-L{build_dir}/lib", f"-Wl,-rpath,{build_dir}/lib"]
    command = ["cc", "-std=c99", "-pedantic-errors", f"-I{release}", HERE / "client.c", *library]
    subprocess.run([*command, "-o", tmp_path / "client"], check=True)
    assert [line for line in run_client(tmp_path / "client", tmp_path) if line[1][0] != "{"] == SAID


def test_that_program_makes_every_call_of_the_first_release():
    declared = set(re.findall(r"SF_API [^(#]*\b(sf_\w+)\(", declarations(RELEASES[0])))
    assert set(re.findall(r"\b(sf_\w+)\(", (HERE / "client.c").read_text())) == declared


def test_the_headers_go_with_libsndfile_s_whose_prefix_is_the_same():
    source = "#include <sndfile.h>\n" + "".join(f"#include <surefoot/{name}>\n" for name in HEADERS)
    subprocess.run(["cc", "-fsyntax-only", "-Werror", f"-I{INCLUDE}", "-xc", "-"], input=source.encode(), check=True)
