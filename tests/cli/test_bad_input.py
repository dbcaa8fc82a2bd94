"""Bad input ends with exit status 1, no result, and a message that names the cause."""

import os
import resource

import numpy as np
import pytest
import tiny_models


def refusal(surefoot, model, **options):
    return surefoot.fails("generate", model, "-p", "x", "-n", 2, **options)


def sparse_model(path, width, feed_forward, layers):
    """A sound model of zeros that takes no room on the disk."""
    shapes = tiny_models.shapes(width, feed_forward, layers)
    header, weight_bytes = tiny_models.gguf_header(tiny_models.metadata_for(shapes), shapes)
    path.write_bytes(header)
    os.truncate(path, len(header) + weight_bytes)
    return path


@pytest.mark.parametrize("end", [0, 20, 3000, 250_000, -1])
def test_a_cut_file(surefoot, random_model, tmp_path, end):
    whole = random_model.read_bytes()
    (tmp_path / "model.gguf").write_bytes(whole[:end])
    message = refusal(surefoot, "model.gguf")
    assert "model.gguf" in message
    assert "empty" in message if end == 0 else str(len(whole[:end])) in message
    if end in (250_000, -1):
        assert str(len(whole)) in message


@pytest.mark.parametrize("command", ["chat", "tokenize", "bench", "inspect", "devices"])
def test_a_git_lfs_pointer(surefoot, tmp_path, command):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4081004224\n"
    (tmp_path / "model.gguf").write_text(pointer)
    assert "Git LFS pointer" in surefoot.fails(command, "model.gguf")


def test_an_unknown_architecture(surefoot, write_model):
    assert "mamba" in refusal(surefoot, write_model(tiny_models.random_weights(), {"general.architecture": "mamba"}))


@pytest.mark.parametrize(("format_id", "name"), [(39, "MXFP4"), (999, "999"), (0x10000, "65536")])
def test_an_unknown_weight_format(surefoot, write_model, format_id, name):
    assert name in refusal(surefoot, write_model(tiny_models.random_weights(), format_id=format_id))


def test_shapes_that_disagree(surefoot, write_model):
    weights = tiny_models.random_weights() | {"blk.1.ffn_gate": np.zeros((32, 64), "<f4")}
    message = refusal(surefoot, write_model(weights))
    assert "blk.1.ffn_gate.weight" in message and "shape" in message


@pytest.mark.parametrize("command", [["generate"], ["generate", "--quantize", "q8_0"], ["chat"], ["perplexity", "-"]])
def test_nan_logits(surefoot, write_model, command):
    weights = tiny_models.random_weights()
    weights["blk.0.ffn_up"][3, 5] = np.nan
    assert "NaN" in surefoot.fails(command[0], write_model(weights), *command[1:], stdin="some text\n")


def test_a_prompt_longer_than_the_context(surefoot, random_model):
    message = surefoot.fails("generate", random_model, "--raw", "-p", "x" * 98, "-c", 64)
    assert "100 tokens" in message and "64" in message
    assert "context of 1024" in surefoot.fails("bench", random_model, "-p", 1000, "--depth", 100)


def test_a_model_larger_than_memory(surefoot, tmp_path):
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    layer_bytes = 4 * 3 * 8192 * 65536
    model = sparse_model(tmp_path / "huge.gguf", 8192, 65536, 2 * memory // layer_bytes + 1)
    assert "of memory" in refusal(surefoot, model)
    assert not surefoot.json("devices", model)["plan"]["fits"]


@pytest.mark.native
def test_a_model_larger_than_the_address_space_limit(surefoot, tmp_path):
    model = sparse_model(tmp_path / "large.gguf", 2048, 8192, 4)
    limit = (600 << 20, 600 << 20)
    assert "memory" in refusal(surefoot, model, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit))


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("a\ncafé".encode("cp1252"), "not UTF-8: line 2 holds the byte 0xE9"),
        ("text".encode("utf-16"), "UTF-16"),
        ("text".encode("utf-16-le"), "NUL"),
        (None, "No such file"),
    ],
)
@pytest.mark.parametrize("command", ["generate -f", "generate -p x --chat-template", "perplexity"])
def test_an_unreadable_text_file(surefoot, greeter, tmp_path, saved, cause, command):
    if saved is not None:
        (tmp_path / "mine.txt").write_bytes(saved)
    name, *options = command.split()
    message = surefoot.fails(name, greeter, *options, "mine.txt")
    assert "mine.txt" in message and cause in message


def test_other_text_that_cannot_be_used(surefoot, greeter):
    assert "not UTF-8" in surefoot.fails("generate", greeter, "-p", b"caf\xe9")
    assert "not UTF-8" in surefoot.fails("tokenize", greeter, stdin=b"caf\xe9")
    assert "is empty" in surefoot.fails("generate", greeter, "-f", "/dev/null")
    assert "Is a directory" in surefoot.fails("generate", greeter, "-f", ".")
    assert "limit of 64 MiB" in surefoot.fails("perplexity", greeter, "/dev/zero")
    assert "too short" in surefoot.fails("perplexity", greeter, "-", stdin="")
    assert "template" in surefoot.fails("generate", greeter, "-p", "x", "--chat-template", "{% if %}")
