"""Logits against those of transformers in fp32, from Hugging Face folders and from GGUF files.

Surefoot keeps keys and values in F16, and that is its one rounding coarser than fp32. So transformers runs twice, once
as it is and once with keys and values rounded to F16, and the largest difference between those runs is the unit of
error. Surefoot may be three units from the exact run: one for the same rounding, one for a kernel that also rounds
queries or attention weights to F16, and one because the largest of many random errors varies.
"""

import copy
import functools
import json
from dataclasses import dataclass, field

import gguf
import numpy as np
import pytest
import tokenizers
import torch
import transformers
from c_abi import DEVICES
from gguf_export import export_gguf
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import eager_mask, sdpa_mask
from transformers.models.gemma2.modeling_gemma2 import eager_attention_forward

UNITS = 3
ONE_BY_ONE = 4
DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


def register_f16_cache(name, attend, mask):
    def attend_to_f16_cache(module, query, key, value, *arguments, **options):
        return attend(module, query, key.half().float(), value.half().float(), *arguments, **options)

    transformers.AttentionInterface.register(name, attend_to_f16_cache)
    transformers.AttentionMaskInterface.register(name, mask)


register_f16_cache("f16_cache", sdpa_attention_forward, sdpa_mask)
register_f16_cache("f16_cache_capped", eager_attention_forward, eager_mask)


def run(model, tokens, f16_cache=False):
    if model.config.model_type == "gemma2":  # Only the eager attention caps its scores.
        model.set_attn_implementation("f16_cache_capped" if f16_cache else "eager")
    else:
        model.set_attn_implementation("f16_cache" if f16_cache else "sdpa")
    with torch.no_grad():
        return model(torch.tensor([tokens]), use_cache=False).logits[0].numpy()


class Expectation:
    def __init__(self, model, tokens):
        self.tokens = tokens
        self.logits = self.as_generated(model)
        self.unit = np.abs(self.as_generated(model, f16_cache=True) - self.logits).max()
        assert 0 < UNITS * self.unit < 0.05 * self.logits.std(), "the tolerance is too loose to mean anything"

    def as_generated(self, model, f16_cache=False):
        """With long rope, the rows that Surefoot is asked for one by one are each the last of a fresh prefill."""
        if model.config.model_type != "phi3":
            return run(model, self.tokens, f16_cache)
        prompt = len(self.tokens) - ONE_BY_ONE
        singles = [run(model, self.tokens[: end + 1], f16_cache)[-1:] for end in range(prompt, len(self.tokens))]
        return np.concatenate([run(model, self.tokens[:prompt], f16_cache), *singles])

    def units_from(self, logits):
        return np.abs(logits - self.logits).max() / self.unit

    def check(self, library, path, device, quantize=None):
        error = self.units_from(library.logits(path, device, self.tokens, ONE_BY_ONE, quantize))
        print(f"{error:.2f} units of {self.unit:.2g}")
        assert error <= UNITS


@pytest.fixture(scope="module")
def smollm2_expectation(smollm2):
    conversation = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why is the sky blue?"}]
    tokenizer = transformers.AutoTokenizer.from_pretrained(smollm2)
    tokens = tokenizer.apply_chat_template(conversation, add_generation_prompt=True)["input_ids"]
    return Expectation(transformers.AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32), tokens)


@pytest.mark.parametrize("device", DEVICES)
def test_smollm2(library, smollm2, smollm2_expectation, device):
    smollm2_expectation.check(library, smollm2, device)


@dataclass
class Variant:
    settings: dict = field(default_factory=dict)
    weights: str = "F32"
    without_feature: dict | None = None  # Settings that switch off what the variant is there to test.
    sharded: bool = False
    old_rope_spelling: bool = False
    in_gguf: bool = True  # GGUF has keys for all of its settings.


PLAIN_ROPE = {"rope_parameters": {"rope_type": "default", "rope_theta": 500.0}}
LINEAR_ROPE = {"rope_parameters": {"rope_type": "linear", "rope_theta": 500.0, "factor": 4.0}}
# Over an original context of 64, some pairs keep their frequency, some are blended and some are slowed in full.
LLAMA3_SCALING = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LLAMA3_ROPE = {
    "rope_parameters": {"rope_type": "llama3", "rope_theta": 500.0, "original_max_position_embeddings": 64}
    | LLAMA3_SCALING
}


