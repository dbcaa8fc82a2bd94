"""benchmarks/compare_speech.py, over stand-in programs that report fixed times."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "benchmarks/compare_speech.py"
TIMINGS = """echo '   encode time = 600.00 ms / 2 runs ( 300.00 ms per run)
   decode time = 30.00 ms / 10 runs ( {} ms per run)' >&2"""


@pytest.fixture
def compare(build_dir, tmp_path):
    def run(model, *options, token_ms="3.00"):
        programs = {"ours": """echo '{"encoder_ms": 100, "decoder_ms": 2}'""", "peer": TIMINGS.format(token_ms)}
        for name, body in (programs | {"python": "echo 1000"}).items():
            (tmp_path / name).write_text(f'#!/bin/sh\necho "{name} $*" >>calls\n{body}\n')
            (tmp_path / name).chmod(0o755)
        command = [sys.executable, SCRIPT, model, "a.wav", "./peer", "--surefoot=./ours", "-t2", *options]
        command += ["--synth-model", build_dir / "bin/synth_model"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_random_weights_are_timed_by_the_window_and_the_token_alone(compare):
    table = compare("whisper-toy:Q8_0").stdout
    assert "| Encoder, ms a window | 100 | 300: 3.00x (3.00 to 3.00) |" in table
    assert "| Decoder, ms a token | 2.00 | 3.00: 1.50x (1.50 to 1.50) |" in table
    assert "whole file" not in table


def test_the_sides_take_turns_with_the_same_beam(compare, tmp_path):
    report = json.loads(compare("m.bin", "--beam-size=5", "--faster-whisper", "./python", "ct2", "--json").stdout)
    assert list(report) == ["file_seconds", "peak_mib"]
    assert report["file_seconds"]["faster-whisper"]["median"] == 1000
    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call.split()[0] for call in calls[:6]] == ["ours", "peer", "python", "python", "peer", "ours"]
    assert calls[0].endswith("a.wav --language en --beam-size 5")
    assert calls[1] == "peer -m m.bin -f a.wav -l en -t 2 -bs 5 --no-gpu"
    assert calls[2].endswith("ct2 a.wav en 5 2")


def test_a_peer_that_decoded_nothing_gives_no_figure(compare):
    result = compare("m.bin", token_ms="0.00")
    assert (result.returncode, result.stdout) == (1, "")
    assert "did not report its decode time" in result.stderr
