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
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if getattr(config, "sliding_window", None):
        writer.add_sliding_window(config.sliding_window)

    rope = config.rope_parameters
    writer.add_rope_dimension_count(config.head_dim)
    writer.add_rope_freq_base(rope["rope_theta"])
    if rope["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope["factor"])
    elif rope["rope_type"] == "llama3":
        plain = rope["rope_theta"] ** -(np.arange(0, config.head_dim, 2) / config.head_dim)
        writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq.numpy()).astype(np.float32))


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
    writer = gguf.GGUFWriter(path, "llama", split_max_tensors=tensors_per_part)
    add_settings(writer, model)
    add_vocabulary(writer, config, tokenizer_file)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():  # This lists a tied matrix once.
        weights = parameter.detach().numpy()
        if ".q_proj." in name:
            weights = interleave(weights, config.num_attention_heads)
        elif ".k_proj." in name:
            weights = interleave(weights, config.num_key_value_heads)
        kind = gguf.GGMLQuantizationType[matrix_format if weights.ndim == 2 else "F32"]
        stored_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(stored_name, gguf.quants.quantize(weights, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)