def phi3_with_long_rope(short_context, part=1.0):
    pairs = int(8 * part)
    factors = {"short_factor": np.linspace(1, 2, pairs).tolist(), "long_factor": np.linspace(1.5, 40, pairs).tolist()}
    rope = {"rope_type": "longrope", "rope_theta": 500.0, "partial_rotary_factor": part} | factors
    return PHI3 | {"original_max_position_embeddings": short_context, "rope_parameters": rope}


PHI3 = {"model_type": "phi3"}
QWEN_WINDOW = {"model_type": "qwen2", "use_sliding_window": True, "sliding_window": 21, "max_window_layers": 1}
GEMMA = {"head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": 21}
GEMMA2 = GEMMA | {"model_type": "gemma2", "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}
GEMMA3_ROPES = {
    "full_attention": {"rope_type": "linear", "rope_theta": 500.0, "factor": 8.0},
    "sliding_attention": {"rope_type": "default", "rope_theta": 50.0},
}
GEMMA3 = GEMMA | {"model_type": "gemma3_text", "num_hidden_layers": 7, "rope_parameters": GEMMA3_ROPES}

# The prompt has 146 tokens, and four follow.
FAMILY_VARIANTS = {
    "phi3_window": Variant(PHI3 | {"sliding_window": 21}, without_feature=PHI3 | {"sliding_window": 22}),
    "phi3_short_rope": Variant(phi3_with_long_rope(150), without_feature=phi3_with_long_rope(149)),
    "phi3_long_rope": Variant(phi3_with_long_rope(64), weights="BF16", old_rope_spelling=True),
    "phi4_crossing": Variant(
        phi3_with_long_rope(148, 0.75) | {"tie_word_embeddings": True},
        without_feature=phi3_with_long_rope(147, 0.75) | {"tie_word_embeddings": True},
    ),
    "qwen2": Variant({"model_type": "qwen2", "tie_word_embeddings": True}, weights="BF16"),
    "qwen2_window": Variant(QWEN_WINDOW, without_feature=QWEN_WINDOW | {"max_window_layers": 0}, in_gguf=False),
    "qwen3": Variant({"model_type": "qwen3", "head_dim": 40}),
    "gemma2": Variant(GEMMA2, without_feature=GEMMA2 | {"attn_logit_softcapping": None}),
    "gemma2_own_scale": Variant(GEMMA2 | {"query_pre_attn_scalar": 16}, "BF16", GEMMA2, in_gguf=False),
    "gemma3": Variant(GEMMA3, without_feature=GEMMA3 | {"sliding_window_pattern": 5}),
    "gemma3_heads_of_256": Variant(GEMMA3 | {"head_dim": 256, "query_pre_attn_scalar": 256, "num_hidden_layers": 2}),
}

VARIANTS = FAMILY_VARIANTS | {
    "multi_head": Variant({"num_key_value_heads": 6}),
    "grouped_f16": Variant(weights="F16"),
    "one_kv_head_tied_bf16": Variant({"num_key_value_heads": 1, "tie_word_embeddings": True}, weights="BF16"),
    "biases": Variant({"attention_bias": True, "mlp_bias": True}, weights="BF16", without_feature={}),
    "wide_heads": Variant({"head_dim": 40}),
    "odd_sizes": Variant({"hidden_size": 78, "head_dim": 10, "intermediate_size": 101}, weights="F16"),
    "sharded": Variant(sharded=True),
    "llama3_rope": Variant(LLAMA3_ROPE, without_feature=PLAIN_ROPE),
    "llama3_rope_old_spelling": Variant(LLAMA3_ROPE, old_rope_spelling=True),
    "linear_rope": Variant(LINEAR_ROPE, without_feature=PLAIN_ROPE),
    "linear_rope_old_spelling": Variant(LINEAR_ROPE, old_rope_spelling=True),
    "mistral_window": Variant(
        {"model_type": "mistral", "sliding_window": 21}, without_feature={"model_type": "mistral", "sliding_window": 22}
    ),
}

TINY = {
    "model_type": "llama",
    "vocab_size": 257,
    "pad_token_id": None,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "hidden_size": 96,
    "intermediate_size": 160,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-2,  # Large enough to show if it is misread.
}
TOKENS = np.random.default_rng(3).integers(0, TINY["vocab_size"], 150).tolist()


def new_model(settings):
    config = transformers.AutoConfig.for_model(**copy.deepcopy(TINY | settings))
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval()


def random_model(variant):
    """Unlike transformers' own initialisation, this leaves no bias at 0, no norm at 1 and no attention near uniform."""
    model = new_model(variant.settings)
    generator = torch.Generator().manual_seed(4)
    gain = not model.config.model_type.startswith("gemma")  # Gemma adds the 1 itself.
    for name, parameter in model.named_parameters():
        noise = torch.randn(parameter.shape, generator=generator)
        values = noise / parameter.shape[1] ** 0.5 if parameter.ndim == 2 else 0.3 * noise + (gain and "norm" in name)
        parameter.data = values.to(DTYPES[variant.weights]).float()
    return model


def save_folder(model, variant, folder):
    stored = copy.deepcopy(model).to(DTYPES[variant.weights])
    stored.save_pretrained(folder, max_shard_size="200KB" if variant.sharded else "1GB")
    assert (folder / "model.safetensors.index.json").exists() == variant.sharded
    if variant.old_rope_spelling:
        config = json.loads((folder / "config.json").read_text())
        config["rope_scaling"] = config.pop("rope_parameters")
        config["rope_theta"] = config["rope_scaling"].pop("rope_theta")
        (folder / "config.json").write_text(json.dumps(config))

    pieces = [*sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), "ab"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({piece: i for i, piece in enumerate(pieces)}, [("a", "b")]))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Gives a variant's expectation, and its path in each container."""

    @functools.cache
    def build(name):
        variant, folder = VARIANTS[name], tmp_path_factory.mktemp(name)
        model = random_model(variant)
        save_folder(model, variant, folder)
        tensors_per_part = 8 if variant.sharded else 0
        parts = export_gguf(model, folder / "tokenizer.json", folder / "tiny.gguf", variant.weights, tensors_per_part)
        assert (len(parts) > 1) == variant.sharded
        return Expectation(model, TOKENS), {"safetensors": folder, "gguf": parts[-1]}

    return build


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "container"),
    [(name, "safetensors") for name in VARIANTS] + [(name, "gguf") for name in VARIANTS if VARIANTS[name].in_gguf],
)
def test_tiny_model(library, tiny, name, container, device):
    expectation, paths = tiny(name)
    expectation.check(library, paths[container], device)


