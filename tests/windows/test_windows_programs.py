"""The GoogleTest programs of the Windows build, and what its binaries ask of Windows."""

import re
import subprocess

import pytest

# Microsoft's "APIs present on all Windows 10 devices" lists these, from the first Windows 10 on.
MISSING_FROM_MINGW = {
    "MFCreateAsyncResult",
    "MFCreateMediaType",
    "MFCreateSourceReaderFromMediaSource",
    "MFCreateSourceResolver",
    "MFInvokeCallback",
    "MFShutdown",
    "MFStartup",
}
# That list lacks these. They are the compilers' runtimes' calls, and so are left out as the C runtime's are.
FOR_EXCEPTIONS = {"__C_specific_handler", "RtlRestoreContext"}


def passed_in(output):
    return int(re.search(r"\[  PASSED  \] (\d+) test", output)[1])


@pytest.mark.parametrize("name", ["base", "audio", "compute"])
def test_a_suite_passes(windows_program, name):
    assert passed_in(windows_program(f"test_{name}")(timeout=900).stdout) > 0


def test_every_tier_that_this_processor_has_conforms(windows_program, native):
    devices = native.json("devices", "--device", "cpu")["devices"]
    tiers = [device["id"] for device in devices if device["usable"] and device["id"].startswith("cpu:")]
    wanted = ":".join(f"*/{tier.removeprefix('cpu:')}" for tier in tiers)
    output = windows_program("test_conformance")(f"--gtest_filter={wanted}", timeout=1800).stdout
    assert sorted(re.findall(r"(cpu:\w+) ran natively", output)) == sorted(tiers)


@pytest.mark.parametrize("preset", ["mingw", "mingw-arm64"])
def test_the_library_and_its_modules_import_only_calls_that_uwp_allows(windows_build, preset):
    """WindowsApp.lib is all of Windows that a UWP app may link to, and mingw-w64 keeps a copy."""

    def output_of(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    allowed = set(re.findall(r"__imp_(\w+)", output_of("llvm-nm-19", "/usr/x86_64-w64-mingw32/lib/libwindowsapp.a")))
    assert "CreateFile2" in allowed and "CreateJobObjectW" not in allowed
    allowed |= MISSING_FROM_MINGW | FOR_EXCEPTIONS
    libraries = list((windows_build.parent / preset).glob("bin/surefoot*.dll"))
    if not libraries:
        pytest.skip(f"there is no build of the preset {preset}")
    for library in libraries:
        imports = re.findall(r"Name: (\S+)(.*?)}", output_of("llvm-readobj-19", "--coff-imports", library), re.DOTALL)
        calls = {call for dll, block in imports if "crt" not in dll for call in re.findall(r"Symbol: (\w+)", block)}
        assert calls and calls - allowed == set(), library.name
