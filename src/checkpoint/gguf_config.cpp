#include "checkpoint/gguf_config.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <variant>

#include "checkpoint/bad_file.h"
#include "checkpoint/settings.h"

namespace surefoot {
namespace {

Settings keys_of(const Gguf& gguf, std::string prefix) {
  return {gguf.path(), std::move(prefix), [&gguf](const std::string& key) {
            const auto found = gguf.metadata().find(key);
            if (found != gguf.metadata().end() && std::holds_alternative<GgufArray>(found->second)) {
              refuse(SF_ERROR_UNSUPPORTED, gguf.path(), "a value of {} for each layer is not supported", key);
            }
            return gguf.number(key);
          }};
}

void check_architecture(const Gguf& gguf) {
  if (const std::string_view type = gguf.string("general.type").value_or("model"); type != "model") {
    refuse(SF_ERROR_UNSUPPORTED, gguf.path(), "this GGUF file is of type {}, and not a whole model", in_quotes(type));
  }
  const std::optional<std::string_view> architecture = gguf.string("general.architecture");
  if (!architecture) refuse(SF_ERROR_CORRUPT, gguf.path(), "general.architecture is missing");
  if (*architecture != "llama") {
    refuse(SF_ERROR_UNSUPPORTED, gguf.path(),
           "architecture {} is not supported; Surefoot runs \"llama\" (Llama 2 and 3, Mistral, SmolLM2)",
           in_quotes(*architecture));
  }
  if (!gguf.flag("llama.attention.causal").value_or(true)) {
    refuse(SF_ERROR_UNSUPPORTED, gguf.path(),
           "bidirectional attention is not supported (llama.attention.causal is off)");
  }
}

// Older files do not state the vocabulary's size, so the embedding does.
uint64_t embedding_rows(const GgufParts& parts) {
  constexpr std::string_view kName = "token_embd.weight";
  const StoredFile* home = parts.files.home_of(kName);
  if (home == nullptr) {
    refuse(SF_ERROR_CORRUPT, parts.first.path(), "tensor {} is missing; is this a vocabulary without weights?", kName);
  }
  const StoredTensor& embedding = *std::ranges::find(home->tensors, kName, &StoredTensor::name);
  if (embedding.shape.size() != 2) refuse(SF_ERROR_CORRUPT, home->path, "tensor {} is not a matrix", kName);
  return embedding.shape[0];
}

RopeConfig read_rope(const Gguf& gguf, uint32_t head_size) {
  const Settings settings = keys_of(gguf, "llama.rope.");
  const std::string_view scaling = gguf.string("llama.rope.scaling.type").value_or("linear");
  if (scaling != "linear" && scaling != "none") {
    refuse(SF_ERROR_UNSUPPORTED, gguf.path(), "rope scaling {} is not supported", in_quotes(scaling));
  }
  settings.require("scaling.attn_factor", 1, "scaled rope magnitude");

  RopeConfig rope{.theta = settings.positive("freq_base", 10000),
                  .dimensions = settings.count("dimension_count", kMaxHeadSize, head_size),
                  .interleaved = true};
  const std::string_view factor = settings.find("scaling.factor") ? "scaling.factor" : "scale_linear";
  if (scaling == "linear" && settings.find(factor).value_or(0) != 0) rope.linear_factor = settings.positive(factor);
  return rope;
}

}  // namespace

std::string read_gguf_name(const Gguf& gguf) {
  const std::string_view stated = gguf.string("general.name").value_or("");
  if (!stated.empty()) return std::string(stated);
  const std::string file_name = to_utf8(gguf.path().filename());
  return std::string(split_stem(file_name).value_or(to_utf8(gguf.path().stem())));
}

DecoderConfig read_gguf_config(const GgufParts& parts) {
  const Gguf& gguf = parts.first;
  check_architecture(gguf);
  const Settings settings = keys_of(gguf, "llama.");
  settings.require("expert_count", 0, "mixture-of-experts");

  DecoderConfig config;
  config.vocabulary = settings.count("vocab_size", kMaxEmbeddingRows, embedding_rows(parts));
  config.layers = settings.count("block_count", kMaxLayers);
  config.width = settings.count("embedding_length", kMaxWidth);
  config.feed_forward = settings.count("feed_forward_length", kMaxWidth);
  config.heads = settings.count("attention.head_count", kMaxHeads);
  config.kv_heads = settings.count("attention.head_count_kv", kMaxHeads, config.heads);
  config.head_size = settings.count("attention.key_length", kMaxHeadSize, config.width / config.heads);
  settings.require("attention.value_length", config.head_size, "a value size other than the key size");
  config.context = settings.count("context_length", kMaxContext);
  if (settings.find("attention.sliding_window").value_or(0) != 0) {
    config.sliding_window = settings.count("attention.sliding_window", kMaxContext);
    settings.require("attention.sliding_window_pattern", 0, "a sliding window in only some layers");
  }
  config.norm_epsilon = settings.positive("attention.layer_norm_rms_epsilon");
  config.tied_output = parts.files.home_of("output.weight") == nullptr;
  config.rope = read_rope(gguf, config.head_size);
  check_config(config, gguf.path());
  return config;
}

SamplingDefaults read_gguf_sampling(const Gguf& gguf) {
  return read_sampling(keys_of(gguf, "general.sampling."), "temp", "penalty_repeat");
}

}  // namespace surefoot
