"""A tiny model of each family but Llama, as a GGUF file and as a folder, and its forward pass in numpy."""

import json
from dataclasses import dataclass, field

import numpy as np
import tiny_models

WIDTH, FEED_FORWARD, LAYERS, HEADS, KV_HEADS, HEAD_SIZE = 64, 96, 2, 4, 2, 32
EPSILON, THETA, CONTEXT, SHORT_CONTEXT, WINDOW = 1e-5, 500.0, 1024, 64, 21
SHORT_FACTORS, LONG_FACTORS = np.linspace(1, 2, 8), np.linspace(1.5, 40, 8)
MAGNITUDE = float(np.sqrt(1 + np.log(CONTEXT / SHORT_CONTEXT) / np.log(SHORT_CONTEXT)))

HF_NAMES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "output": "lm_head",
    "attn_norm": "input_layernorm",
    "attn_output": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
    **{f"attn_{name}": f"self_attn.{name}_proj" for name in ("q", "k", "v", "qkv")},
    **{f"attn_{name}_norm": f"self_attn.{name}_norm" for name in "qk"},
    **{f"ffn_{name}": f"mlp.{name}_proj" for name in ("gate", "up", "down")},
}
GEMMA_NAMES = {
    "post_attention_norm": "post_attention_layernorm",
    "ffn_norm": "pre_feedforward_layernorm",
    "post_ffw_norm": "post_feedforward_layernorm",
}


def capped(x, cap):
    return cap * np.tanh(x / cap) if cap else x


