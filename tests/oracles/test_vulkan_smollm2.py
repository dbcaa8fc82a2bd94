"""A real model on Debian's lavapipe, with the validation layer silent. The sizes are what it finishes in minutes."""

import pytest

STRICT = ("--device", "vulkan", "--strict")
MINUTES = 20 * 60


@pytest.mark.parametrize("weights", [(), ("--quantize", "q8_0")], ids=["BF16", "Q8_0"])
def test_it_chats_as_on_the_cpu(surefoot, smollm2, vulkan, weights):
    command = ("chat", smollm2, *weights, "--system", "Be brief.", "--temperature", 0, "-n", 8)
    question = "What is the capital of France?\n"
    reply = surefoot(*command, *STRICT, stdin=question, env=vulkan, timeout=MINUTES).stdout
    assert "Paris" in reply
    assert reply == surefoot(*command, "--device", "cpu", stdin=question).stdout


def test_every_tensor_agrees_with_the_reference(surefoot, smollm2, vulkan):
    report = surefoot.json("verify", smollm2, "--device", "vulkan", env=vulkan, timeout=MINUTES)
    assert report["passed"]
    assert len(report["tensors"]) > 30 * 8


# On one chunk, rounding activations to bytes moves the figure by more than that, on the CPU's own tiers too.
@pytest.mark.parametrize(("weights", "tokens"), [((), 512), (("--quantize", "q4_0"), 2048)], ids=["BF16", "Q4_0"])
def test_perplexity_is_within_half_a_percent_of_the_cpus(surefoot, smollm2, data_dir, vulkan, weights, tokens):
    command = ("perplexity", smollm2, data_dir / "text/wikitext-2-test-head.txt", *weights, "--tokens", tokens)
    ours = surefoot.json(*command, *STRICT, env=vulkan, timeout=MINUTES)
    theirs = surefoot.json(*command, "--device", "cpu")
    print(f"{ours['device']} {ours['perplexity']:.4f}, {theirs['device']} {theirs['perplexity']:.4f}")
    assert ours["device"] == "vulkan:0"
    assert ours["perplexity"] == pytest.approx(theirs["perplexity"], rel=0.005)
