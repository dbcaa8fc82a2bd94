"""benchmarks/compare.py and report.py, over stand-in programs that report fixed speeds."""

import json
import platform
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"

# The "tiny" shape: 2 layers of width 256, with keys and values of 128, a feed-forward of 512, and 512 tokens.
LAYER_WEIGHTS = 2 * (2 * 256 * 256 + 2 * 256 * 128 + 3 * 256 * 512)
Q8_0_DECODE_BYTES = (LAYER_WEIGHTS + 256 * 512) // 32 * 34 + 5 * 256 * 4
KV_BYTES = 2 * 2 * 128 * 2
LIMITS = {"int8": 2000 * LAYER_WEIGHTS, "int8_narrow": 4000 * LAYER_WEIGHTS, "memory": 100 * Q8_0_DECODE_BYTES}

# A run's `turn` counts the earlier ones with the same arguments.
STAND_IN = """#!{python} -S
import sys
if "--help" in sys.argv:
    sys.exit({usage!r})
line = " ".join(sys.argv).replace(sys.argv[2], "MODEL") + "\\n"
with open("log", "a+") as log:
    log.seek(0)
    turn = log.readlines().count(line)
    log.write(line)
{body}
"""
SUREFOOT = """
print('{"prompt_tokens": [1, 2, 3], "events": [{}], "device": "cpu:avx2", "decode_tps": 50, "prefill_tps": %d}'
      % [100, 200, 300, 400, 900][turn % 5])
"""
# As a real one does, it is in no test when it is stopped: here it waits until it has been resumed.
PEER = """
def test(prompt, tokens, speed):
    print('{"n_prompt": %d, "n_gen": %d, "avg_ts": %g},' % (prompt, tokens, speed), flush=True)
if "-d" in sys.argv:
    import signal
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])
    for _ in sys.argv[sys.argv.index("-n") + 1].split(","):
        with open("log", "a") as log:
            log.write("deep\\n")
        test(0, 64, DEEP_SPEED)
        signal.sigwait([signal.SIGCONT])
else:
    repacks = "-rtr" in sys.argv
    ballast = b"x" * (32 << 20 if repacks else 0)
    test(3, 0, 1)
    prompt = int(sys.argv[sys.argv.index("-p") + 1].split(",")[-1])
    test(prompt, 0, 150 if repacks else [100, 50, 150, 100, 600][turn])
    test(0, 64, 25 if repacks else 40)
"""
LLAMA = "--peer=llama=./llama"


@pytest.fixture
def compare(build_dir, tmp_path):
    def run(*arguments, peer=PEER, deep_speed=1e9):
        peer = peer.replace("DEEP_SPEED", str(deep_speed))
        programs = ("surefoot", "", SUREFOOT), ("llama", "--no-warmup --n-depth", peer), ("ik", "--warmup", peer)
        for name, usage, body in programs:
            (tmp_path / name).write_text(STAND_IN.format(python=sys.executable, usage=usage, body=body))
            (tmp_path / name).chmod(0o755)
        (tmp_path / "limits").write_text(json.dumps(LIMITS))
        command = [BENCHMARKS / "compare.py", "--surefoot=./surefoot", "--limits=limits", "-t2", "--save=saved"]
        command += ["--synth-model", build_dir / "bin/synth_model"]
        return subprocess.run([sys.executable, *command, *arguments], cwd=tmp_path, capture_output=True, text=True)

    return run


