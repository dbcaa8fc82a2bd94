#include "checkpoint/gguf_config.h"

#include <algorithm>
#include <cmath>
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

RopeConfig read_gguf_rope(const GgufParts& parts, const Family& family, uint32_t head_size) {
  const Gguf& gguf = parts.first;
  const std::string prefix = formatted("{}.rope.", family.name);
  const Settings settings = keys_of(gguf, prefix);
  // Phi-3's files name no type of scaling, and only have the factors.
  const bool is_long = parts.files.home_of("rope_factors_long.weight") != nullptr;
  const std::string_view scaling = gguf.string(prefix + "scaling.type").value_or("linear");
  if (scaling != "linear" && scaling != "none" && (scaling != "longrope" || !is_long)) {
    refuse(SF_ERROR_UNSUPPORTED, gguf.path(), "rope scaling {} is not supported", in_quotes(scaling));
  }

  RopeConfig rope{.theta = settings.positive("freq_base", 10000),
                  .dimensions = settings.count("dimension_count", kMaxHeadSize, head_size),
                  .interleaved = family.gguf_interleaves};
  const std::string_view factor = settings.find("scaling.factor") ? "scaling.factor" : "scale_linear";
  if (scaling == "linear" && settings.find(factor).value_or(0) != 0) rope.linear_factor = settings.positive(factor);
  if (is_long) {
    rope.short_context = settings.count("scaling.original_context_length", kMaxContext);
    rope.magnitude = settings.positive("scaling.attn_factor", 1);
  } else {
    settings.require("scaling.attn_factor", 1, "scaled rope magnitude");
  }
  return rope;
}

// Its first files lack the keys for its window and its caps.
bool is_gemma2(const Family& family) { return family.name == "gemma2"; }

void read_gguf_windows(const Settings& settings, const Family& family, DecoderConfig& config) {
  const double window = settings.find("attention.sliding_window").value_or(is_gemma2(family) ? 4096 : 0);
  if (window == 0 || family.windows == Windows::kOnRequest) return;
  config.sliding_window = settings.count("attention.sliding_window", kMaxContext, 4096);
  if (family.windows != Windows::kPeriodic) {
    settings.require("attention.sliding_window_pattern", 0, "a sliding window in only some layers");
    return;
  }
  config.global_layers = last_of_every(
      settings.count("attention.sliding_window_pattern", kMaxLayers, family.window_period), config.layers);
  if (family.has_local_rope) {
    config.local_rope = {.theta = settings.positive("rope.freq_base_swa", 10000), .dimensions = config.rope.dimensions};
  }
}

void read_gguf_gemma(const Settings& settings, const Family& family, DecoderConfig& config) {
  config.embedding_scale = std::sqrt(static_cast<float>(config.width));
  if (family.caps_attention) config.attention_cap = settings.positive_or_none("attn_logit_softcapping", 50);
  config.logit_cap = settings.positive_or_none("final_logit_softcapping", is_gemma2(family) ? 30 : 0);
  if (config.layers == family.layers_scaled_by_width) {
    config.attention_scale = std::sqrt(static_cast<float>(config.heads) / static_cast<float>(config.width));
  }
}

}  // namespace

const Family& read_gguf_family(const Gguf& gguf) {
  if (const std::string_view type = gguf.string("general.type").value_or("model"); type != "model") {
    refuse(SF_ERROR_UNSUPPORTED, gguf.path(), "this GGUF file is of type {}, and not a whole model", in_quotes(type));
  }
  const std::optional<std::string_view> architecture = gguf.string("general.architecture");
  if (!architecture) refuse(SF_ERROR_CORRUPT, gguf.path(), "general.architecture is missing");
  return family_named(*architecture, gguf.path());
}

std::string read_gguf_name(const Gguf& gguf) {
  const std::string_view stated = gguf.string("general.name").value_or("");
  if (!stated.empty()) return std::string(stated);
  const std::string file_name = to_utf8(gguf.path().filename());
  return std::string(split_stem(file_name).value_or(to_utf8(gguf.path().stem())));
}

DecoderConfig read_gguf_config(const GgufParts& parts) {
  const Gguf& gguf = parts.first;
  const Family& family = read_gguf_family(gguf);
  if (const std::string causal = formatted("{}.attention.causal", family.name); !gguf.flag(causal).value_or(true)) {
    refuse(SF_ERROR_UNSUPPORTED, gguf.path(), "bidirectional attention is not supported ({} is off)", causal);
  }
  const Settings settings = keys_of(gguf, formatted("{}.", family.name));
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
  config.norm_epsilon = settings.positive("attention.layer_norm_rms_epsilon");
  config.tied_output = parts.files.home_of("output.weight") == nullptr;
  config.rope = read_gguf_rope(parts, family, config.head_size);
  read_gguf_windows(settings, family, config);
  if (family.is_gemma) read_gguf_gemma(settings, family, config);
  check_config(config, gguf.path());
  return config;
}

SamplingDefaults read_gguf_sampling(const Gguf& gguf) {
  return read_sampling(keys_of(gguf, "general.sampling."), "temp", "penalty_repeat");
}

}  // namespace surefoot
