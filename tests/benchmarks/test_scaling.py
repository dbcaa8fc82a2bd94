"""benchmarks/scaling.py: its arithmetic over a stand-in of fixed speeds, and each part on the real program."""

import subprocess
import sys
from pathlib import Path

import pytest

SCALING = Path(__file__).resolve().parents[2] / "benchmarks/scaling.py"

# It prefills long prompts at half the speed, slows in proportion to its threads, and gains by the root of its company.
STAND_IN = """#!{python} -S
import sys
given = dict(zip(sys.argv, sys.argv[1:]))
speed = (256 if int(given["-p"]) > 512 else 512) * 2 / int(given["-t"]) * int(given.get("--conversations", 1)) ** 0.5
print('{{"prefill_tps": %g, "decode_tps": %g}}' % (speed, speed / 8))
"""


@pytest.fixture
def scaling(build_dir, tmp_path):
    stand_in = tmp_path / "surefoot"
    stand_in.write_text(STAND_IN.format(python=sys.executable))
    stand_in.chmod(0o755)

    def run(*arguments, program=stand_in):
        programs = ["--surefoot", program, "--synth-model", build_dir / "bin/synth_model"]
        command = [sys.executable, SCALING, *arguments, *programs, "--rounds=1", "--cores=2"]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_a_prompts_time_is_set_beside_its_arithmetic(scaling):
    # The "tiny" shape has two layers, each with 589,824 weights and queries of 256.
    short, long = (n * (2 * 2 * 589_824 + 2 * 2 * 256 * (n + 1)) for n in (512, 5120))
    assert f"| 5,120 tokens | 20.00 | 20.0x | {long / short:.1f}x |" in scaling("prompts", "tiny:Q8_0").stdout


def test_speed_among_other_threads_is_set_beside_the_fair_share(scaling):
    table = scaling("contention", "tiny:Q8_0").stdout
    assert "| 16 | 0 | 100% | 64.0 (12%) | 8.0 (12%) |" in table
    assert "| 1 | 1 | 50% | 1024.0 (200%) |" in table
    assert "| 2 | 1 | 67% | 512.0 (100%) |" in table


def test_several_conversations_are_set_beside_one(scaling):
    assert "| 4 | 128.0 | 2.00 (2.00 to 2.00) |" in scaling("conversations", "tiny:Q8_0").stdout


@pytest.mark.parametrize(
    ("part", "row"), [("prompts", "| 80 tokens |"), ("tokenising", "| one word |"), ("contention", "| 2 | 2 | 50% |")]
)
def test_each_part_runs_the_real_program(scaling, build_dir, part, row):
    sizes = ["--prompt=8", "--bytes=1000", "--crowded-prompt=8", "--tokens=2"]
    result = scaling(part, "tiny:Q8_0", *sizes, program=build_dir / "bin/surefoot")
    assert row in result.stdout, result.stderr


def test_a_missing_model_is_named(scaling):
    result = scaling("prompts", "absent.gguf")
    assert (result.returncode, "absent.gguf" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
