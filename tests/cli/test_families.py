"""Phi-3, Qwen and Gemma on every back end, against a forward pass in numpy. tests/oracles has transformers' own."""

import os
import resource

import numpy as np
import pytest
import tiny_models
from c_abi import DEVICES, Library
from gpu_logits import FLOAT_ERROR, assert_close, random_tokens
from tiny_families import FAMILIES, SHORT_CONTEXT

# A prompt and then single tokens, of which the third takes Phi-3 past its short context.
PROMPT, TOKENS = SHORT_CONTEXT - 2, random_tokens(SHORT_CONTEXT + 2)
SINGLE = len(TOKENS) - PROMPT
each_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)


def expected_of(family):
    singles = [family.logits(TOKENS[: end + 1])[-1:] for end in range(PROMPT, len(TOKENS))]
    return np.concatenate([family.logits(TOKENS[:PROMPT]), *singles])


@pytest.mark.native
@pytest.mark.parametrize("device", DEVICES)
@each_family
def test_both_containers_match_numpy(build_dir, tmp_path, family, device):
    expected = expected_of(family)
    for path in (family.write_gguf(tmp_path), family.write_folder(tmp_path)):
        assert_close(Library(build_dir).logits(path, device, TOKENS, SINGLE), expected, FLOAT_ERROR)


@pytest.mark.native
@each_family
def test_a_gpu_matches_numpy(logits, tmp_path, family, each_gpu):
    device, env = each_gpu
    assert_close(logits(family.write_folder(tmp_path), TOKENS, env, SINGLE, device), expected_of(family), FLOAT_ERROR)


@each_family
def test_verify_passes_and_still_tells_zeros(surefoot, tmp_path, family):
    report = surefoot.json("verify", family.write_folder(tmp_path), "--device", "cpu", "--quantize", "q8_0")
    for tensor in report["tensors"]:
        assert tensor["status"] == "passed" and tensor["coverage"] > (0.75 if tensor["scope"] == "op" else 0.1), tensor
    blocks = {tensor["name"] for tensor in report["tensors"] if tensor["scope"] == "block"}
    assert len(blocks) == 2 * 2 + 1


@pytest.mark.native
@pytest.mark.parametrize("name", ["phi3", "gemma2", "gemma3"])
def test_verify_passes_on_a_gpu(surefoot, tmp_path, name, each_gpu):
    device, env = each_gpu
    report = surefoot.json("verify", FAMILIES[name].write_folder(tmp_path), "--device", device, "-p", "Hi", env=env)
    assert {tensor["status"] for tensor in report["tensors"]} == {"passed"}


def test_inspect_tells_windows_caps_and_ropes(surefoot, tmp_path):
    config = surefoot.json("inspect", FAMILIES["gemma3"].write_gguf(tmp_path))["config"]
    assert (config["windowed_layers"], config["rope"]["linear_factor"], config["local_rope"]["theta"]) == ([0], 8, 50)
    config = surefoot.json("inspect", FAMILIES["gemma2"].write_gguf(tmp_path))["config"]
    assert (config["attention_cap"], config["logit_cap"]) == (2, 3)
    assert f"long past {SHORT_CONTEXT} tokens" in surefoot("inspect", FAMILIES["phi3"].write_folder(tmp_path)).stdout


@pytest.mark.native
def test_a_context_of_128k_takes_only_the_memory_of_the_tokens_in_use(surefoot, tmp_path):
    """It has Phi-3-mini's layers and heads, and so its 51.5 GB of KV cache, over a small width and weights of zero."""
    sizes = {"block_count": 32, "attention.head_count": 32, "attention.head_count_kv": 32, "attention.key_length": 96}
    sizes |= {"context_length": 131072, "embedding_length": 8, "attention.sliding_window": 262144}
    block = {"attn_norm": (8,), "attn_qkv": (9216, 8), "attn_output": (8, 3072)}
    block |= {"ffn_norm": (8,), "ffn_up": (192, 8), "ffn_down": (8, 96)}
    shapes = {"rope_factors_short": (8,), "rope_factors_long": (8,)}
    shapes |= {"token_embd": (len(tiny_models.PIECES), 8), "output_norm": (8,)}
    shapes |= {f"blk.{layer}.{name}": shape for layer in range(32) for name, shape in block.items()}
    header, size = tiny_models.gguf_header(FAMILIES["phi3"].gguf_metadata(sizes), shapes)
    model = tmp_path / "128k.gguf"
    model.write_bytes(header + np.ones(16, "<f4").tobytes())
    os.truncate(model, len(header) + size)

    plan = surefoot.json("devices", model, "--device", "cpu")["plan"]
    assert (plan["context_length"], plan["kv_bytes_per_token"]) == (131072, 393216)
    command = ("generate", model, "-p", "Hello", "-n", 3, "--ignore-stop-tokens", "--device", "cpu", "-t", 2)
    reply = surefoot.json(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)))
    assert len(reply["tokens"]) == 3
