"""Tiny Llama models for the tests, and a forward pass in numpy to check the program's numbers against.

Their vocabulary is one token for each byte, so a test can read the text of any prompt from its ids.
"""

import json
import struct

import numpy as np

BOS, EOS, FIRST_BYTE, SPACE = 1, 2, 3, 259
PIECES = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁"]
TEMPLATE = "{% for m in messages %}{{ m.role }}={{ m.content }};{% endfor %}assistant="
HEAD_SIZE, EPSILON = 32, 1e-5
F32 = 0
FORMATS = ["F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1"]
FORMATS += ["Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS"]


def ids_of(text):
    """The ids of a text, with the space that SentencePiece puts before it."""
    return [SPACE if byte == 32 else FIRST_BYTE + byte for byte in b" " + text.encode()]


def text_of(ids):
    return bytes(32 if token == SPACE else token - FIRST_BYTE for token in ids if token >= FIRST_BYTE).decode()


def shapes(width, feed_forward, layers):
    result = {"token_embd": (len(PIECES), width), "output_norm": (width,), "output": (len(PIECES), width)}
    for layer in range(layers):
        block = {"attn_norm": (width,), "ffn_norm": (width,), "ffn_down": (width, feed_forward)}
        block |= dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_output"], (width, width))
        block |= dict.fromkeys(["ffn_gate", "ffn_up"], (feed_forward, width))
        result |= {f"blk.{layer}.{name}": shape for name, shape in block.items()}
    return result


def random_weights():
    random = np.random.default_rng(0)
    return {
        name: (random.normal(0, shape[1] ** -0.5, shape) if len(shape) == 2 else np.ones(shape)).astype("<f4")
        for name, shape in shapes(64, 96, 2).items()
    }


def reciting_weights(text, endless=False):
    """A model that answers anything with `text`, in which no byte may come twice: each token picks the next."""
    tokens = ids_of(text)[1:]
    assert len(set(tokens)) == len(tokens)
    weights = {name: np.full(shape, len(shape) == 1, "<f4") for name, shape in shapes(288, 32, 1).items()}
    following = dict(zip(tokens, [*tokens[1:], tokens[0] if endless else EOS], strict=True))
    for token in range(len(PIECES)):
        weights["token_embd"][token, token] = 1
        weights["output"][following.get(token, tokens[0]), token] = 10
    return weights


def encoded(value):
    """A GGUF value's type and bytes."""
    if isinstance(value, list):
        items = [encoded(item) for item in value]
        kind = 5 if isinstance(value[0], int) else items[0][0]
        return 9, struct.pack("<IQ", kind, len(items)) + b"".join(data for _, data in items)
    if isinstance(value, str):
        return 8, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, bool):
        return 7, struct.pack("<?", value)
    return (6, struct.pack("<f", value)) if isinstance(value, float) else (4, struct.pack("<I", value))


def metadata_for(tensor_shapes):
    feed_forward, width = tensor_shapes["blk.0.ffn_up"]
    return {
        "general.architecture": "llama",
        "general.name": "Tiny",
        "llama.context_length": 1024,
        "llama.embedding_length": width,
        "llama.feed_forward_length": feed_forward,
        "llama.block_count": sum(name.endswith("ffn_up") for name in tensor_shapes),
        "llama.attention.head_count": width // HEAD_SIZE,
        "llama.attention.layer_norm_rms_epsilon": EPSILON,
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": PIECES,
        "tokenizer.ggml.scores": [0.0] * len(PIECES),
        "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256 + [1],
        "tokenizer.ggml.bos_token_id": BOS,
        "tokenizer.ggml.eos_token_id": EOS,
        "tokenizer.chat_template": TEMPLATE,
    }


def gguf_header(metadata, tensor_shapes, format_id=F32):
    """The bytes before the weights, and the number of bytes of weights that must follow."""
    metadata = {key: value for key, value in metadata.items() if value is not None}
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensor_shapes), len(metadata))
    for key, value in metadata.items():
        kind, data = encoded(value)
        header += encoded(key)[1] + struct.pack("<I", kind) + data
    offset = 0
    for name, shape in tensor_shapes.items():
        header += encoded(name if name.endswith(".bias") else name + ".weight")[1]
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *reversed(shape), format_id, offset)
        offset += 4 * int(np.prod(shape))
    return header + bytes(-len(header) % 32), offset


def gguf_bytes(weights, changes=None, format_id=F32):
    tensor_shapes = {name: array.shape for name, array in weights.items()}
    header, _ = gguf_header(metadata_for(tensor_shapes) | (changes or {}), tensor_shapes, format_id)
    return header + b"".join(array.tobytes() for array in weights.values())


