"""Folders from onnxruntime-genai's own builder, against ONNX Runtime's logits and GenAI's greedy text.

ONNX Runtime runs every export on the CPU, whatever it was made for, with its rounding of activations to bytes turned
off. The tolerances are those of gpu_logits.py: rounding to halves for the reference, which is also all that an fp16
export costs ONNX Runtime, and rounding to bytes for the kernels.
"""

import functools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import onnxruntime_genai as genai
import pytest
import tiny_onnx
import tokenizers
import torch
import transformers
from gpu_logits import BYTE_ERROR, FLOAT_ERROR, assert_close
from onnxruntime_genai.models import builder

pytestmark = pytest.mark.xdist_group("genai")

SHORT_CONTEXT = 64
TINY = {
    "vocab_size": 257,
    "hidden_size": 96,
    "intermediate_size": 160,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-2,  # Large enough to show if it is misread.
    "tie_word_embeddings": False,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": 1,
}


def long_rope(pairs, **more):
    factors = {
        "short_factor": np.linspace(1.05, 2, pairs).tolist(),
        "long_factor": np.linspace(1.1, 40, pairs).tolist(),
    }
    return {
        "model_type": "phi3",
        "hidden_size": 128,
        "original_max_position_embeddings": SHORT_CONTEXT,
        "rope_parameters": {"rope_type": "longrope", "type": "longrope", "rope_theta": 10000.0} | factors | more,
    }


GEMMA = {"sliding_window": 21, "layer_types": ["sliding_attention", "full_attention"], "query_pre_attn_scalar": 20}
MODELS = {
    "llama": {"model_type": "llama"},
    "tied": {"model_type": "llama", "tie_word_embeddings": True},
    "mistral": {"model_type": "mistral", "sliding_window": 21},
    "phi3": long_rope(16) | {"num_key_value_heads": 4},
    "phi4": long_rope(8, partial_rotary_factor=0.5) | {"partial_rotary_factor": 0.5, "tie_word_embeddings": True},
    "qwen2": {"model_type": "qwen2"},
    "qwen3": {"model_type": "qwen3"},
    "gemma2": {"model_type": "gemma2", "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0} | GEMMA,
    "gemma3": {"model_type": "gemma3_text", "rope_local_base_freq": 100.0} | GEMMA,
}
FAMILIES = [name for name in MODELS if name != "tied"]
TOKENS = np.random.default_rng(3).integers(0, TINY["vocab_size"], 70).tolist()


def save_random_model(name, folder):
    config = transformers.AutoConfig.for_model(**TINY | MODELS[name])
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    generator = torch.Generator().manual_seed(4)
    for key, parameter in model.named_parameters():
        noise = torch.randn(parameter.shape, generator=generator)
        is_gain = "norm" in key and not name.startswith("gemma")
        parameter.data = noise / parameter.shape[1] ** 0.5 if parameter.ndim == 2 else 0.3 * noise + is_gain
    model.save_pretrained(folder)
    pieces = [*sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), "ab"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({piece: i for i, piece in enumerate(pieces)}, [("a", "b")]))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return folder


def build(source, folder, provider, precision, options):
    arguments = (None, str(source), str(folder), precision, provider, str(folder / "cache"))
    parsed = builder.parse_extra_options(*arguments, ["hf_token=false", *options])
    config = parsed["hf_details"]["hf_config"]
    if config.model_type == "gemma3_text":  # The builder knows its two ropes only as transformers 4 spelled them.
        config.rope_local_base_freq = config.rope_parameters["sliding_attention"]["rope_theta"]
        config.rope_parameters = config.rope_parameters["full_attention"]
    builder.create_model(*arguments, **parsed)
    return folder


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    source = functools.cache(lambda name: save_random_model(name, tmp_path_factory.mktemp(name)))

    @functools.cache
    def exported(name, provider, precision="int4", *options):
        return build(source(name), tmp_path_factory.mktemp(f"{name}-{provider}"), provider, precision, options)

    return exported


def runtime_logits(folder, tokens):
    model = onnx.load(folder / "model.onnx")
    for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
        if attribute.name in ("accuracy_level", "sliding_window_cache"):
            attribute.i = 0
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    sizes = json.loads((folder / "genai_config.json").read_text())["model"]["decoder"]
    given = {"input_ids": tokens, "attention_mask": [1] * len(tokens), "position_ids": range(len(tokens))}
    feeds = {
        each.name: np.array([given[each.name]], np.int64)
        if each.name in given
        else np.zeros((1, sizes["num_key_value_heads"], 0, sizes["head_size"]), "f2" if "16" in each.type else "f4")
        for each in session.get_inputs()
    }
    return session.run(["logits"], feeds)[0][0].astype(float)


