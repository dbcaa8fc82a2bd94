"""Weight formats, bit for bit against the `gguf` package."""

import subprocess

import gguf
import numpy as np
import pytest

FORMATS = ["F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1"]
FORMATS += ["Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS"]


@pytest.fixture
def convert(build_dir, tmp_path):
    def run(direction, name, array):
        array.tofile(tmp_path / "in")
        command = [build_dir / "bin/convert_weights", direction, name, tmp_path / "in", tmp_path / "out"]
        subprocess.run(command, check=True)
        return np.fromfile(tmp_path / "out", np.float32 if direction == "decode" else np.uint8)

    return run


def test_every_format_is_compared(build_dir):
    listed = subprocess.check_output([build_dir / "bin/convert_weights", "list"], text=True)
    assert sorted(listed.split()) == sorted(FORMATS)


@pytest.mark.parametrize("name", FORMATS)
def test_random_blocks_decode_alike(convert, name):
    kind = gguf.GGMLQuantizationType[name]
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = np.random.default_rng(1).integers(0, 256, (2**20 // weights, size), np.uint8)
    with np.errstate(invalid="ignore", over="ignore"):
        expected = gguf.quants.dequantize(blocks, kind)
    finite = np.isfinite(expected).all(axis=1)
    assert finite.mean() > 0.9
    np.testing.assert_array_equal(convert("decode", name, blocks[finite]), expected[finite].ravel())


@pytest.mark.parametrize("name", ["Q8_0", "Q4_0"])
def test_floats_quantise_alike(convert, name):
    random = np.random.default_rng(2)
    shape = (4096, 32)
    normal = random.normal(size=shape) * 10.0 ** random.uniform(-9, 4, (shape[0], 1))
    # Weights that were BF16 have few digits, and so often fall exactly between two codes.
    bf16 = gguf.GGMLQuantizationType.BF16
    short = gguf.quants.dequantize(gguf.quants.quantize(normal.astype(np.float32), bf16), bf16)
    # Here the largest magnitude also comes with both signs.
    halves = random.integers(-16, 17, shape) / 2
    weights = np.concatenate([normal, short, halves, np.zeros((1, 32)), -np.ones((1, 32))]).astype(np.float32)
    expected = gguf.quants.quantize(weights, gguf.GGMLQuantizationType[name])
    np.testing.assert_array_equal(convert("encode", name, weights), expected.ravel())