@pytest.mark.parametrize("name", [name for name, variant in FAMILY_VARIANTS.items() if variant.weights == "F32"])
def test_a_family_on_a_gpu(logits, tiny, name, each_gpu):
    """With F32 weights, which no GPU multiplies in halves."""
    (expectation, paths), (device, env) = tiny(name), each_gpu
    assert expectation.units_from(logits(paths["safetensors"], TOKENS, env, ONE_BY_ONE, device)) <= UNITS


def test_gemma3_beside_a_vision_tower(library, tiny, tmp_path):
    text = random_model(VARIANTS["gemma3"])
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.Gemma3Config(text_config=text.config.to_dict(), vision_config=vision)
    whole = transformers.Gemma3ForConditionalGeneration(config)
    whole.model.language_model.load_state_dict(text.model.state_dict())
    save_folder(whole, VARIANTS["gemma3"], tmp_path)
    tiny("gemma3")[0].check(library, tmp_path, "reference")


@pytest.mark.parametrize("name", [name for name, variant in VARIANTS.items() if variant.without_feature is not None])
def test_a_missing_feature_would_show(tiny, name):
    lacking = new_model(VARIANTS[name].without_feature)
    lacking.load_state_dict(random_model(VARIANTS[name]).state_dict(), strict=False)
    expectation, _ = tiny(name)
    assert expectation.units_from(expectation.as_generated(lacking)) > 10 * UNITS


@pytest.mark.parametrize("quantize", ["q8_0", "q4_0"])
def test_quantising_at_load(library, tiny, quantize):
    """On the reference device alone, since the others round activations to 8 bits for quantised weights."""
    model = random_model(VARIANTS["grouped_f16"])
    for name, parameter in model.named_parameters():
        if parameter.ndim == 2:
            kind = gguf.GGMLQuantizationType[quantize.upper() if ".layers." in name else "Q8_0"]
            blocks = gguf.quants.quantize(parameter.detach().numpy(), kind)
            parameter.data = torch.from_numpy(gguf.quants.dequantize(blocks, kind))
    _, paths = tiny("grouped_f16")
    Expectation(model, TOKENS).check(library, paths["safetensors"], "reference", quantize)