def check(library, folder, tokens=TOKENS, expected=None):
    expected = runtime_logits(folder, tokens) if expected is None else expected
    for device, quantize, error in [("reference", "none", FLOAT_ERROR), ("cpu:baseline", None, BYTE_ERROR)]:
        ours = library.logits(folder, device, tokens, 0, quantize)
        assert_close(ours[-len(expected) :], expected, error)  # A pruned head gives ONNX Runtime the last row alone.


@pytest.mark.parametrize("provider", ["cpu", "cuda", "dml"])
@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_from_each_provider(library, export, name, provider):
    folder = export(name, provider)
    # Only CUDA has the GroupQueryAttention that norms heads. The export without it has the same weights.
    is_fused = provider == "cuda" and name in ("qwen3", "gemma3")
    twin = export(name, provider, "int4", "fuse_qk_norm_gqa=false") if is_fused else folder
    for length in (SHORT_CONTEXT, SHORT_CONTEXT + 1) if name.startswith("phi") else (len(TOKENS),):
        check(library, folder, TOKENS[:length], runtime_logits(twin, TOKENS[:length]))


@pytest.mark.parametrize("device", ["vulkan:0", "cuda:0"])
@pytest.mark.parametrize(("name", "provider"), [("phi3", "cpu"), ("phi4", "dml"), ("gemma3", "dml"), ("qwen2", "cuda")])
def test_on_a_gpu(request, logits, export, name, provider, device):
    env = request.getfixturevalue("vulkan") if device == "vulkan:0" else request.getfixturevalue("cuda")()
    folder = export(name, provider)
    assert_close(logits(folder, TOKENS, env, one_by_one=3, device=device), runtime_logits(folder, TOKENS), BYTE_ERROR)


def declare_interface(path):
    """Adds the opsets and types, which ONNX Runtime needs and the importer does not."""
    model = onnx.load(path, load_external_data=False)
    model.opset_import.extend([onnx.helper.make_opsetid("", 14), onnx.helper.make_opsetid("com.microsoft", 1)])
    declared, types = onnx.helper.make_tensor_value_info, onnx.TensorProto
    inputs = [declared(name, types.INT64, None) for name in ("input_ids", "attention_mask", "position_ids")]
    pasts = [name for node in model.graph.node for name in node.input if name.startswith("past_key_values")]
    model.graph.input.extend(inputs + [declared(name, types.FLOAT16, None) for name in pasts])
    model.graph.output[0].CopyFrom(declared("logits", types.FLOAT16, None))
    path.write_bytes(model.SerializeToString())


@pytest.mark.parametrize("kv_heads", [8, 2])
@pytest.mark.parametrize("device", ["cpu", "vulkan:0", "cuda:0"])
def test_the_published_directml_form(request, library, logits, tmp_path, kv_heads, device):
    """The builder does not write it, so tiny_onnx.py does. ONNX Runtime says what that graph means."""
    weights = tiny_onnx.varied_weights(384, heads=8, kv_heads=kv_heads)
    folder = tiny_onnx.Export(weights, tiny_onnx.PUBLISHED_DML).write(tmp_path / "model")
    declare_interface(folder / "model.onnx")
    if device == "cpu":
        check(library, folder)
        return
    env = request.getfixturevalue("vulkan") if device == "vulkan:0" else request.getfixturevalue("cuda")()
    assert_close(logits(folder, TOKENS, env, one_by_one=3, device=device), runtime_logits(folder, TOKENS), BYTE_ERROR)


