"""Writes a GGUF file with a real model's shapes and random weights. It is good for measuring speed and nothing else."""

import argparse
import math
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Shape(NamedTuple):
    width: int
    layers: int
    feed_forward: int
    heads: int
    kv_heads: int
    vocabulary: int
    context: int
    tied_output: bool


class Format(NamedTuple):
    type_id: int
    block_weights: int
    block_bytes: int
    scales: dict[int, float]  # The fp16 scales by their offset in a block, chosen to give weights near 0.02.


class Mix(NamedTuple):
    """The formats that llama.cpp's quantiser gives a file of this name."""

    file_type: int
    body: str
    sensitive: str  # For attn_v and ffn_down, in the outer eighths of the layers and every third layer between.
    output: str


class Tensor(NamedTuple):
    name: str
    dimensions: tuple[int, ...]  # The row length comes first.
    format: str

    @property
    def size(self) -> int:
        return math.prod(self.dimensions) // FORMATS[self.format].block_weights * FORMATS[self.format].block_bytes


SHAPES = {
    "llama2-7b": Shape(4096, 32, 11008, 32, 32, 32000, 4096, False),
    "phi3-mini": Shape(3072, 32, 8192, 32, 32, 32064, 4096, False),
    "llama3.2-1b": Shape(2048, 16, 8192, 32, 8, 128256, 131072, True),
    "smollm2-135m": Shape(576, 30, 1536, 9, 3, 49152, 8192, True),
    "tiny": Shape(256, 2, 512, 4, 2, 512, 8192, False),
}
FORMATS = {
    "F32": Format(0, 1, 4, {}),
    "Q4_0": Format(2, 32, 18, {0: 4e-3}),
    "Q8_0": Format(8, 32, 34, {0: 3e-4}),
    "Q4_K": Format(12, 256, 144, {0: 8e-5, 2: 6e-4}),
    "Q6_K": Format(14, 256, 210, {208: 1.5e-5}),
}
MIXES = {
    "Q4_0": Mix(2, "Q4_0", "Q4_0", "Q6_K"),
    "Q8_0": Mix(7, "Q8_0", "Q8_0", "Q8_0"),
    "Q4_K_M": Mix(15, "Q4_K", "Q6_K", "Q6_K"),
}
ALIGNMENT = 32
POOL_BLOCKS = 65521  # A prime, so that a tensor's rows differ although it repeats the pool.


def list_tensors(shape: Shape, mix: Mix) -> list[Tensor]:
    width, layers = shape.width, shape.layers
    kv_width = width // shape.heads * shape.kv_heads
    tensors = [
        Tensor("token_embd", (width, shape.vocabulary), mix.output if shape.tied_output else mix.body),
        Tensor("output_norm", (width,), "F32"),
    ]
    if not shape.tied_output:
        tensors.append(Tensor("output", (width, shape.vocabulary), mix.output))
    for layer in range(layers):
        finer = layer < layers // 8 or layer >= 7 * layers // 8 or (layer - layers // 8) % 3 == 2
        sensitive = mix.sensitive if finer else mix.body
        tensors += [
            Tensor(f"blk.{layer}.attn_norm", (width,), "F32"),
            Tensor(f"blk.{layer}.attn_q", (width, width), mix.body),
            Tensor(f"blk.{layer}.attn_k", (width, kv_width), mix.body),
            Tensor(f"blk.{layer}.attn_v", (width, kv_width), sensitive),
            Tensor(f"blk.{layer}.attn_output", (width, width), mix.body),
            Tensor(f"blk.{layer}.ffn_norm", (width,), "F32"),
            Tensor(f"blk.{layer}.ffn_gate", (width, shape.feed_forward), mix.body),
            Tensor(f"blk.{layer}.ffn_up", (width, shape.feed_forward), mix.body),
            Tensor(f"blk.{layer}.ffn_down", (shape.feed_forward, width), sensitive),
        ]
    return tensors


def string(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()


def encode_metadata(shape: Shape, mix: Mix) -> list[bytes]:
    uint32, int32, float32, text, array = 4, 5, 6, 8, 9  # GGUF's value types.
    words = shape.vocabulary - 259
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *(f"t{i}" for i in range(words))]
    token_types = [2, 3, 3] + [6] * 256 + [1] * words  # Unknown, control, byte and normal.
    strings = {"general.architecture": "llama", "general.name": "synthetic", "tokenizer.ggml.model": "llama"}
    counts = {
        "general.file_type": mix.file_type,
        "llama.context_length": shape.context,
        "llama.embedding_length": shape.width,
        "llama.block_count": shape.layers,
        "llama.feed_forward_length": shape.feed_forward,
        "llama.attention.head_count": shape.heads,
        "llama.attention.head_count_kv": shape.kv_heads,
        "llama.rope.dimension_count": shape.width // shape.heads,
        "llama.vocab_size": shape.vocabulary,
    }
    arrays = {
        "tokenizer.ggml.tokens": (text, b"".join(map(string, tokens))),
        "tokenizer.ggml.scores": (float32, bytes(4 * len(tokens))),
        "tokenizer.ggml.token_type": (int32, struct.pack(f"<{len(tokens)}i", *token_types)),
    }
    return [
        *(string(key) + struct.pack("<I", text) + string(value) for key, value in strings.items()),
        *(string(key) + struct.pack("<II", uint32, value) for key, value in counts.items()),
        string("llama.attention.layer_norm_rms_epsilon") + struct.pack("<If", float32, 1e-5),
        *(string(key) + struct.pack("<IIQ", array, kind, len(tokens)) + data for key, (kind, data) in arrays.items()),
    ]


def block_pool(name: str, random: np.random.Generator) -> bytes:
    """Valid random blocks. Tensors repeat them, which no kernel can exploit."""
    if name == "F32":
        return np.ones(POOL_BLOCKS, "<f4").tobytes()
    blocks = random.integers(0, 256, (POOL_BLOCKS, FORMATS[name].block_bytes), np.uint8)
    if name == "Q8_0":
        blocks[blocks == 128] = 0  # Quantisers never emit -128.
    for offset, scale in FORMATS[name].scales.items():
        blocks[:, offset : offset + 2] = np.array([scale], "<f2").view(np.uint8)
    return blocks.tobytes()


def write_gguf(path: Path, metadata: list[bytes], tensors: list[Tensor]) -> None:
    random = np.random.default_rng(0)
    pools = {name: block_pool(name, random) for name in FORMATS}
    with path.open("wb") as file:
        file.write(b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata)))
        file.writelines(metadata)
        offset = 0
        for tensor in tensors:
            rank, type_id = len(tensor.dimensions), FORMATS[tensor.format].type_id
            file.write(string(f"{tensor.name}.weight"))
            file.write(struct.pack(f"<I{rank}QIQ", rank, *tensor.dimensions, type_id, offset))
            offset += tensor.size + -tensor.size % ALIGNMENT
        for tensor in tensors:
            file.write(bytes(-file.tell() % ALIGNMENT))
            pool = pools[tensor.format]
            whole, rest = divmod(tensor.size, len(pool))
            file.writelines([pool] * whole + [pool[:rest]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("format", choices=MIXES, type=str.upper)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    shape, mix = SHAPES[arguments.shape], MIXES[arguments.format]
    tensors = list_tensors(shape, mix)
    for tensor in tensors:
        if tensor.dimensions[0] % FORMATS[tensor.format].block_weights != 0:
            parser.error(f"the rows of {tensor.name}, {tensor.dimensions[0]} long, do not divide into {tensor.format}")
    write_gguf(arguments.output, encode_metadata(shape, mix), tensors)


if __name__ == "__main__":
    main()
