"""What a token of a GGUF model costs in arithmetic and in reading, and so how fast a machine could run it at best."""

import math
import struct
from collections import Counter
from pathlib import Path
from typing import BinaryIO, NamedTuple

# The struct codes of GGUF's value types, but for strings and arrays.
SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
STRING, ARRAY = 8, 9

# The rates of limits.c that can serve a tensor type: F32, F16, BF16, then Q4_0, Q4_1 and Q4_K. The rest take "int8".
FOUR_BIT = ("int8", "int8_narrow")
ARITHMETIC = {0: ("fp32",), 1: ("fp32",), 30: ("fp32", "bf16"), 2: FOUR_BIT, 3: FOUR_BIT, 12: FOUR_BIT}


class Tensor(NamedTuple):
    dimensions: tuple[int, ...]
    type_id: int
    size: int


class Workload(NamedTuple):
    layer_weights: int  # In the layers' matrices. Prefill multiplies each once a token.
    layer_type_id: int  # The type that most of them have.
    decode_bytes: int  # Every tensor, but for an embedding table that is only looked up in.
    kv_bytes: int  # The keys and values of one position, in fp16.
    query_width: int  # Of all the layers together.
    file_bytes: int

    def prefill_limit(self, limits: dict[str, float]) -> float:
        """Tokens a second if the layers' multiplies ran at the peak rate and nothing else took time."""
        peak = max(limits.get(name, 0) for name in ARITHMETIC.get(self.layer_type_id, ("int8",)))
        return peak / (2 * self.layer_weights)

    def prefill_operations(self, tokens: int) -> int:
        """Each token passes the layers' matrices, and its queries meet the keys and values of all before it."""
        return 2 * self.layer_weights * tokens + 2 * self.query_width * tokens * (tokens + 1)

    def decode_limit(self, bandwidth: float, depth: int) -> float:
        """Tokens a second if each read the weights and `depth` cached positions once, at so many bytes a second."""
        return bandwidth / (self.decode_bytes + depth * self.kv_bytes)

    def needed_mib(self, positions: int) -> float:
        """The file, and the KV cache of so many positions."""
        return (self.file_bytes + positions * self.kv_bytes) / 2**20


def read_number(file: BinaryIO, code: str) -> int:
    return int(struct.unpack("<" + code, file.read(struct.calcsize(code)))[0])


def read_string(file: BinaryIO) -> str:
    return file.read(read_number(file, "Q")).decode(errors="replace")


def skip_values(file: BinaryIO, kind: int, count: int = 1) -> None:
    if kind in SCALARS:
        file.seek(count * struct.calcsize(SCALARS[kind]), 1)
        return
    for _ in range(count):
        if kind == STRING:
            file.seek(read_number(file, "Q"), 1)
        elif kind == ARRAY:
            skip_values(file, read_number(file, "I"), read_number(file, "Q"))
        else:
            raise ValueError(f"unknown value type {kind}")


def read_tensors(file: BinaryIO) -> dict[str, Tensor]:
    """A tensor's size is taken as the distance to the next one, which holds for any format."""
    if file.read(4) != b"GGUF" or read_number(file, "I") not in (2, 3):
        raise ValueError("it is not a GGUF file of version 2 or 3")
    tensor_count, key_count = read_number(file, "Q"), read_number(file, "Q")
    alignment = 32
    for _ in range(key_count):
        key, kind = read_string(file), read_number(file, "I")
        if key == "general.alignment":
            alignment = read_number(file, SCALARS[kind])
        elif key == "split.count":
            if read_number(file, SCALARS[kind]) > 1:
                raise ValueError("it is split; merge its parts first")
        else:
            skip_values(file, kind)
    entries = []
    for _ in range(tensor_count):
        name = read_string(file)
        dimensions = tuple(read_number(file, "Q") for _ in range(read_number(file, "I")))
        type_id, offset = read_number(file, "I"), read_number(file, "Q")
        entries.append((offset, name, dimensions, type_id))
    data_start = file.tell() + -file.tell() % alignment
    end = file.seek(0, 2) - data_start
    tensors = {}
    for offset, name, dimensions, type_id in sorted(entries, reverse=True):
        tensors[name] = Tensor(dimensions, type_id, end - offset)
        end = offset
    return tensors


def read_workload(path: Path) -> Workload:
    with path.open("rb") as file:
        try:
            tensors = read_tensors(file)
        except (ValueError, OverflowError, MemoryError, struct.error) as error:
            raise ValueError(f"cannot read {path}: {error}") from error
    weights_by_type: Counter[int] = Counter()
    kv_width = query_width = 0
    for name, tensor in tensors.items():
        if name.startswith("blk.") and len(tensor.dimensions) == 2:
            weights_by_type[tensor.type_id] += math.prod(tensor.dimensions)
        if name.endswith((".attn_k.weight", ".attn_v.weight")):
            kv_width += tensor.dimensions[-1]
        if name.endswith(".attn_q.weight"):
            query_width += tensor.dimensions[-1]
    if not weights_by_type:
        raise ValueError(f"{path} holds no layers")
    looked_up = "token_embd.weight" if "output.weight" in tensors else None
    return Workload(
        layer_weights=weights_by_type.total(),
        layer_type_id=weights_by_type.most_common(1)[0][0],
        decode_bytes=sum(tensor.size for name, tensor in tensors.items() if name != looked_up),
        kv_bytes=2 * kv_width,
        query_width=query_width,
        file_bytes=path.stat().st_size,
    )