# The model, provider, precision and options, and a node or a format that the export must then have.
OPTIONS = [
    ("llama cpu fp32", "MatMul"),
    ("llama cuda fp16", "MatMul"),
    ("llama dml fp16", "RotaryEmbedding"),
    ("llama cpu fp16", "MultiHeadAttention"),
    ("phi3 cpu fp16", "MultiHeadAttention"),
    ("llama cpu int4 block_size=16", "Q4G16"),
    ("llama cpu int4 block_size=64 is_symmetric=false", "Q4G64Z"),
    ("llama dml int4 block_size=128 is_symmetric=false", "Q4G128Z"),
    ("llama cuda int4 block_size=256", "Q4G256"),
    ("llama cpu int8", "Q8G32"),
    ("llama cpu int8 is_symmetric=false", "Q8G32Z"),
    ("llama cpu int4 algo_config=rtn", "Q4G32"),
    ("llama cpu int4 algo_config=k_quant_mixed block_size=16", "Q8G16Z"),
    ("llama cpu int4 fuse_qkv=false fuse_mlp_gate_up=true", "Split"),
    ("llama cpu int4 prune_lm_head=true", "Unsqueeze"),
    ("llama cpu int4 op_types_to_quantize=MatMul/Gather", "GatherBlockQuantized"),
    ("llama cpu int4 op_types_to_quantize=MatMul/Gather is_symmetric=false", "GatherBlockQuantized"),
    ("tied cpu fp32 shared_embeddings=true", "Transpose"),
    ("tied cpu int4 shared_embeddings=true op_types_to_quantize=MatMul/Gather", "GatherBlockQuantized"),
    ("tied cpu int4 shared_embeddings=true op_types_to_quantize=MatMul/Gather block_size=64", "Slice"),
    ("tied cpu int4 shared_embeddings=true op_types_to_quantize=MatMul/Gather algo_config=rtn_last", "Q8G32"),
]


@pytest.mark.parametrize(("words", "part"), OPTIONS)
def test_the_builders_options(library, surefoot, export, words, part):
    folder = export(*words.split())
    report = surefoot.json("inspect", folder)
    assert part in {node.op_type for node in onnx.load(folder / "model.onnx").graph.node} | set(report["formats"])
    assert report["reason"] is None
    assert report["config"]["tied_output"] == words.startswith("tied")
    check(library, folder)


@pytest.mark.parametrize(
    ("words", "op"),
    [("llama cpu int4 use_qdq=true", "DequantizeLinear"), ("llama cuda fp32", "com.microsoft.Attention")],
)
def test_what_else_the_builder_writes_is_refused_by_name(surefoot, export, words, op):
    assert f'of type "{op}"' in surefoot.fails("chat", export(*words.split()))


@pytest.fixture(scope="module")
def smollm2_export(smollm2, tmp_path_factory):
    return functools.cache(
        lambda provider: build(smollm2, tmp_path_factory.mktemp(provider), provider, "int4", ["accuracy_level=1"])
    )


def greedy_tokens(folder, prompt, count):
    config = genai.Config(str(folder))
    config.clear_providers()
    model = genai.Model(config)
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(max_length=len(prompt) + count, do_sample=False)
    generator = genai.Generator(model, parameters)
    generator.append_tokens(prompt)
    while not generator.is_done():
        generator.generate_next_token()
    return generator.get_sequence(0).tolist()[len(prompt) :]


@pytest.mark.parametrize("provider", ["cpu", "cuda", "dml"])
def test_smollm2_says_what_genai_says(library, surefoot, smollm2_export, provider):
    folder = smollm2_export(provider)
    reply = surefoot.json(
        "generate",
        folder,
        "-p",
        "What is the capital of France, and what is it known for?",
        "-n",
        24,
        "--device",
        "cpu",
    )
    prompt = reply["prompt_tokens"]
    said = greedy_tokens(folder, prompt, 24)
    assert len(said) == 24
    tokens = prompt + said[:-1]
    expected = runtime_logits(folder, tokens)
    exact = library.logits(folder, "reference", tokens, 0, quantize="none")
    # In fp16 GenAI may break a tie the other way, where two logits are closer than its own rounding.
    choices = exact[len(prompt) - 1 :]
    shortfalls = choices.max(-1) - choices[np.arange(len(said)), said]
    assert shortfalls.max() <= (0 if provider == "cpu" else FLOAT_ERROR * expected.std())
    depth = np.sqrt((30 * 7 + 1) / 15)  # It has that many more multiplies than a model of two layers.
    assert_close(exact, expected, depth * FLOAT_ERROR)
    assert_close(library.logits(folder, reply["device"], tokens, 3), expected, depth * BYTE_ERROR)


def test_the_benchmark_runs_both_sides(build_dir, export):
    script = Path(__file__).parents[2] / "benchmarks/compare_genai.py"
    options = ["-p", "16", "-n", "4", "--rounds", "1", "--surefoot", build_dir / "bin/surefoot"]
    table = subprocess.check_output(
        [sys.executable, script, export("llama", "cpu"), sys.executable, *options], text=True
    )
    assert "| onnxruntime-genai |" in table and table.count("x (") == 3
