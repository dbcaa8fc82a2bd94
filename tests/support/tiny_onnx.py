"""The models of tiny_models.py as ONNX Runtime GenAI folders, in the forms that its model builder writes and
that Microsoft has published.

Run as a program, it writes samples for the importer's fuzzer into a folder.
"""

import json
import struct
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tiny_models
from tiny_models import EPSILON, HEAD_SIZE

TYPES = {"float32": 1, "uint8": 2, "int32": 6, "int64": 7, "float16": 10}
MICROSOFT = ("MatMulNBits", "GroupQueryAttention", "MultiHeadAttention", "RotaryEmbedding", "GatherBlockQuantized")
CONTEXT, SHORT_CONTEXT = 256, 24
FREQUENCIES = 10000.0 ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag, value):
    """A protobuf field, or one for each item of a list."""
    if isinstance(value, list | tuple):
        return b"".join(field(tag, item) for item in value)
    if isinstance(value, float):
        return varint(tag << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(tag << 3 | 2) + varint(len(data)) + data


def varints(array):
    """Of each half's bits."""
    bits = array.view("u2").reshape(-1, 1).astype("u4") >> np.array([0, 7, 14, 21], "u4")
    is_kept = (bits[:, :3] > 0) | [True, False, False]
    return (bits[:, :3] & 127 | (bits[:, 1:] > 0) * 128)[is_kept].astype("u1").tobytes()


def tensor_message(array, name="", listed=False, **external):
    entries = [field(1, key) + field(2, str(value)) for key, value in external.items()]
    data = field(13, entries) + field(14, 1) if external else field(9, array.tobytes())
    data = field(5, varints(array)) if listed else data
    return field(1, array.shape) + field(2, TYPES[array.dtype.name]) + field(8, name) + data


@dataclass
class Node:
    name: str
    op: str
    inputs: list
    outputs: list
    attributes: dict

    def message(self):
        attributes = []
        for name, value in self.attributes.items():
            tag = {float: 2, int: 3, np.ndarray: 5, bytes: 6, list: 8}[type(value)]
            kind = field(20, tag - 1)  # AttributeType counts the fields from the second.
            attributes.append(field(1, name) + field(tag, tensor_message(value) if tag == 5 else value) + kind)
        domain = "com.microsoft" if self.op in MICROSOFT or self.op.startswith("Skip") else ""
        edges = field(1, self.inputs) + field(2, self.outputs)
        return edges + field(3, self.name) + field(4, self.op) + field(5, attributes) + field(7, domain)


@dataclass(frozen=True)
class Form:
    floats: str = "float32"
    bits: int = 0  # 0 leaves the matrices as floats.
    block: int = 32
    zero_points: str = ""  # "packed" or "floats".
    attention: str = "joined"  # Or "apart", with RotaryEmbedding nodes, or "masked", with MultiHeadAttention too.
    tiles_mask: bool = False  # The first builders copied it for each head with a Concat.
    joined_gate: bool = False
    tied: bool = False
    long_rope: str = ""  # "if" or "shifted".
    usual_rope: str = "short"  # Which set has tiny_models' frequencies. The other's are a third of them.
    magnitude: float = 1.0
    rope_rows: int = CONTEXT
    by_olive: bool = False  # Residuals are added apart, SiLU's sigmoid comes last, and rope's tables are listed.
    awq: tuple = ()  # The norms that a Mul by listed gains follows, and the projections that one comes before.
    inline_below: int = 0  # Bytes, under which a tensor stays in the graph's file.


CPU = Form(bits=4)
CUDA = Form("float16", bits=4)
DML = Form("float16", bits=4, block=128, zero_points="packed", attention="apart")
PUBLISHED_DML = replace(DML, joined_gate=True, by_olive=True, awq=("attn_output", "ffn_down"))


def varied_weights(feed_forward=96, heads=2, kv_heads=2):
    random = np.random.default_rng(1)
    weights = {
        name: random.normal(0, shape[1] ** -0.5, shape) if len(shape) == 2 else random.normal(1, 0.2, shape)
        for name, shape in tiny_models.shapes(heads * HEAD_SIZE, feed_forward, 2).items()
    }
    shared = ("attn_k", "attn_v")
    return {name: each[: kv_heads * HEAD_SIZE] if name.endswith(shared) else each for name, each in weights.items()}


def packed(codes, bits):
    if bits == 8:
        return codes.astype(np.uint8)
    codes = np.pad(codes, [(0, 0), (0, codes.shape[1] % 2)]).astype(np.uint8)
    return codes[:, ::2] | codes[:, 1::2] << 4


class Export:
    """`weights` are those that the graph holds, after all rounding, as tiny_models.logits_of takes them."""

    def __init__(self, weights, form=CPU):
        self.form, self.nodes, self.initializers, self.listed = form, [], {}, set()
        self.weights = {name: array.astype(form.floats).astype(float) for name, array in weights.items()}
        self.width = weights["token_embd"].shape[1]
        self.heads = self.width // HEAD_SIZE
        self.kv_heads = len(weights["blk.0.attn_k"]) // HEAD_SIZE
        self.layers = sum(name.endswith("ffn_up") for name in weights)
        self.config = {
            "model": {
                "type": "llama",
                "vocab_size": len(tiny_models.PIECES),
                "context_length": CONTEXT,
                "eos_token_id": tiny_models.EOS,
                "decoder": {
                    "filename": "model.onnx",
                    "hidden_size": self.width,
                    "head_size": HEAD_SIZE,
                    "num_attention_heads": self.heads,
                    "num_key_value_heads": self.kv_heads,
                    "num_hidden_layers": self.layers,
                },
            },
            "search": {"do_sample": False, "top_k": 1, "max_length": CONTEXT},
        }
        self.forward()

    def op(self, op, *inputs, name=None, outputs=None, **attributes):
        """Adds a node, and a Constant for each input that is a number or a list of them. Gives its first output."""
        as_edge = lambda value: value if isinstance(value, str) else self.op("Constant", value=np.array(value))  # noqa: E731
        inputs = [as_edge(value) for value in inputs]
        name = name or f"{op}_{len(self.nodes)}"
        self.nodes.append(Node(name, op, inputs, outputs or [f"{name}/out"], attributes))
        return self.nodes[-1].outputs[0]

    def node(self, name):
        return next(node for node in self.nodes if node.name == name)

    def stored(self, name, array, listed=False):
        self.listed |= {name} if listed else set()
        self.initializers[name] = np.ascontiguousarray(array, self.form.floats if array.dtype.kind == "f" else None)
        return name

    def quantised(self, name, matrix):
        """The inputs of a MatMulNBits after the first, and the weights that they stand for."""
        form, (rows, columns) = self.form, matrix.shape
        blocks = np.pad(matrix, [(0, 0), (0, -columns % form.block)]).reshape(rows, -1, form.block)
        middle, random = 2 ** (form.bits - 1), np.random.default_rng(rows)
        zeros = np.full(blocks.shape[:2], middle)
        if form.zero_points:
            zeros = zeros + random.integers(-2, 3, zeros.shape) * (0.75 if form.zero_points == "floats" else 1)
        signs = random.choice([-1, 1], zeros.shape)
        scales = (signs * np.abs(blocks).max(-1) / (middle - 3)).astype(form.floats).astype(float)[..., None]
        codes = np.round(blocks / np.where(scales == 0, 1, scales) + zeros[..., None])
        inputs = [
            self.stored(f"{name}.codes", packed(codes.reshape(rows, -1), form.bits).reshape(*zeros.shape, -1)),
            self.stored(f"{name}.scales", scales.ravel()),
        ]
        if form.zero_points:
            inputs.append(self.stored(f"{name}.zeros", zeros if zeros.dtype.kind == "f" else packed(zeros, form.bits)))
        return inputs, ((codes - zeros[..., None]) * scales).reshape(rows, -1)[:, :columns]

    def project(self, x, *names, **options):
        """By the matrices of those names, joined. A head's pairs go from side by side to one in each half."""
        matrix = np.concatenate([self.weights[name] for name in names])
        order = np.arange(len(matrix))
        sizes = [len(self.weights[name]) for name in names]
        turned = sum(size for name, size in zip(names, sizes, strict=True) if name.endswith(("attn_q", "attn_k")))
        order[:turned] = order[:turned].reshape(-1, HEAD_SIZE // 2, 2).transpose(0, 2, 1).ravel()
        if not self.form.bits:
            return self.op("MatMul", x, self.stored(names[0], matrix[order].T), name=names[0] + "/MatMul", **options)
        inputs, matrix[order] = self.quantised(names[0], matrix[order])
        self.weights |= dict(zip(names, np.split(matrix, np.cumsum(sizes)[:-1]), strict=True))
        options |= {"N": matrix.shape[0], "K": matrix.shape[1], "bits": self.form.bits, "block_size": self.form.block}
        return self.op("MatMulNBits", x, *inputs, name=names[0] + "/MatMul", **options)

    def gained(self, name, x):
        """With AWQ's Mul, if the form has one there, and the gains."""
        if not name.endswith(self.form.awq):
            return x, 1
        size = self.weights[name].shape[-1]
        gains = np.exp(np.random.default_rng(len(self.nodes)).normal(0, 0.4, size)).astype(self.form.floats)
        return self.op("Mul", x, self.stored(name + ".awq", gains, listed=True), name=name + "/Mul"), gains

    def project_out(self, x, name):
        x, gains = self.gained(name, x)
        self.weights[name] = self.weights[name] / gains
        result = self.project(x, name)
        self.weights[name] = self.weights[name] * gains
        return result

    def norm(self, name, stream, branch=None):
        """The normed stream, and the stream."""
        gains, options = self.stored(name, self.weights[name]), {"name": name + "/Norm", "epsilon": EPSILON}
        if branch is None or self.form.by_olive:
            stream = self.op("Add", stream, branch, name=name + "/Add") if branch else stream
            normed = self.op("SimplifiedLayerNormalization", stream, gains, axis=-1, **options)
        else:
            outputs = [f"{name}/out", "", "", f"{name}/sum"]
            normed = self.op("SkipSimplifiedLayerNormalization", stream, branch, gains, outputs=outputs, **options)
            stream = outputs[3]
        normed, more_gains = self.gained(name, normed)
        # The two share the usual gains, so that the projections' inputs keep the spread that BYTE_ERROR assumes.
        self.weights[name] = self.initializers[self.stored(name, self.weights[name] / more_gains)].astype(float)
        self.weights[name] *= more_gains
        return normed, stream

    def size(self, of, axis):
        return self.op("Gather", self.op("Shape", of), axis, axis=0)

    def rope_tables(self):
        """The edges of the cosines and sines, and of the positions."""
        form, op = self.form, self.op

        def tables(kind, rows):
            angles = np.outer(np.arange(rows), FREQUENCIES / (1 if kind == form.usual_rope else 3))
            return [(form.magnitude * of(angles)).astype(form.floats) for of in (np.cos, np.sin)]

        short, long = tables("short", SHORT_CONTEXT if form.long_rope else form.rope_rows), tables("long", CONTEXT)
        names, positions = ["cos", "sin"], "position_ids"
        if form.long_rope == "if":
            branches = {
                branch: field(
                    1,
                    [
                        Node("", "Constant", [], [branch + name], {"value": table}).message()
                        for name, table in zip(names, pair, strict=True)
                    ],
                )
                + field(12, [field(1, branch + name) for name in names])
                for branch, pair in (("then_branch", long), ("else_branch", short))
            }
            op("If", op("Greater", self.size("attention_mask", 1), SHORT_CONTEXT), outputs=names, **branches)
            return names, positions
        if form.long_rope == "shifted":
            short = [np.concatenate(pair) for pair in zip(short, long, strict=True)]
            is_long = op("Cast", op("GreaterOrEqual", op("ReduceMax", positions, keepdims=0), SHORT_CONTEXT), to=7)
            positions = op("Add", op("Mul", is_long, SHORT_CONTEXT), positions)
        return [self.stored(name, table, form.by_olive) for name, table in zip(names, short, strict=True)], positions

    def causal_mask(self):
        op, floats = self.op, self.form.floats
        lowest, rows = np.array([np.finfo(floats).min], floats), self.size("input_ids", 1)

        def listed(*sizes):
            return op("Concat", *([size] if size == 1 else op("Unsqueeze", size, [0]) for size in sizes), axis=0)

        def expand(value, shape):
            ones = op("ConstantOfShape", op("Shape", shape), value=np.array([1]))
            return op("Expand", value, op("Where", op("Equal", shape, op("Mul", ones, -1)), ones, shape))

        square = op("ConstantOfShape", listed(rows, rows), value=lowest)
        side = op("Squeeze", op("Slice", op("Shape", square), [-1], [2**63 - 1], [0]), [0])
        steps = op("Range", 0, side, 1)
        is_seen = op("Less", steps, op("Reshape", op("Add", steps, 1), listed(side, 1)), name="mask/Less")
        triangle = op("Unsqueeze", op("Unsqueeze", op("Where", is_seen, 0 * lowest + 0, square), [0]), [1])
        total = op("Add", rows, self.size("past_key_values.0.key", 2))
        future = expand(triangle, listed(self.size("input_ids", 0), 1, rows, total))
        shape = listed(self.size("attention_mask", 0), 1, rows, self.size("attention_mask", 1))
        kept = expand(op("Unsqueeze", op("Unsqueeze", "attention_mask", [1]), [2]), shape)
        padding = op("Sub", np.ones(1, floats), op("Cast", kept, to=TYPES[floats]))
        padding = op("Where", op("Cast", padding, to=9), lowest, padding)
        mask = op("Add", padding, future)
        if self.form.tiles_mask:
            return op("Tile", mask, [1, self.heads, 1, 1])
        return op("Concat", *[mask] * self.heads, axis=1)

    def attend(self, layer, x, tables, positions, shared):
        block, op = f"blk.{layer}.attn_", self.op
        past, present = (
            [f"{kind}.{layer}.{part}" for part in ("key", "value")] for kind in ("past_key_values", "present")
        )
        options = {"name": f"blk.{layer}/Attention", "outputs": [block + "out", *present], "num_heads": self.heads}
        options["scale"] = HEAD_SIZE**-0.5
        if self.form.attention == "joined":
            inputs = [self.project(x, *(block + name for name in "qkv")), "", "", *past, *shared, *tables]
            return op("GroupQueryAttention", *inputs, kv_num_heads=self.kv_heads, do_rotary=1, **options)
        queries, keys, values = (self.project(x, block + name) for name in "qkv")
        queries, keys = (op("RotaryEmbedding", value, positions, *tables) for value in (queries, keys))
        if self.form.attention == "masked":
            return op("MultiHeadAttention", queries, keys, values, "", "", *shared, *past, **options)
        return op("GroupQueryAttention", queries, keys, values, *past, *shared, kv_num_heads=self.kv_heads, **options)

    def embed(self):
        form, op = self.form, self.op
        if not form.tied:
            return op("Gather", self.stored("token_embd", self.weights["token_embd"]), "input_ids")
        if not form.bits:
            return op("Gather", op("Transpose", "output", perm=[1, 0]), "input_ids")
        table = op("Reshape", "output.codes", [len(tiny_models.PIECES), self.width * form.bits // 8])
        rest = ["output.scales", "output.zeros" if form.zero_points else ""]
        return op("GatherBlockQuantized", table, "input_ids", *rest, bits=form.bits, block_size=form.block)

    def forward(self):
        op = self.op
        tables, positions = self.rope_tables()
        if self.form.attention == "masked":
            shared = [self.causal_mask()]
        else:
            last = op("Sub", op("ReduceSum", "attention_mask", [1]), [1], name="lengths/Sub")
            shared = [op("Cast", length, to=6) for length in (last, self.size("attention_mask", 1))]
        stream, branch = self.embed(), None
        for layer in range(self.layers):
            block = f"blk.{layer}."
            x, stream = self.norm(block + "attn_norm", stream, branch)
            branch = self.project_out(self.attend(layer, x, tables, positions, shared), block + "attn_output")
            x, stream = self.norm(block + "ffn_norm", stream, branch)
            halves = [block + "ffn_gate", block + "ffn_up"]
            if self.form.joined_gate:
                gate, up = parts = [half + "/out" for half in halves]
                sizes = [[len(self.weights[half]) for half in halves]] if self.form.by_olive else []
                count = {} if sizes else {"num_outputs": 2}
                op("Split", self.project(x, *halves), *sizes, outputs=parts, axis=-1, **count)
            else:
                gate, up = (self.project(x, half) for half in halves)
            sigmoid = op("Sigmoid", gate, name=block + "Sigmoid")
            factors = (op("Mul", up, gate), sigmoid) if self.form.by_olive else (op("Mul", gate, sigmoid), up)
            branch = self.project_out(op("Mul", *factors, name=block + "Gated"), block + "ffn_down")
        self.project(self.norm("output_norm", stream, branch)[0], "output", outputs=["logits"])

        if self.form.tied:
            self.weights["token_embd"] = self.weights["output"]
        for name in self.weights:
            if name.endswith(("attn_q", "attn_k")):
                self.weights[name] = self.weights[name] * self.form.magnitude

    def files(self, location="model.onnx.data"):
        data, tensors = b"\xff", []  # Nothing is aligned.
        for name, array in self.initializers.items():
            if array.nbytes < self.form.inline_below or name in self.listed:
                tensors.append(tensor_message(array, name, name in self.listed))
            else:
                tensors.append(tensor_message(array, name, location=location, offset=len(data), length=array.nbytes))
                data += array.tobytes()
        graph = field(1, [node.message() for node in self.nodes]) + field(5, tensors) + field(12, field(1, "logits"))
        others = tiny_models.hugging_face_files(tiny_models.random_weights())
        return {name: others[name] for name in others if name.startswith(("tokenizer", "chat_template"))} | {
            "genai_config.json": json.dumps(self.config, indent=4).encode(),
            "model.onnx": field(1, 7) + field(7, graph),
            "model.onnx.data": data,
        }

    def write(self, folder, **options):
        folder.mkdir(exist_ok=True)
        for name, data in self.files(**options).items():
            (folder / name).write_bytes(data)
        return folder


if __name__ == "__main__":
    small = {name: np.ones(shape) for name, shape in tiny_models.shapes(32, 32, 1).items()}
    forms = [replace(CUDA, long_rope="if", tied=True, joined_gate=True), replace(DML, long_rope="shifted", block=32)]
    forms += [Form("float16", attention="masked", tied=True), replace(PUBLISHED_DML, block=32, rope_rows=8)]
    for number, sample in enumerate(forms):
        contents = Export(small, replace(sample, inline_below=2**30)).files()
        Path(sys.argv[1], f"sample-{number}").write_bytes(
            contents["genai_config.json"] + b"\0" + contents["model.onnx"]
        )
