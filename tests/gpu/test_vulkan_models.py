"""Whole models on Vulkan, against the CPU and against a forward pass in numpy."""

import pytest
import tiny_models
from gpu_logits import BYTE_ERROR, FLOAT_ERROR, assert_close, random_tokens

STRICT = ("--device", "vulkan", "--strict")
GREEDY = ("--raw", "--temperature", 0, "--ignore-stop-tokens")
EVERY_FEATURE = "subgroups,integer_dot,fp16,cooperative_matrix,unified_memory"


def test_a_chat_of_two_turns(surefoot, greeter, vulkan):
    result = surefoot("chat", greeter, *STRICT, "-v", stdin="Hello\nAgain\n", env=vulkan)
    assert result.stdout.count("Hi 🎄!") == 2
    assert "vulkan:0" in result.stderr


def test_a_trained_model_tells_the_story_that_it_tells_on_the_cpu(surefoot, stories, vulkan):
    options = (stories, *GREEDY, "-p", "Once upon a time", "-n", 80)
    reply = surefoot.json("generate", *options, *STRICT, env=vulkan)
    assert (reply["device"], reply["events"]) == ("vulkan:0", [])
    assert reply["text"] == surefoot.json("generate", *options, "--device", "cpu")["text"]


@pytest.mark.native
@pytest.mark.parametrize("mix", [*tiny_models.FORMATS, "Q4_K_M"])
def test_each_format_matches_the_cpu(surefoot, synthesise, logits, vulkan, mix):
    model = synthesise("tiny", mix)
    matrices = {"Q4_0": {"Q4_0", "Q6_K"}, "Q4_K_M": {"Q4_K", "Q6_K"}}.get(mix, {mix})
    assert set(surefoot.json("inspect", model)["formats"]) == matrices | {"F32"}

    chat = ("--chat-template", "{{ messages[-1].content }}", "-n", 4, "--temperature", 0, "--ignore-stop-tokens")
    reply = surefoot.json("generate", model, "-p", "Every op, please.", *chat, *STRICT, env=vulkan)
    assert (reply["device"], reply["events"], len(reply["tokens"])) == ("vulkan:0", [], 4)
    assert (
        surefoot("chat", model, *chat, *STRICT, stdin="Every op, please.\n", env=vulkan).stdout.strip()
        == reply["text"].strip()
    )

    tokens = reply["prompt_tokens"] + reply["tokens"][:-1]
    ours, theirs = logits(model, tokens, vulkan, one_by_one=3), logits(model, tokens, one_by_one=3)
    assert ours[-4:].argmax(-1).tolist() == reply["tokens"]
    assert_close(ours, theirs, FLOAT_ERROR if mix in ("F32", "F16", "BF16") else BYTE_ERROR)


@pytest.mark.native
@pytest.mark.parametrize("length", [1, 199, 200, 513, 2000])
def test_a_prompt_and_the_tokens_after_it_match_the_cpu_and_numpy(write_model, logits, vulkan, length):
    weights = tiny_models.random_weights()
    model = write_model(weights, {"llama.context_length": 2048})
    tokens = random_tokens(length + 2)
    ours = logits(model, tokens, vulkan, one_by_one=2)
    assert_close(ours, logits(model, tokens, one_by_one=2), FLOAT_ERROR)
    assert_close(ours, tiny_models.logits_of(weights, tokens), FLOAT_ERROR)


@pytest.mark.native
@pytest.mark.parametrize("device", ["no features", "discrete", "minimal"])
def test_a_plainer_device_matches_the_cpu(synthesise, logits, vulkan, faulty, device):
    environments = {
        "no features": vulkan | {"SUREFOOT_GPU_DISABLE": EVERY_FEATURE},
        "discrete": faulty(profile="discrete"),
        "minimal": faulty(profile="minimal", bindings=8),
    }
    model, tokens = synthesise("tiny", "Q4_K_M"), random_tokens(70)
    assert_close(logits(model, tokens, environments[device], one_by_one=8), logits(model, tokens), BYTE_ERROR)


def test_the_minimal_device_offers_the_engine_no_feature(surefoot, faulty):
    devices = surefoot.json("devices", *STRICT, env=faulty(profile="minimal", bindings=8))["devices"]
    assert [device["features"] for device in devices if device["id"] == "vulkan:0"] == [[]]
