"""Saved traces, which are read and changed here by numpy and zlib alone."""

import json
import random
import struct
import zlib

import numpy as np
import pytest
import tiny_models

PROMPT = "Mind"


def opened(data):
    """The header, and each tensor as a view of the bytes."""
    (length,) = struct.unpack_from("<Q", data)
    header = json.loads(data[8 : 8 + length])
    tensors = {}
    for name, entry in header.items():
        if name != "__metadata__":
            first, end = (8 + length + offset for offset in entry["data_offsets"])
            kind = {"F32": "<f4", "U32": "<u4"}[entry["dtype"]]
            tensors[name] = np.frombuffer(memoryview(data)[first:end], kind).reshape(entry["shape"])
    return header, tensors


def sealed(data):
    return bytes(data[:-4]) + struct.pack("<I", zlib.crc32(data[:-4]))


@pytest.fixture
def trace(surefoot, random_model, tmp_path):
    surefoot("verify", random_model, "--device", "cpu:baseline", "-p", PROMPT, "--save", "saved.trace")
    return tmp_path / "saved.trace"


def test_a_trace_is_a_safetensors_file_with_the_models_true_logits(trace):
    data = trace.read_bytes()
    header, tensors = opened(data)
    about = header["__metadata__"]
    assert all(isinstance(value, str) for value in about.values())
    assert [about[key] for key in ("surefoot.trace", "model", "device", "baseline")] == [
        *("1", "Tiny", "cpu:baseline", "reference")
    ]
    assert tensors["checksum"][0] == zlib.crc32(data[:-4])
    assert not list(trace.parent.glob("*.partial"))

    expected = tiny_models.logits_of(tiny_models.random_weights(), json.loads(about["run"])["tokens"])
    for part in ("", "/baseline"):
        logits = np.concatenate([tensors[f"{step}/logits{part}"] for step in ("prefill", "decode")])
        tolerances = np.concatenate([tensors[f"{step}/logits/tolerance"] for step in ("prefill", "decode")])
        assert np.all(np.abs(logits - expected) < tolerances) and tolerances.max() < 0.05


def test_a_device_and_a_second_trace_can_be_held_against_it(surefoot, random_model, trace):
    live = surefoot.json("verify", random_model, "--against", trace, "--save", "fed.trace")
    assert live["passed"] and (live["against"], live["against_trace"]) == ("cpu:baseline", str(trace))
    assert live["tokens"] == [tiny_models.BOS, *tiny_models.ids_of(PROMPT)]
    surefoot("verify", random_model, "-p", PROMPT, "--save", "apart.trace")
    for other in ("fed.trace", "apart.trace"):
        assert surefoot.json("verify", "--trace", other, "--against", trace) == live


def test_a_fault_in_a_trace_is_found_in_its_op_alone(surefoot, random_model, trace, tmp_path):
    data = bytearray(trace.read_bytes())
    opened(data)[1]["prefill/blk.1.attn_q"][3, 17] += 0.01
    (tmp_path / "wrong.trace").write_bytes(sealed(data))
    for arguments in [("--trace", "wrong.trace", "--against", trace), (random_model, "--against", "wrong.trace")]:
        report = surefoot.json("verify", *arguments, status=1)
        first = report["first_divergence"]
        assert report["passed"] is False and report["counts"]["wrong"] == 1
        assert (first["name"], first["op"], first["beyond"]) == ("blk.1.attn_q", "linear", 1)
        assert (first["worst"]["row"], first["worst"]["column"]) == (3, 17)
        assert first["max_error"] == pytest.approx(0.01, rel=1e-3)
        assert first["rms_error"] == pytest.approx(0.01 / (5 * 64) ** 0.5, rel=1e-3)
    text = surefoot("verify", "--trace", "wrong.trace", "--against", trace, status=1).stdout
    assert "first wrong    blk.1.attn_q, in the prefill step" in text and "row 3, column 17" in text


