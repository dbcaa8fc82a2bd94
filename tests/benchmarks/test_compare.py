"""benchmarks/compare.py, over stand-in programs that report fixed speeds."""

import json
import platform
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"

# The "tiny" shape: 2 layers of width 256, with keys and values of 128, a feed-forward of 512, and 512 tokens.
LAYER_WEIGHTS = 2 * (2 * 256 * 256 + 2 * 256 * 128 + 3 * 256 * 512)
Q8_0_DECODE_BYTES = (LAYER_WEIGHTS + 256 * 512) // 32 * 34 + 5 * 256 * 4
KV_BYTES = 2 * 2 * 128 * 2
LIMITS = {"int8": 2000 * LAYER_WEIGHTS, "int8_narrow": 4000 * LAYER_WEIGHTS, "memory": 100 * Q8_0_DECODE_BYTES}

STAND_IN = """#!{python} -S
import json, sys
with open({log!r}, "a+") as log:
    log.seek(0)
    turn = sum(json.loads(line)[0] == sys.argv[0] for line in log)
    print(json.dumps(sys.argv), file=log)
{body}
"""
SUREFOOT = """
speed = [100, 200, 300, 400, 900][turn]
print(json.dumps({"prefill_tps": speed, "decode_tps": 50, "device": "cpu:avx2"}))
"""
PEER = """
ballast = b"x" * (64 << 20)
speed = [100, 50, 150, 100, 600][turn]
print(json.dumps([{"n_prompt": 512, "n_gen": 0, "avg_ts": speed}, {"n_prompt": 0, "n_gen": 128, "avg_ts": 40}]))
"""


@pytest.fixture
def compare(build_dir, tmp_path):
    def run(model, *options, peer=PEER):
        for name, body in ("surefoot", SUREFOOT), ("peer", peer):
            (tmp_path / name).write_text(STAND_IN.format(python=sys.executable, log=str(tmp_path / "log"), body=body))
            (tmp_path / name).chmod(0o755)
        (tmp_path / "limits").write_text(json.dumps(LIMITS))
        command = [BENCHMARKS / "compare.py", model, "./peer", "--surefoot=./surefoot", "--limits=limits", "-t2"]
        command += ["--synth-model", build_dir / "bin/synth_model"]
        return subprocess.run([sys.executable, *command, *options], cwd=tmp_path, capture_output=True, text=True)

    return run


def test_the_ratio_is_the_median_of_the_pairs_and_shares_follow_from_the_shape(compare):
    report = json.loads(compare("tiny:Q8_0", "--json").stdout)
    prefill, decode = report["prefill"], report["decode"]
    assert (prefill["ratio"], prefill["ratio_range"]) == (2, [1, 4])
    assert (prefill["surefoot"]["tps"], prefill["peer"]["tps"]) == (300, 100)
    assert (prefill["surefoot"]["share"], prefill["peer"]["share"]) == (0.3, 0.1)
    assert (decode["ratio"], decode["surefoot"]["share"], decode["peer"]["share"]) == (1.25, 0.5, 0.4)
    assert report["peak_mib"]["surefoot"] < 64 < report["peak_mib"]["peer"]


def test_the_programs_take_turns_on_the_same_work(compare, tmp_path):
    report = json.loads(compare("tiny:Q8_0", "--json", "--depth=1000", "--peer-args=-rtr 1").stdout)
    calls = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert "".join(Path(call[0]).name[0] for call in calls) == "sppssppssp"
    ours, theirs = calls[:2]
    assert ours[2] == theirs[2]
    assert " ".join(ours[3:]) == "-p 512 -n 128 -r 1 -t 2 --depth 1000 --json --device cpu --strict"
    assert " ".join(theirs[3:]) == "-p 512 -n 128 -r 1 -t 2 -d 1000 -fa 1 -o json -ngl 0 -rtr 1"
    assert report["decode"]["limit_tps"] == LIMITS["memory"] / (Q8_0_DECODE_BYTES + 1000 * KV_BYTES)


def test_a_gpu_gets_every_layer_on_both_sides_and_is_held_to_its_own_bandwidth(compare, tmp_path):
    report = json.loads(compare("tiny:Q8_0", "--json", "--device=vulkan:1", "--bandwidth=500").stdout)
    ours, theirs = (json.loads(line) for line in (tmp_path / "log").read_text().splitlines()[:2])
    assert (ours[-3:], theirs[-2:]) == (["--device", "vulkan:1", "--strict"], ["-ngl", "999"])
    assert (report["prefill"]["limit_tps"], report["decode"]["limit_tps"]) == (None, 500e9 / Q8_0_DECODE_BYTES)


def test_the_table_holds_four_bit_weights_to_the_rate_of_16_bit_sums(compare):
    table = compare("tiny:q4_k_m").stdout
    assert "| Prefill 512, tokens/s | 300.0 (15%) | 100.0 (5%) | 2.00 (1.00 to 4.00) |" in table


@pytest.mark.parametrize(
    ("arguments", "peer", "message"),
    [
        (["tiny:Q8_0"], "sys.exit('no such flag')", "ended with status 1:\nno such flag"),
        (["tiny:Q8_0"], "print('| model |')", "did not print JSON"),
        (["tiny:Q8_0"], "print('[]')", "one prefill test and one decode test"),
        (["tiny:Q8_0", "--pairs=4"], PEER, "fewer than 5 pairs"),
        (["tiny:Q8_0", "--device=auto"], PEER, "must name one device"),
        (["tiny:Q3_K"], PEER, "there is no format Q3_K; choose from: F32"),
        (["smollm2-135m:Q4_K_M"], PEER, "576 long, do not divide into Q6_K"),
        (["absent.gguf"], PEER, "No such file"),
        (["limits"], PEER, "not a GGUF file"),
    ],
    ids=["peer fails", "no JSON", "no tests", "few pairs", "auto", "no format", "odd rows", "no model", "not a model"],
)
def test_a_failure_names_its_cause_and_prints_no_figure(compare, arguments, peer, message):
    result = compare(*arguments, peer=peer)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stdout == ""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="limits.c is for x86-64")
@pytest.mark.parametrize("processor", ["haswell", "alderlake", "sapphirerapids"])
def test_the_limits_program_builds_for(processor, tmp_path):
    flags = ["-O2", f"-march={processor}", "-Wall", "-Wextra", "-Werror", "-pthread"]
    assert subprocess.run(["cc", *flags, BENCHMARKS / "limits.c", "-o", tmp_path / "limits"]).returncode == 0
