"""benchmarks/gpu-check/run, over stand-in programs that pose as a machine with a GPU."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2] / "benchmarks/gpu-check"

# The script is the same whichever build is under test.
pytestmark = pytest.mark.native

CARD = {"id": "vulkan:1", "name": "A | card", "kind": "discrete", "driver": "1.0", "usable": True, "subgroup_size": 32}
CARD |= {"features": ["subgroups", "integer_dot"], "free_bytes": 8e9, "total_bytes": 8e9}
SOFTWARE = CARD | {"id": "vulkan:0", "kind": "software"}
COUNTS = {"submissions": 1, "dispatches_per_layer": 6, "allocations": 0, "weight_bytes_read": 4e9}
BENCH = {"decode_tps": 100, "prefill_tps": 2000, "load_seconds": 1, "weight_bytes": 4.1e9, "per_token": COUNTS}
BENCH |= {"encoder_ms": 80, "decoder_ms": 2.5}
SUITE = """case $1 in
  --gtest_list_tests) printf '  One/%s  # A remark\\n' avx2 vulkan_base vulkan_fp16 vulkan_integer_dot cuda_base;;
  *fp16) echo '[ TIER     ] vulkan_fp16 did not run: it is lacking';;
  *) {};;
esac"""


@pytest.fixture
def check(tmp_path):
    folder, scratch = tmp_path / "a folder", tmp_path / "scratch"
    shutil.copytree(SOURCE, folder)
    for path in folder / "bin", folder / "lib", folder / "spare", scratch:
        path.mkdir()
    (folder / "README").write_text("A stand-in\n")

    def run(*options, devices=(SOFTWARE, CARD), counts=None, conformance="echo '[       OK ] One'", verify="true"):
        bench = BENCH | {"per_token": COUNTS | (counts or {})}
        programs = {
            "surefoot": f"case $1 in devices) echo '{json.dumps({'devices': devices})}';; verify) {verify};;"
            f"bench) echo '{json.dumps(bench)}';; esac",
            "synth_model": ': >"$3"',
            "test_conformance": SUITE.format(conformance),
            "df": "echo 9000MB",
        }
        for name, body in programs.items():
            log = f'echo "{name} $* gpu=$SUREFOOT_TEST_GPU off=$SUREFOOT_GPU_DISABLE" >>calls'
            (folder / "bin" / name).write_text(f"#!/bin/sh\n{log}\n{body}\n")
            (folder / "bin" / name).chmod(0o755)
        environment = {"PATH": os.environ["PATH"], "TMPDIR": str(scratch)}
        result = subprocess.run(
            [folder / "run", *options], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert list(scratch.iterdir()) == []
        if result.returncode == 2:
            return 2, result.stderr
        return result.returncode, (tmp_path / "gpu-check-report.md").read_text()

    return run


def test_a_sound_card_passes_and_the_software_device_beside_it_is_left_out(check, tmp_path):
    status, report = check("--bandwidth", "500")
    assert (status, report.splitlines()[0]) == (0, "# Surefoot GPU check: passed")
    assert "400 GB/s of weights" in report
    assert "| passed | 80% of 500 GB/s, against a target of 75% |" in report
    assert "| Conformance, fp16 | skipped |" in report
    assert "| Speed, whisper-medium Q8_0 | measured | encoder 80 ms, decoder 2.5 ms a token, within 2 GB |" in report
    assert "| Speed, whisper-medium Q8_0, on the CPU | measured |" in report

    calls = (tmp_path / "calls").read_text()
    assert "vulkan:0" not in calls
    assert "synth_model llama2-7b Q4_0" in calls
    assert "--gtest_filter=*/vulkan_integer_dot gpu=1" in calls
    assert "off=subgroups,fp16,integer_dot,cooperative_matrix,early_launch\n" in calls
    assert "off=cooperative_matrix,early_launch\n" in calls


@pytest.mark.parametrize(("name", "status", "verdict"), [("A card", 1, "TOO SLOW"), ("NVIDIA H100", 0, "passed")])
def test_the_target_depends_on_the_card(check, name, status, verdict):
    result, report = check("--bandwidth=1000", devices=[CARD | {"name": name}])
    assert result == status
    assert f"| {verdict} | 40% of 1000 GB/s" in report


def test_a_card_is_checked_under_cuda_too_and_an_h100_against_its_speeds(check, tmp_path):
    status, report = check(devices=[CARD | {"id": "cuda:0", "name": "NVIDIA H100"}, CARD])
    assert status == 1
    assert "| Decode against the H100's target | TOO SLOW | 100 tokens/s, against a target of 440 |" in report
    assert "| Prefill against the H100's target | TOO SLOW | 2000 tokens/s, against a target of 12000 |" in report
    calls = (tmp_path / "calls").read_text()
    assert "--gtest_filter=*/cuda_base gpu=0" in calls and "--gtest_filter=*/vulkan_base gpu=1" in calls
    assert "cuda_integer_dot" not in calls


@pytest.mark.parametrize(("device", "shape"), [(CARD | {"free_bytes": 3e9}, "llama3.2-1b"), (SOFTWARE, "tiny")])
def test_a_lesser_device_gets_a_smaller_model_and_no_target(check, device, shape):
    status, report = check("--bandwidth=1000", devices=[device])
    assert status == 0
    assert f"| Decode, {shape} Q4_0 | measured |" in report
    assert "| Decode against the target | skipped |" in report


@pytest.mark.parametrize(
    ("fault", "row"),
    [
        ({"conformance": "echo last words; kill -SEGV $$"}, "| Conformance, base | FAILED | it was ended by SIGSEGV |"),
        ({"conformance": "echo last words"}, "| Conformance, base | FAILED | no test ran |"),
        ({"verify": "echo last words; exit 1"}, "| Verify, tiny F16 | FAILED | it exited with status 1 |"),
        ({"counts": {"submissions": 2}}, "| Each decoded token | FAILED | submissions 2,"),
    ],
)
def test_a_part_that_fails_is_reported_and_the_rest_still_run(check, fault, row):
    status, report = check(**fault)
    assert status == 1
    assert row in report
    assert "counts" in fault or "\n    last words\n" in report
    assert "| Speed, llama3.2-1b Q8_0 | measured |" in report


def test_a_part_that_hangs_is_stopped_and_what_had_no_time_says_so(check):
    status, report = check("--seconds=2", conformance="exec sleep 600")
    assert status == 1
    assert "| NOT RUN | no time was left" in report


def test_a_machine_without_a_device_fails_with_the_reason(check):
    status, report = check(devices=[{"id": "vulkan", "name": "", "reason": "no driver is installed"}])
    assert status == 1
    assert "no driver is installed" in report


@pytest.mark.parametrize("options", [["--bandwidth", "fast"], ["--bandwidth"], ["--report"], ["--quick"]])
def test_wrong_usage_is_refused(check, options):
    status, message = check(*options)
    assert status == 2
    assert options[0] in message
