"""--kv-cache: what it stores, what it saves, and where it is refused."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
import tiny_models
from c_abi import CPU_TIERS
from program import Program

Q8_0 = ("--kv-cache", "q8_0")


def test_a_plan_counts_34_bytes_for_32_features(surefoot: Program, random_model: Path) -> None:
    def bytes_a_token(*options: str) -> int:
        return surefoot.json("devices", random_model, "--device", "reference", *options)["plan"]["kv_bytes_per_token"]

    assert bytes_a_token() == bytes_a_token("--kv-cache", "f16") == 2 * 2 * 64 * 2
    assert bytes_a_token(*Q8_0) == 2 * 2 * 2 * 34


def test_the_reference_rounds_keys_and_values_as_q8_0_does(surefoot: Program, random_model: Path) -> None:
    text = "The quick brown fox jumps over the lazy dog, and the dog does not mind."
    tokens = [tiny_models.BOS, *tiny_models.ids_of(text)]

    def in_blocks(x: np.ndarray) -> np.ndarray:
        scale = np.abs(x).max(-1, keepdims=True) / 127
        return np.round(x / scale) * scale.astype(np.float16)

    def expected(stored: Callable[[np.ndarray], np.ndarray]) -> float:
        logits = tiny_models.logits_of(tiny_models.random_weights(), tokens, stored)[len(tokens) // 2 : -1]
        chosen = logits[np.arange(len(logits)), tokens[len(tokens) // 2 + 1 :]]
        return np.exp(np.mean(np.log(np.exp(logits).sum(-1)) - chosen))

    found = surefoot.json("perplexity", random_model, "-", "--device", "reference", *Q8_0, stdin=text)["perplexity"]
    assert abs(found - expected(in_blocks)) < abs(found - expected(np.asarray)) / 10


@pytest.mark.parametrize("device", CPU_TIERS)
def test_verify_passes_and_still_tells_zeros(surefoot: Program, random_model: Path, device: str) -> None:
    if not any(found["id"] == device and found["usable"] for found in surefoot.json("devices")["devices"]):
        pytest.skip(f"this processor cannot run {device}")
    tensors = surefoot.json("verify", random_model, "--device", device, "--quantize", "q8_0", *Q8_0)["tensors"]
    assert {tensor["type"] for tensor in tensors if tensor["op"] == "kv_write"} == {"Q8_0"}
    for tensor in tensors:
        assert tensor["status"] == "passed" and tensor["coverage"] > (0.75 if tensor["scope"] == "op" else 0.1), tensor


def test_a_trace_of_the_other_format_is_refused(surefoot: Program, random_model: Path) -> None:
    verify = ("verify", random_model, "--device", "reference")
    surefoot(*verify, "-p", "x", "--save", "f16.trace")
    assert "--kv-cache" in surefoot.fails(*verify, "--against", "f16.trace", *Q8_0)


def test_a_model_that_cannot_have_it_says_why(
    surefoot: Program, stories: Path, synthesise: Callable[..., Path]
) -> None:
    assert "multiple of 32 features, and this model's have 8" in surefoot.fails("generate", stories, "-p", "x", *Q8_0)
    assert "for language models" in surefoot.fails("bench", synthesise("whisper-toy", "Q8_0", 1), *Q8_0)
    assert "q4_0" in surefoot.fails("generate", stories, "-p", "x", "--kv-cache", "q4_0", status=2)


def test_a_gpu_is_passed_over_and_nothing_is_held_against_it(
    surefoot: Program, random_model: Path, vulkan: dict[str, str]
) -> None:
    command = ("generate", random_model, "-p", "x", "-n", 1, "--device", "vulkan,reference")
    reply = surefoot.json(*command, *Q8_0, env=vulkan)
    rejected = reply["events"][0]
    assert (reply["device"], rejected["device"], rejected["code"]) == ("reference", "vulkan:0", "unsupported_op")
    assert "keep the cache in f16" in rejected["reason"]
    assert surefoot.json(*command, env=vulkan)["device"] == "vulkan:0"
