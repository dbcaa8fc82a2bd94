"""`surefoot verify` on sound devices and on a faulty driver, and its page."""

from html.parser import HTMLParser

import numpy as np
import pytest
import tiny_models
from c_abi import CPU_TIERS

SHORT = ("-p", "Mind the step")


def assert_all_pass(report):
    assert report["passed"] is True and report["first_divergence"] is None
    for tensor in report["tensors"]:
        assert tensor["status"] == "passed" and tensor["nan_count"] == 0, tensor
        assert tensor["rms_error"] <= tensor["max_error"] <= tensor["tolerance"], tensor
        assert tensor["coverage"] > (0.75 if tensor["scope"] == "op" else 0.1), f"zeros might pass: {tensor}"


@pytest.mark.parametrize("device", CPU_TIERS)
@pytest.mark.parametrize("conversion", [(), ("--quantize", "q4_0")], ids=["f32", "q4_0"])
def test_each_tier_passes_on_a_trained_model(surefoot, stories, device, conversion):
    if not any(found["id"] == device and found["usable"] for found in surefoot.json("devices")["devices"]):
        pytest.skip(f"this processor cannot run {device}")
    report = surefoot.json("verify", stories, "--device", device, *conversion)
    assert (report["device"], report["against"]) == (device, "reference")
    assert len(report["tokens"]) > 65, "the prefill is to cross a page"
    assert_all_pass(report)


def test_each_tensor_is_described_in_both_steps(surefoot, random_model):
    report = surefoot.json("verify", random_model, "--quantize", "q8_0", *SHORT)
    assert_all_pass(report)
    assert report["device"] == surefoot.json("devices")["chosen"]
    assert report["tokens"] == [tiny_models.BOS, *tiny_models.ids_of(SHORT[1])]
    tensors = {(tensor["name"], tensor["step"]): tensor for tensor in report["tensors"]}
    gated = tensors["blk.0.ffn_gated", "prefill"]
    assert (gated["op"], gated["layer"], gated["type"], gated["weights"]) == ("gated_linear", 0, "F32", "Q8_0")
    assert gated["shape"] == [14, 96] and gated["kernels"]
    assert tensors["blk.1.kv_write.keys", "decode"]["type"] == "F16"
    assert tensors["select_residual", "decode"]["layer"] == 1
    assert tensors["logits", "prefill"]["shape"] == [5, 260] and tensors["logits", "prefill"]["layer"] is None
    assert [name for name, step in tensors if step == "decode" and name.endswith(".fused")] == [
        *(f"blk.{layer}.{op}.fused" for layer in range(2) for op in ("attn_output", "ffn_down")),
        "output.fused",
    ]

    lines = surefoot("verify", random_model, *SHORT).stdout.splitlines()
    assert lines[1].split()[:5] == ["token_embd", "prefill", "14x64", "F32", "F32"]
    assert lines[-1].split() == ["result", "passed"]


def test_vulkan_passes_with_the_validation_layer_silent(surefoot, stories, vulkan):
    report = surefoot.json("verify", stories, "--device", "vulkan", "--quantize", "q4_0", env=vulkan)
    assert report["device"] == "vulkan:0"
    assert_all_pass(report)


@pytest.mark.parametrize("device", ["cpu:baseline", "cpu", "vulkan"])
def test_whisper_passes_in_its_encoder_and_its_decoder(surefoot, synthesise, request, device):
    environment = request.getfixturevalue("vulkan") if device == "vulkan" else {}
    report = surefoot.json("verify", synthesise("whisper-toy", "Q8_0", 1), "--device", device, env=environment)
    assert_all_pass(report)
    names = {tensor["name"] for tensor in report["tensors"]}
    assert {"conv2_taps", "blk.0.audio_attention.deep", "encoder", "blk.1.cross_attention", "logits"} <= names


def test_a_prompt_must_fit_in_whispers_table_of_positions(surefoot, synthesise):
    assert "limit of 48" in surefoot.fails("verify", synthesise("whisper-toy", "Q8_0", 1), "-p", "x" * 60)