def split_gguf_bytes(weights):
    """The same model as two parts."""
    tensor_shapes = {name: array.shape for name, array in weights.items()}
    parts = []
    for number, names in enumerate([list(weights)[:5], list(weights)[5:]]):
        metadata = {"split.no": number, "split.count": 2, "split.tensors.count": len(weights)}
        metadata |= metadata_for(tensor_shapes) if number == 0 else {}
        header, _ = gguf_header(metadata, {name: tensor_shapes[name] for name in names})
        parts.append(header + b"".join(weights[name].tobytes() for name in names))
    return parts


def safetensors_bytes(tensors):
    header, data = {}, b""
    for name, array in tensors.items():
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text + data


def hugging_face_files(weights):
    """A folder with two shards, as {path: bytes}. Rope's rows are not reordered, which a reciting model allows."""
    renames = {"token_embd": "model.embed_tokens", "output_norm": "model.norm", "blk.": "model.layers."}
    renames |= {"attn_norm": "input_layernorm", "ffn_norm": "post_attention_layernorm", "attn_output": "attn_o"}
    renames |= {f"attn_{name}": f"self_attn.{name}_proj" for name in "qkvo"} | {"output": "lm_head"}
    renames |= {f"ffn_{name}": f"mlp.{name}_proj" for name in ("gate", "up", "down")}
    shards = {"model-00001-of-00002.safetensors": {}, "model-00002-of-00002.safetensors": {}}
    for index, (name, array) in enumerate(weights.items()):
        for old, new in renames.items():
            name = name.replace(old, new)
        list(shards.values())[index % 2][name + ".weight"] = array

    feed_forward, width = weights["blk.0.ffn_up"].shape
    space = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    documents = {
        "config.json": {
            "model_type": "llama",
            "architectures": ["LlamaForCausalLM"],
            "hidden_size": width,
            "intermediate_size": feed_forward,
            "num_hidden_layers": sum(name.endswith("ffn_up") for name in weights),
            "num_attention_heads": width // HEAD_SIZE,
            "max_position_embeddings": 1024,
            "vocab_size": len(PIECES),
            "bos_token_id": BOS,
            "eos_token_id": EOS,
        },
        "tokenizer.json": {
            "added_tokens": [{"id": token, "content": PIECES[token], "special": True} for token in range(FIRST_BYTE)],
            "normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"}, space]},
            "pre_tokenizer": None,
            "model": {
                "type": "BPE",
                "byte_fallback": True,
                "unk_token": "<unk>",
                "vocab": {piece: token for token, piece in enumerate(PIECES)},
                "merges": [],
            },
        },
        "tokenizer_config.json": {"bos_token": "<s>", "eos_token": "</s>", "add_bos_token": True},
        "model.safetensors.index.json": {"weight_map": {name: path for path in shards for name in shards[path]}},
    }
    files = {path: json.dumps(document).encode() for path, document in documents.items()}
    return (
        files | {"chat_template.jinja": TEMPLATE.encode()} | {path: safetensors_bytes(shards[path]) for path in shards}
    )


def logits_of(weights, tokens, stored=np.asarray):
    """The logits at every position, in double precision. `stored` rounds each head's keys and values."""
    count = len(tokens)
    turns = np.exp(1j * np.outer(np.arange(count), 10000.0 ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)))

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * weights[name]

    def heads(x, name):
        own = (x @ weights[name].T).reshape(count, -1, HEAD_SIZE).transpose(1, 0, 2)
        return np.ascontiguousarray(own.repeat(x.shape[1] // HEAD_SIZE // len(own), 0))

    def rope(x):
        return (x.view(complex) * turns).view(float)

    x = weights["token_embd"][tokens].astype(float)
    for block in (name.removesuffix("ffn_up") for name in weights if name.endswith("ffn_up")):
        h = norm(x, block + "attn_norm")
        scores = rope(heads(h, block + "attn_q")) @ stored(rope(heads(h, block + "attn_k"))).transpose(0, 2, 1)
        shares = np.tril(np.exp(scores / np.sqrt(HEAD_SIZE)))
        mixed = shares / shares.sum(-1, keepdims=True) @ stored(heads(h, block + "attn_v"))
        x += mixed.transpose(1, 0, 2).reshape(count, -1) @ weights[block + "attn_output"].T
        h = norm(x, block + "ffn_norm")
        gate = h @ weights[block + "ffn_gate"].T
        x += (gate / (1 + np.exp(-gate)) * (h @ weights[block + "ffn_up"].T)) @ weights[block + "ffn_down"].T
    return norm(x, "output_norm") @ weights["output"].T
