"""Whole models through the stand-in for NVIDIA's driver, against the CPU and against a forward pass in numpy."""

import json
import sys
from pathlib import Path

import pytest
import tiny_models
from gpu_logits import BYTE_ERROR, FLOAT_ERROR, assert_close, random_tokens
from program import Program
from toy_whisper import Whisper, recording

STRICT = ("--device", "cuda", "--strict")
GREEDY = ("--raw", "--temperature", 0, "--ignore-stop-tokens")


def test_a_chat_of_two_turns(surefoot, greeter, cuda):
    result = surefoot("chat", greeter, *STRICT, "-v", stdin="Hello\nAgain\n", env=cuda())
    assert result.stdout.count("Hi 🎄!") == 2
    assert "cuda:0" in result.stderr


@pytest.mark.native
@pytest.mark.parametrize("options", [(), ("--in-process",), ("--gpu-layers", 2)], ids=["whole", "in process", "split"])
def test_a_trained_model_tells_the_story_that_it_tells_on_the_cpu(surefoot, stories, cuda, options):
    command = ("generate", stories, *GREEDY, "-p", "Once upon a time", "-n", 70)
    reply = surefoot.json(*command, *STRICT, *options, env=cuda())
    assert reply["device"].startswith("cuda:0")
    assert [event for event in reply["events"] if event["code"] != "missing_instructions"] == []
    assert reply["text"] == surefoot.json(*command, "--device", "cpu")["text"]


@pytest.mark.native
@pytest.mark.parametrize(
    ("mix", "disabled"),
    [
        ("Q4_K_M", ""),
        ("Q4_K_M", "cooperative_matrix,early_launch"),
        ("Q4_0", "cooperative_matrix,integer_dot"),
        ("BF16", ""),
    ],
)
def test_a_model_matches_the_cpu(synthesise, logits, cuda, mix, disabled):
    model, tokens = synthesise("tiny", mix), random_tokens(70)
    ours = logits(model, tokens, cuda() | {"SUREFOOT_GPU_DISABLE": disabled}, one_by_one=4, device="cuda:0")
    assert_close(ours, logits(model, tokens, one_by_one=4), FLOAT_ERROR if mix == "BF16" else BYTE_ERROR)


@pytest.mark.native
def test_a_long_prompt_and_the_tokens_after_it_match_numpy(write_model, logits, cuda):
    weights, tokens = tiny_models.random_weights(), random_tokens(515)
    ours = logits(write_model(weights, {"llama.context_length": 2048}), tokens, cuda(), one_by_one=2, device="cuda:0")
    assert_close(ours, tiny_models.logits_of(weights, tokens), FLOAT_ERROR)


@pytest.mark.native
@pytest.mark.parametrize(("shape", "mix"), [("tiny", "Q4_K_M"), ("whisper-toy", "Q8_0")])
def test_verify_passes(surefoot, synthesise, cuda, shape, mix):
    report = surefoot.json("verify", synthesise(shape, mix, 1), "--device", "cuda", env=cuda())
    assert report["passed"] and len(report["tensors"]) > 8


@pytest.mark.native
def test_whisper_hears_what_the_cpu_hears(surefoot, cuda, tmp_path):
    (tmp_path / "toy.bin").write_bytes(Whisper(encoder_layers=1, decoder_layers=2).ggml())
    (tmp_path / "beeps.wav").write_bytes(recording(3))
    command = ("transcribe", "toy.bin", "beeps.wav", "--quantize", "none", "-l", "en", "--temperature-step", 0)
    command += ("--no-speech-threshold", 1, "--hear-silence", "--no-timestamps", "--beam-size", 2)
    report = surefoot.json(*command, *STRICT, env=cuda())
    assert (report["device"], report["events"]) == ("cuda:0", [])
    assert report["text"] == surefoot.json(*command, "--device", "cpu")["text"] != ""


@pytest.mark.native
def test_the_compute_api_agrees_with_numpy(build_dir, cuda, tmp_path):
    script = Path(__file__).parents[1] / "compute/compute_app.py"
    arguments = (script, build_dir / "lib/libsurefoot.so", "cuda", "properties", 7, 150)
    report = json.loads(Program(Path(sys.executable), tmp_path)(*arguments, env=cuda()).stdout)
    assert "error" not in report and min(report["seen"].values()) >= 3 and report["telling"] > 0.9


def test_a_profile_times_each_kernel(surefoot, greeter, cuda, tmp_path):
    surefoot("generate", greeter, "-p", "x", *STRICT, "--profile=trace.json", env=cuda())
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    times = [event["dur"] for event in events if "matvec" in json.dumps(event)]
    assert times and min(times) > 0


@pytest.mark.native
def test_a_token_is_one_graph_and_brings_back_only_what_the_sampler_needs(surefoot, synthesise, cuda):
    model = synthesise("tiny", "Q4_0", 3)
    command = ("generate", model, "--raw", "-p", "a", "-n", 12, "--ignore-stop-tokens", "--seed", 1, *STRICT)

    def run(*sampling):
        tokens = surefoot.json(*command, *sampling, env=cuda())["tokens"]
        last = cuda.take_log()[-8:]
        assert last == [last[0]] * 8, "a token made another call"
        name, kernels, _, early, _, returned, *_ = last[0].split()
        assert name == "graph" and int(kernels) <= 3 * 8 + 3 and int(early) in (0, int(kernels) - 1)
        return tokens, int(kernels), int(returned)

    # The shape has 512 tokens, so both of these keep them all. Only the first asks for a shortlist.
    listed, whole = run("--top-k", 512), run("--top-k", 0)
    assert listed[0] == whole[0]
    assert listed[1:] == (whole[1] + 1, 8192) and whole[2] == 512 * 4