@dataclass
class Family:
    name: str
    config: dict = field(default_factory=dict)  # What config.json says beyond the sizes.
    metadata: dict = field(default_factory=dict)  # The same for GGUF.
    windows: tuple = (0, 0)

    @property
    def is_gemma(self):
        return self.name.startswith("gemma")

    def weights(self):
        """Under GGUF's names, and not joined."""
        queries, keys, tokens = HEADS * HEAD_SIZE, KV_HEADS * HEAD_SIZE, len(tiny_models.PIECES)
        block = {"attn_q": (queries, WIDTH), "attn_k": (keys, WIDTH), "attn_v": (keys, WIDTH)}
        block |= {"attn_output": (WIDTH, queries), "ffn_down": (WIDTH, FEED_FORWARD)}
        block |= dict.fromkeys(["ffn_gate", "ffn_up"], (FEED_FORWARD, WIDTH))
        block |= dict.fromkeys(["attn_norm", *(GEMMA_NAMES if self.is_gemma else ["ffn_norm"])], (WIDTH,))
        if self.name == "qwen2":
            block |= {f"attn_{name}.bias": block[f"attn_{name}"][:1] for name in "qkv"}
        if self.name in ("qwen3", "gemma3"):
            block |= dict.fromkeys(["attn_q_norm", "attn_k_norm"], (HEAD_SIZE,))
        shapes = {"token_embd": (tokens, WIDTH), "output_norm": (WIDTH,)}
        shapes |= {} if self.is_gemma else {"output": (tokens, WIDTH)}
        shapes |= {f"blk.{layer}.{name}": shape for layer in range(LAYERS) for name, shape in block.items()}
        random = np.random.default_rng(1)
        return {
            name: random.normal("norm" in name, shape[1] ** -0.5 if len(shape) == 2 else 0.2, shape).astype("<f4")
            for name, shape in shapes.items()
        }

    def stored(self):
        weights = self.weights()
        for layer in range(LAYERS if self.name == "phi3" else 0):
            for joined, parts in {"attn_qkv": "attn_q attn_k attn_v", "ffn_up": "ffn_gate ffn_up"}.items():
                rows = [weights.pop(f"blk.{layer}.{part}") for part in parts.split()]
                weights[f"blk.{layer}.{joined}"] = np.concatenate(rows)
        return weights

    def gguf_metadata(self, changes=None):
        own = {"context_length": CONTEXT, "embedding_length": WIDTH, "feed_forward_length": FEED_FORWARD}
        own |= {"block_count": LAYERS, "attention.head_count": HEADS, "attention.head_count_kv": KV_HEADS}
        own |= {"attention.key_length": HEAD_SIZE, "attention.layer_norm_rms_epsilon": EPSILON, "rope.freq_base": THETA}
        llama = tiny_models.metadata_for({"blk.0.ffn_up": (FEED_FORWARD, WIDTH)})
        metadata = {key: value for key, value in llama.items() if not key.startswith("llama.")}
        metadata |= {f"{self.name}.{key}": value for key, value in (own | self.metadata | (changes or {})).items()}
        return metadata | {"general.architecture": self.name}

    def write_gguf(self, folder):
        weights = self.stored()
        if self.name == "phi3":
            weights |= {"rope_factors_short": SHORT_FACTORS, "rope_factors_long": LONG_FACTORS}
        header, _ = tiny_models.gguf_header(self.gguf_metadata(), {name: each.shape for name, each in weights.items()})
        path = folder / f"{self.name}.gguf"
        path.write_bytes(header + b"".join(each.astype("<f4").tobytes() for each in weights.values()))
        return path

    def write_folder(self, folder):
        names = HF_NAMES | (GEMMA_NAMES if self.is_gemma else {})
        names |= {"ffn_up": "mlp.gate_up_proj"} if self.name == "phi3" else {}
        tensors = {}
        for name, array in self.stored().items():
            *layer, module = name.removesuffix(".bias").split(".")
            prefix = f"model.layers.{layer[1]}." if layer else ""
            suffix = ".bias" if name.endswith(".bias") else ".weight"
            tensors[prefix + names[module] + suffix] = array - 1 if self.is_gemma and "norm" in name else array

        config = {"model_type": self.name, "hidden_size": WIDTH, "intermediate_size": FEED_FORWARD}
        config |= {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS}
        config |= {"head_dim": HEAD_SIZE, "vocab_size": len(tiny_models.PIECES), "max_position_embeddings": CONTEXT}
        config |= {"rms_norm_eps": EPSILON, "rope_theta": THETA} | self.config
        llama = tiny_models.hugging_face_files(tiny_models.random_weights())
        files = {name: data for name, data in llama.items() if "safetensors" not in name}
        files |= {
            "config.json": json.dumps(config).encode(),
            "model.safetensors": tiny_models.safetensors_bytes(tensors),
        }
        (folder / self.name).mkdir()
        for name, data in files.items():
            (folder / self.name / name).write_bytes(data)
        return folder / self.name

    def turns(self, count, window):
        """For each position and pair, as complex numbers."""
        frequencies, magnitude = THETA ** -np.linspace(0, 1, HEAD_SIZE // 2, endpoint=False), 1
        if self.name == "phi3":
            factors = LONG_FACTORS if count > SHORT_CONTEXT else SHORT_FACTORS
            frequencies, magnitude = THETA ** -np.linspace(0, 1, 8, endpoint=False) / factors, MAGNITUDE
        elif self.name == "gemma3":
            frequencies = 50 ** -np.linspace(0, 1, HEAD_SIZE // 2, endpoint=False) if window else frequencies / 8
        return magnitude * np.exp(1j * np.outer(np.arange(count), frequencies))

    def logits(self, tokens):
        """At every position of one prefill, in double precision."""
        weights, count = self.weights(), len(tokens)
        distance = np.subtract.outer(np.arange(count), np.arange(count))

        def norm(x, name):
            return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * weights[name] if name in weights else x

        def linear(x, name):
            return x @ weights[name].T + weights.get(name + ".bias", 0)

        def heads(x, name):
            x = norm(linear(x, name).reshape(count, -1, HEAD_SIZE).transpose(1, 0, 2), name + "_norm")
            return x.repeat(HEADS // len(x), 0)

        def rope(x, turns):
            first, second, rest = np.split(x, [turns.shape[1], 2 * turns.shape[1]], -1)
            turned = (first + 1j * second) * turns
            return np.concatenate([turned.real, turned.imag, rest], -1)

        def opened(x):
            gelu = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
            return gelu if self.is_gemma else x / (1 + np.exp(-x))

        x = weights["token_embd"][tokens].astype(float) * (np.sqrt(WIDTH) if self.is_gemma else 1)
        for layer, window in enumerate(self.windows):
            block, turns = f"blk.{layer}.", self.turns(count, window)
            h = norm(x, block + "attn_norm")
            scores = rope(heads(h, block + "attn_q"), turns) @ rope(heads(h, block + "attn_k"), turns).swapaxes(1, 2)
            scores = capped(scores / np.sqrt(HEAD_SIZE), self.config.get("attn_logit_softcapping"))
            shares = np.exp(scores) * ((distance >= 0) & (distance < (window or count)))
            mixed = (shares / shares.sum(-1, keepdims=True) @ heads(h, block + "attn_v")).swapaxes(0, 1)
            x = x + norm(linear(mixed.reshape(count, -1), block + "attn_output"), block + "post_attention_norm")
            h = norm(x, block + "ffn_norm")
            h = opened(linear(h, block + "ffn_gate")) * linear(h, block + "ffn_up")
            x = x + norm(linear(h, block + "ffn_down"), block + "post_ffw_norm")
        logits = linear(norm(x, "output_norm"), "token_embd" if self.is_gemma else "output")
        return capped(logits, self.config.get("final_logit_softcapping"))


LONG_ROPE = {"type": "longrope", "short_factor": SHORT_FACTORS.tolist(), "long_factor": LONG_FACTORS.tolist()}
GEMMA = {"sliding_window": WINDOW, "query_pre_attn_scalar": HEAD_SIZE}

FAMILIES = {
    "phi3": Family(
        "phi3",
        {
            "sliding_window": WINDOW,
            "partial_rotary_factor": 0.5,
            "rope_scaling": LONG_ROPE,
            "original_max_position_embeddings": SHORT_CONTEXT,
        },
        {
            "attention.sliding_window": WINDOW,
            "rope.dimension_count": 16,
            "rope.scaling.original_context_length": SHORT_CONTEXT,
            "rope.scaling.attn_factor": MAGNITUDE,
        },
        (WINDOW, WINDOW),
    ),
    "qwen2": Family("qwen2"),
    "qwen3": Family("qwen3"),
    "gemma2": Family(
        "gemma2",
        GEMMA | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
        {"attention.sliding_window": WINDOW, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
        (WINDOW, 0),
    ),
    "gemma3": Family(
        "gemma3",
        GEMMA
        | {
            "model_type": "gemma3_text",
            "sliding_window_pattern": 2,
            "rope_local_base_freq": 50,
            "rope_scaling": {"rope_type": "linear", "factor": 8},
        },
        {
            "attention.sliding_window": WINDOW,
            "attention.sliding_window_pattern": 2,
            "rope.freq_base_swa": 50.0,
            "rope.scaling.type": "linear",
            "rope.scaling.factor": 8.0,
        },
        (WINDOW, 0),
    ),
}
