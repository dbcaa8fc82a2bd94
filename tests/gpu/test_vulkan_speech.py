"""Whisper on Vulkan, whole, split and interrupted, against the CPU. Its weights are random, so each word depends on
the encoder's frames and on every word before it."""

import json

import pytest
from toy_whisper import Whisper, recording

PLAIN = (
    "--quantize",
    "none",
    "-l",
    "en",
    "--temperature-step",
    0,
    "--no-speech-threshold",
    1,
    "--hear-silence",
    "--no-timestamps",
)
STRICT = ("--device", "vulkan", "--strict")


@pytest.fixture
def transcribe(surefoot, tmp_path):
    """Checks the segments against the CPU's, and gives the report."""
    (tmp_path / "toy.bin").write_bytes(Whisper(encoder_layers=2, decoder_layers=2).ggml())

    def run(*options, search=(), seconds=3, env):
        (tmp_path / "beeps.wav").write_bytes(recording(seconds))
        command = ("transcribe", "toy.bin", "beeps.wav", "-f", "json", *PLAIN, *search)
        expected = json.loads(surefoot(*command, "--device", "cpu").stdout)["segments"]
        report = json.loads(surefoot(*command, *options, env=env).stdout)
        assert len(report["segments"]) == len(expected) == seconds // 30 + 1
        for ours, theirs in zip(report["segments"], expected, strict=True):
            assert (ours["start"], ours["end"], ours["text"]) == (theirs["start"], theirs["end"], theirs["text"])
            assert ours["mean_log_probability"] == pytest.approx(theirs["mean_log_probability"], abs=2**-7)
        return report

    return run


@pytest.mark.parametrize("search", [(), ("--beam-size", 3)], ids=["greedy", "beams"])
def test_a_gpu_hears_what_the_cpu_hears(transcribe, vulkan, search):
    report = transcribe(*STRICT, search=search, env=vulkan)
    assert (report["device"], report["events"]) == ("vulkan:0", [])


@pytest.mark.native
@pytest.mark.parametrize("layers", [1, 2, 3], ids=["in the encoder", "after the encoder", "in the decoder"])
def test_a_model_may_be_split_anywhere(transcribe, vulkan, layers):
    assert transcribe(*STRICT, "--gpu-layers", layers, env=vulkan)["device"].startswith("vulkan:0")


@pytest.mark.native
def test_the_contest_times_an_encoder(transcribe, faulty):
    report = transcribe(env=faulty())
    assert report["device"].startswith("cpu:")
    assert [event["code"] for event in report["events"] if event["device"] == "vulkan:0"] == ["slower"]


@pytest.mark.native
def test_a_gpu_that_is_wrong_is_passed_over(transcribe, faulty):
    report = transcribe("--device", "vulkan", env=faulty("wrong", validate=False))
    assert report["device"].startswith("cpu:") and report["events"][0]["code"] == "wrong_results"


@pytest.mark.native
def test_a_gpu_that_is_lost_anywhere_in_a_recording_costs_no_segment(transcribe, faulty, tmp_path):
    def attempt(mode, **settings):
        return transcribe("--device", "vulkan", seconds=33, env=faulty(mode, profile="integrated", **settings))

    attempt("none")  # From here on the checks are remembered, so every submission is the recording's.
    verdicts = tmp_path / ".cache/surefoot/verdicts.json"
    remembered = verdicts.read_bytes()
    trace = tmp_path / "trace"
    assert attempt("none", trace=trace)["device"] == "vulkan:0"
    submissions = trace.read_text().count("submit")
    for mode, code, at in [("lost", "lost", 1), ("lost", "lost", submissions // 4), ("crash", "crashed", -5)]:
        # How an encoder's work is cut follows the machine's speed, so a run may end before the fault is due.
        for _ in range(5):
            trace.unlink()
            report = attempt(f"{mode}:{at % submissions}", validate=False, trace=trace)
            if "fired" in trace.read_text():
                break
            submissions = trace.read_text().count("submit")
        assert [(event["kind"], event["code"]) for event in report["events"]] == [("failover", code)]
        assert report["device"].startswith("cpu:")
        verdicts.write_bytes(remembered)