def test_a_driver_that_runs_half_a_grid_fails_and_the_op_is_named(surefoot, random_model, faulty):
    arguments = ("verify", random_model, "--device", "vulkan", *SHORT)
    report = surefoot.json(*arguments, env=faulty("wrong"), status=1)
    first = report["first_divergence"]
    assert report["passed"] is False and report["counts"]["wrong"] < report["counts"]["passed"]
    assert first == next(tensor for tensor in report["tensors"] if tensor["status"] == "wrong")
    assert first["name"].startswith("blk.0.") and first["scope"] == "op" and first["kernels"]
    text = surefoot(*arguments, env=faulty("wrong"), status=1).stdout
    assert f"first wrong    {first['name']}, in the {first['step']} step\nop             {first['op']}" in text


def test_a_driver_that_halves_every_grid_passes_nothing(surefoot, random_model, faulty):
    report = surefoot.json("verify", random_model, "--device", "vulkan", *SHORT, env=faulty("wrong:1"), status=1)
    assert [tensor["name"] for tensor in report["tensors"] if tensor["status"] != "wrong" and tensor["kernels"]] == []


def test_a_lost_device_is_an_error_that_names_the_tensor(surefoot, random_model, faulty):
    errors = surefoot.fails("verify", random_model, "--device", "vulkan", *SHORT, env=faulty("lost:20", validate=False))
    assert "vulkan:0 failed at blk.0." in errors


def test_two_devices_can_be_compared(surefoot, random_model):
    report = surefoot.json("verify", random_model, "--quantize", "q4_0", "--against", "cpu:baseline", *SHORT)
    assert report["against"] == "cpu:baseline"
    assert_all_pass(report)


def test_a_short_prompt_is_extended_until_the_tiled_kernels_run(surefoot, random_model):
    assert tiny_models.text_of(surefoot.json("verify", random_model, "-p", "x")["tokens"]) == " x On"


def test_a_model_of_mostly_zeros_passes(surefoot, greeter):
    assert surefoot.json("verify", greeter, *SHORT)["counts"]["skipped"] == 0


def test_it_never_falls_back(surefoot, random_model):
    assert "vulkan" in surefoot.fails("verify", random_model, "--device", "vulkan")
    assert "vulkan" in surefoot.fails("verify", random_model, "--against", "vulkan")
    assert "vulkan" in surefoot.fails("verify", random_model, "--device", "vulkan,cpu")


def test_damaged_weights_are_not_blamed_on_the_device(surefoot, write_model):
    weights = tiny_models.random_weights()
    weights["blk.1.attn_k"][3, 3] = np.nan
    assert "reference gave NaN or infinity at blk.1.attn_k" in surefoot.fails("verify", write_model(weights), *SHORT)


def test_bad_arguments_are_named(surefoot, random_model):
    assert "limit of 256" in surefoot.fails("verify", random_model, "-p", "x" * 255)
    assert "no such folder" in surefoot.fails("verify", random_model, "--html", "absent/page.html")
    for arguments, cause in [
        ((), "MODEL"),
        ((random_model, "--trace", "a.trace", "--against", "b.trace"), "MODEL"),
        (("--trace", "a.trace"), "--against"),
        ((random_model, "--against", "abacus"), "abacus"),
        ((random_model, "--against", "a.trace", *SHORT), "prompt"),
        ((random_model, "-p", ""), "no tokens"),
        ((random_model, "--html", random_model), "--html"),
    ]:
        assert cause in surefoot.fails("verify", *arguments, status=2)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_draws_each_tensor_and_keeps_names_as_text(surefoot, write_model, tmp_path):
    name = '</title><script src="x">&amp;'
    model = write_model(tiny_models.random_weights(), {"general.name": name})
    report = surefoot.json("verify", model, "--html", "page.html", *SHORT)
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert page.text.count(name) == 3
    assert not any(tag in ("script", "link") or "src" in attributes for tag, attributes in page.tags)
    marks = sorted(attributes["href"] for tag, attributes in page.tags if tag == "a")
    assert marks == sorted("#" + attributes["id"] for tag, attributes in page.tags if tag == "tr" and attributes)
    assert len(marks) == len(report["tensors"])
