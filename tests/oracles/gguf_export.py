"""Writes a transformers model as GGUF with the `gguf` package, so that no code of Surefoot's has a part in the file."""

import json

import gguf
import numpy as np


def interleave(rows, heads):
    """Reorders each head's rows from transformers' pairs (i, i + size/2) to GGUF's (2i, 2i + 1)."""
    size = len(rows) // heads
    within_head = np.stack([np.arange(size // 2), np.arange(size // 2, size)], axis=1).ravel()
    return rows[(np.arange(heads)[:, None] * size + within_head).ravel()]


def add_settings(writer, model):
    config = model.config
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    head_size = getattr(config, "head_dim", config.hidden_size // config.num_attention_heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if getattr(config, "sliding_window", None):
        writer.add_sliding_window(config.sliding_window)
    if getattr(config, "attn_logit_softcapping", None):
        writer.add_attn_logit_softcapping(config.attn_logit_softcapping)
        writer.add_final_logit_softcapping(config.final_logit_softcapping)

    rope = config.rope_parameters.get("full_attention", config.rope_parameters)
    writer.add_rope_dimension_count(int(head_size * rope.get("partial_rotary_factor", 1)))
    writer.add_rope_freq_base(rope["rope_theta"])
    if local := config.rope_parameters.get("sliding_attention"):
        writer.add_rope_freq_base_swa(local["rope_theta"])
    if rope["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope["factor"])
    elif rope["rope_type"] == "llama3":
        plain = rope["rope_theta"] ** -(np.arange(0, head_size, 2) / head_size)
        writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq.numpy()).astype(np.float32))
    elif rope["rope_type"] == "longrope":
        writer.add_rope_scaling_orig_ctx_len(rope["original_max_position_embeddings"])
        writer.add_rope_scaling_attn_factors(model.model.rotary_emb.attention_scaling)
        for length in ("short", "long"):
            writer.add_tensor(f"rope_factors_{length}.weight", np.array(rope[f"{length}_factor"], np.float32))


def add_vocabulary(writer, config, tokenizer_file):
    """A byte-level BPE vocabulary that splits text as SmolLM2's does."""
    tokenizer = json.loads(tokenizer_file.read_text(encoding="utf-8"))
    ids = tokenizer["model"]["vocab"]
    pieces = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(pieces)
    writer.add_token_types([gguf.TokenType.CONTROL if piece in special else gguf.TokenType.NORMAL for piece in pieces])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)


def export_gguf(model, tokenizer_file, path, matrix_format, tensors_per_part=0):
    """Returns the files written: `path`, or its parts."""
    config = model.config
    family = {"mistral": "llama", "gemma3_text": "gemma3"}.get(config.model_type, config.model_type)
    writer = gguf.GGUFWriter(path, family, split_max_tensors=tensors_per_part)
    add_settings(writer, model)
    add_vocabulary(writer, config, tokenizer_file)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], config.num_hidden_layers)
    for name, parameter in model.named_parameters():  # This lists a tied matrix once.
        weights = parameter.detach().numpy()
        if family.startswith("gemma") and "norm" in name:
            weights = weights + 1
        elif family == "llama" and ".q_proj." in name:
            weights = interleave(weights, config.num_attention_heads)
        elif family == "llama" and ".k_proj." in name:
            weights = interleave(weights, config.num_key_value_heads)
        kind = gguf.GGMLQuantizationType[matrix_format if weights.ndim == 2 else "F32"]
        stored_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(stored_name, gguf.quants.quantize(weights, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)