def report(folder, *arguments):
    command = [sys.executable, BENCHMARKS / "report.py", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_ratios_are_medians_of_rounds_against_each_peers_better_mode(compare, tmp_path):
    table = compare("tiny:Q8_0", LLAMA, "--peer=ik=./ik", "--peer=ik=./ik -rtr 1").stdout
    assert (
        "| tiny Q8_0, 512 tokens | 300.0 (30%) | 100.0 | 2.00 (1.00 to 4.00) | 150.0 | 2.00 (0.67 to 6.00) |" in table
    )
    assert "| tiny Q8_0 | 50.0 (50%) | 40.0 | 1.25 (1.25 to 1.25) | 40.0 | 1.25 (1.25 to 1.25) |" in table
    plain, repacked = (
        peer["figures"]["peak_mib"] for peer in json.loads((tmp_path / "saved").read_text())[0]["peers"][1:]
    )
    assert max(plain) < 32 < min(repacked)
    assert table.endswith(f" | {max(plain):.0f} |\n")
    assert report(tmp_path, "saved").stdout == table


def test_the_programs_take_turns_on_the_same_work_and_a_peer_fills_its_cache_once(compare, tmp_path):
    table = compare(
        "tiny:Q8_0", LLAMA, "--peer=ik=./ik -fa 0", "--depth=1000", "--rounds=2", "--device=cpu:avx2"
    ).stdout
    ours, theirs = "-t 2 --json --device cpu:avx2 --strict", "-r 1 -t 2 -o json -ngl 0"
    start = f"./surefoot generate MODEL --raw -p a -n 1 {ours}"
    bench = f"./surefoot bench MODEL -p 512 -n 64 -r 1 {ours}"
    deep = f"./surefoot bench MODEL -p 0 --depth 1000 -n 64 -r 1 {ours}"
    llama = f"./llama -m MODEL -p 3,512 -n 64 --no-warmup {theirs} -fa 1"
    ik = f"./ik -m MODEL -p 3,512 -n 64 --warmup 0 {theirs} -fa 0"
    fill = f"./llama -m MODEL -p 0 -n 64,64 -d 1000 {theirs} -fa 1"
    rounds = [start, start, bench, llama, ik, ik, llama, start, bench]
    assert (tmp_path / "log").read_text().splitlines() == [*rounds, deep, fill, "deep", "deep", deep]
    share = 50 * (Q8_0_DECODE_BYTES + 1000 * KV_BYTES) / LIMITS["memory"]
    assert f"| tiny Q8_0, depth 1,000 | 50.0 ({share:.0%}) |" in table


def test_parts_measured_alone_share_a_row_of_the_chart(compare, tmp_path):
    start = compare("tiny:Q8_0", LLAMA, "--only=start", "--rounds=1", "--save=start").stdout
    deep = compare("tiny:Q8_0", LLAMA, "--only=depth", "--depth=1000", "--rounds=1").stdout
    assert "first token" in start and "tokens/s" not in start and "Peak" not in start
    assert "Decode at depth" in deep and "Prefill" not in deep and "first token" not in deep
    assert "-p 512" not in (tmp_path / "log").read_text()
    report(tmp_path, "start", "saved", "--chart=chart.svg")
    assert (tmp_path / "chart.svg").read_text().count("tiny Q8_0") == 1


def test_a_later_file_replaces_only_what_it_measured_again(compare, tmp_path):
    compare("tiny:Q8_0", LLAMA, "--rounds=1")
    compare("tiny:Q8_0", LLAMA, "--only=start", "--rounds=1", "--save=start")
    results = json.loads((tmp_path / "start").read_text())
    results[0]["surefoot"]["figures"]["start"], results[0]["peers"][0]["figures"]["start"] = [70], [140]
    (tmp_path / "start").write_text(json.dumps(results))
    table = report(tmp_path, "saved", "start").stdout
    assert "--- |\n| tiny Q8_0 | 70.00 | 140.00 | 2.00 (2.00 to 2.00) |\n\n" in table
    assert "| tiny Q8_0, 512 tokens |" in table
    compare("tiny:Q8_0", LLAMA, "-p128", "--rounds=1", "--save=short")
    table = report(tmp_path, "saved", "short").stdout
    assert "| tiny Q8_0, 512 tokens |" in table and "| tiny Q8_0, 128 tokens |" in table


def test_a_test_that_took_longer_than_the_peer_was_running_is_refused(compare):
    result = compare("tiny:Q8_0", LLAMA, "--depth=1000", "--rounds=1", deep_speed=0.01)
    assert (result.stdout, "was stopped while it timed a test" in result.stderr) == ("", True)


def test_a_gpu_gets_every_layer_on_both_sides_and_is_held_to_its_own_bandwidth(compare, tmp_path):
    table = compare(
        "tiny:Q8_0", LLAMA, "--rounds=1", "--device=vulkan:1", f"--bandwidth={Q8_0_DECODE_BYTES / 5e6}"
    ).stdout
    *_, ours, theirs = (tmp_path / "log").read_text().splitlines()
    assert ours.endswith("--device vulkan:1 --strict") and "-ngl 999" in theirs
    assert "| tiny Q8_0, 512 tokens | 100.0 | 100.0 |" in table
    assert "| tiny Q8_0 | 50.0 (25%) |" in table


def test_saved_results_make_one_table_and_one_chart(compare, tmp_path):
    compare("tiny:q4_k_m", "tiny:Q8_0", LLAMA, "--rounds=1")
    results = json.loads((tmp_path / "saved").read_text())
    results[1]["workload"]["file_bytes"] = (100 << 20) - 512 * KV_BYTES
    for result in results:
        result["surefoot"]["figures"] |= {"start": [0.5], "peak_mib": [104]}
        result["peers"][0]["figures"]["start"] = [1.5]
    (tmp_path / "saved").write_text(json.dumps(results))
    table = report(tmp_path, "saved", "--chart=chart.svg").stdout
    assert "| tiny q4_k_m, 512 tokens | 100.0 (5%) |" in table  # Of the rate of 16-bit sums.
    assert "| tiny Q8_0 | 0.50 | 1.50 | 3.00 (3.00 to 3.00) |" in table
    assert "| tiny Q8_0 | 100 | 104 (+4.0%) |" in table
    svg = ElementTree.parse(tmp_path / "chart.svg")
    figures = [text.text for text in svg.iterfind("{*}text[@font-size]")]
    assert figures == ["1.00", "4.00", "1.25", "1.25", "3.00", "3.00"]
    short, long = (float(bar.get("width")) for bar in svg.findall("{*}rect[@x]")[1:3])
    assert long == pytest.approx(4 * short, abs=0.25)  # Each is rounded to a tenth.
    assert "is not one that" in report(tmp_path, "limits").stderr


@pytest.mark.parametrize(
    ("arguments", "peer", "message"),
    [
        (["tiny:Q8_0"], "sys.exit('no such flag')", "ended with status 1:\nno such flag"),
        (["tiny:Q8_0"], "print('| model |')", "too few results in JSON"),
        (["tiny:Q8_0", "-n9"], PEER, "ran other tests than it was given"),
        (["tiny:Q8_0", "--peer=./ik"], PEER, "give NAME=COMMAND"),
        (["tiny:Q8_0", "--peer=other=./surefoot"], PEER, "is not a llama-bench"),
        (["tiny:Q8_0", "--device=auto"], PEER, "must name one device"),
        (["tiny:Q8_0", "--only=depth"], PEER, "needs -d"),
        (["tiny:IQ3_S"], PEER, "there is no format IQ3_S; choose from: F32"),
        (["smollm2-135m:Q4_K_M"], PEER, "576 long, do not divide into Q6_K"),
        (["absent.gguf"], PEER, "No such file"),
        (["limits"], PEER, "not a GGUF file"),
    ],
    ids=[
        "fails",
        "no JSON",
        "other tests",
        "no name",
        "no peer",
        "auto",
        "no depth",
        "no format",
        "odd rows",
        "absent",
        "no model",
    ],
)
def test_a_failure_names_its_cause_and_prints_no_figure(compare, arguments, peer, message):
    result = compare(*arguments, LLAMA, peer=peer)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stdout == ""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="limits.c is for x86-64")
@pytest.mark.parametrize("processor", ["haswell", "alderlake", "sapphirerapids"])
def test_the_limits_program_builds_for(processor, tmp_path):
    flags = ["-O2", f"-march={processor}", "-Wall", "-Wextra", "-Werror", "-pthread"]
    assert subprocess.run(["cc", *flags, BENCHMARKS / "limits.c", "-o", tmp_path / "limits"]).returncode == 0