def test_another_model_is_refused_by_name_but_the_same_one_split_is_not(surefoot, write_model, random_model, trace):
    weights = tiny_models.random_weights()
    for number, part in enumerate(tiny_models.split_gguf_bytes(weights), 1):
        (trace.parent / f"split-0000{number}-of-00002.gguf").write_bytes(part)
    assert surefoot.json("verify", "split-00001-of-00002.gguf", "--against", trace)["passed"]

    weights["blk.1.ffn_down"][40, 50] += 1e-3
    message = surefoot.fails("verify", write_model(weights, {"general.name": "Tuned"}), "--against", trace)
    assert 'is of the model "Tiny"' in message and 'not of "Tuned"' in message
    assert "quantised to Q8_0" in surefoot.fails("verify", random_model, "--against", trace, "--quantize", "q8_0")


def test_traces_of_different_inputs_are_not_compared(surefoot, random_model, trace):
    surefoot("verify", random_model, "-p", "Step", "--save", "other.trace")
    assert "different prompts" in surefoot.fails("verify", "--trace", "other.trace", "--against", trace)
    surefoot("verify", random_model, "-p", PROMPT, "--against", "cpu:baseline", "--save", "other.trace")
    assert "fed different inputs" in surefoot.fails("verify", "--trace", "other.trace", "--against", trace)


def test_a_bad_file_is_refused_for_what_it_is(surefoot, random_model, trace):
    data = trace.read_bytes()
    for contents, cause in [
        (b"", "empty"),
        (random_model.read_bytes(), "not a trace"),
        (tiny_models.safetensors_bytes({"weight": np.ones(4, "<f4")}), "not a trace"),
        (data[:200], "cut short"),
        (data[:-1], "cut short"),
        (data + b"\n", "damaged"),
        (data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], "damaged"),
        (data.replace(b"Tiny", b"Tony"), "damaged"),
        (data.replace(b'trace":"1"', b'trace":"2"'), "version 2"),
    ]:
        (trace.parent / "bad.trace").write_bytes(contents)
        message = surefoot.fails("verify", "--trace", "bad.trace", "--against", trace)
        assert "bad.trace: " in message and cause in message


def test_a_mangled_header_with_a_sound_checksum_never_crashes(surefoot, random_model, trace):
    data = trace.read_bytes()
    generator = random.Random(1)
    digits = [index for index in range(8, 8 + struct.unpack_from("<Q", data)[0]) if data[index : index + 1].isalnum()]
    for attempt in range(40):
        mangled = bytearray(data)
        mangled[generator.choice(digits)] = generator.choice(b"0123456789")
        (trace.parent / "bad.trace").write_bytes(sealed(mangled))
        subject = (random_model,) if attempt % 4 == 0 else ("--trace", trace)
        with surefoot.start("verify", *subject, "--against", "bad.trace") as process:
            errors = process.communicate()[1].decode()
        assert process.returncode in (0, 1) and (errors == "" or errors.startswith("error: ")), errors
        assert "bad.trace" in errors or errors == ""


def test_saving_replaces_only_a_trace_and_only_with_a_whole_one(surefoot, write_model, random_model, trace):
    weights = tiny_models.random_weights()
    weights["output"][0, 0] = np.inf
    model = write_model(weights)
    before = model.read_bytes(), trace.read_bytes()
    assert "not written over" in surefoot.fails("verify", random_model, "--save", model)
    assert "cannot be written" in surefoot.fails("verify", random_model, "--save", "absent/saved.trace")
    surefoot.fails("verify", model, "-p", PROMPT, "--save", trace)
    assert (model.read_bytes(), trace.read_bytes()) == before and not list(trace.parent.glob("*.partial"))

    assert "another name" in surefoot.fails("verify", random_model, "--against", trace, "--save", trace, status=2)
    surefoot("verify", random_model, "--device", "reference", "-p", PROMPT, "--save", trace)
    assert opened(trace.read_bytes())[0]["__metadata__"]["device"] == "reference"
