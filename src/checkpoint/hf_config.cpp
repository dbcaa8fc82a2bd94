#include "checkpoint/hf_config.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "base/file_system.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/json_file.h"
#include "checkpoint/settings.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// Null where the key is absent or null, which mean the same to transformers nearly everywhere.
const json* setting_of(const json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::optional<std::string> find_string(const json& object, std::string_view key, const fs::path& file) {
  const json* value = setting_of(object, key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) refuse(SF_ERROR_CORRUPT, file, "{} must be a string", key);
  return value->get<std::string>();
}

void check_features(const json& object, const fs::path& file) {
  if (const std::string activation = find_string(object, "hidden_act", file).value_or("silu");
      activation != "silu" && activation != "swish") {
    refuse(SF_ERROR_UNSUPPORTED, file, "hidden_act {} is not supported, only \"silu\"", in_quotes(activation));
  }
  refuse_hf_quantization(object, file);
  if (const json* types = setting_of(object, "layer_types"); types != nullptr && types->is_array()) {
    const json uniform = setting_of(object, "sliding_window") != nullptr ? "sliding_attention" : "full_attention";
    if (!std::all_of(types->begin(), types->end(), [&](const json& type) { return type == uniform; })) {
      refuse(SF_ERROR_UNSUPPORTED, file, "a sliding window in only some layers is not supported (layer_types)");
    }
  }
}

// Up to transformers 4, theta is at the top level and the rest is in "rope_scaling". Since 5, all is in
// "rope_parameters".
RopeConfig read_rope(const json& object, const DecoderConfig& config, const fs::path& file) {
  const Settings outer = settings_of(object, file);
  RopeConfig rope{.theta = outer.positive("rope_theta", 10000), .dimensions = config.head_size};
  outer.require("partial_rotary_factor", 1, "partial rope");
  const std::string_view key = setting_of(object, "rope_scaling") != nullptr ? "rope_scaling" : "rope_parameters";
  const json* parameters = setting_of(object, key);
  if (parameters == nullptr) return rope;
  if (!parameters->is_object()) refuse(SF_ERROR_CORRUPT, file, "{} must be an object", key);

  const Settings inner = settings_of(*parameters, file);
  inner.require("partial_rotary_factor", 1, "partial rope");
  rope.theta = inner.positive("rope_theta", rope.theta);
  const std::string type =
      find_string(*parameters, parameters->contains("rope_type") ? "rope_type" : "type", file).value_or("default");
  if (type == "linear") {
    rope.linear_factor = inner.positive("factor");
  } else if (type == "llama3") {
    rope.llama3 = {.factor = inner.positive("factor"),
                   .low_frequency_factor = inner.positive("low_freq_factor"),
                   .high_frequency_factor = inner.positive("high_freq_factor"),
                   .original_context = inner.count("original_max_position_embeddings", kMaxContext, config.context)};
    if (rope.llama3->high_frequency_factor < rope.llama3->low_frequency_factor) {
      refuse(SF_ERROR_CORRUPT, file, "high_freq_factor is below low_freq_factor");
    }
  } else if (type != "default") {
    refuse(SF_ERROR_UNSUPPORTED, file, "rope scaling {} is not supported", in_quotes(type));
  } else if (inner.find("factor") && !parameters->contains("rope_type") && !parameters->contains("type")) {
    refuse(SF_ERROR_CORRUPT, file, "{} has a factor but no rope_type", key);
  }
  return rope;
}

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr std::array<Renaming, 3> kOuterModules = {
    {{"model.embed_tokens", "token_embd"}, {"model.norm", "output_norm"}, {"lm_head", "output"}}};

constexpr std::array<Renaming, 9> kLayerModules = {{{".input_layernorm", ".attn_norm"},
                                                    {".self_attn.q_proj", ".attn_q"},
                                                    {".self_attn.k_proj", ".attn_k"},
                                                    {".self_attn.v_proj", ".attn_v"},
                                                    {".self_attn.o_proj", ".attn_output"},
                                                    {".post_attention_layernorm", ".ffn_norm"},
                                                    {".mlp.gate_proj", ".ffn_gate"},
                                                    {".mlp.up_proj", ".ffn_up"},
                                                    {".mlp.down_proj", ".ffn_down"}}};

}  // namespace

Settings settings_of(const json& object, const fs::path& file) {
  return {file, "", [&object, file](const std::string& key) -> std::optional<double> {
            const json* value = setting_of(object, key);
            if (value == nullptr) return std::nullopt;
            if (!value->is_number()) refuse(SF_ERROR_CORRUPT, file, "{} must be a number", key);
            return value->get<double>();
          }};
}

void refuse_hf_quantization(const json& object, const fs::path& file) {
  for (const std::string_view key : {"quantization_config", "quantization"}) {  // The second is MLX's.
    if (const json* quantization = setting_of(object, key)) {
      refuse(SF_ERROR_UNSUPPORTED, file,
             "weights quantised by {} ({}) are not supported; use the model's GGUF file or its float weights",
             in_quotes(find_string(*quantization, "quant_method", file).value_or("another tool")), key);
    }
  }
}

std::string read_hf_name(const fs::path& folder) {
  const fs::path normal = (folder / "").lexically_normal().parent_path();
  constexpr std::string_view kCached = "models--";
  std::string repository = to_utf8(normal.parent_path().parent_path().filename());
  if (normal.parent_path().filename() != "snapshots" || !repository.starts_with(kCached)) {
    return to_utf8(normal.filename());
  }
  repository.erase(0, kCached.size());
  if (const size_t dashes = repository.find("--"); dashes != std::string::npos) repository.replace(dashes, 2, "/");
  return repository;
}

DecoderConfig parse_hf_config(const json& object, const fs::path& file) {
  const std::optional<std::string> type = find_string(object, "model_type", file);
  if (!type) refuse(SF_ERROR_CORRUPT, file, "model_type is missing");
  const bool mistral = *type == "mistral";
  if (*type != "llama" && !mistral) {
    refuse(
        SF_ERROR_UNSUPPORTED, file,
        R"(architecture {} is not supported; Surefoot runs "llama" (Llama 2 and 3, SmolLM2), "mistral" and "whisper")",
        in_quotes(*type));
  }
  check_features(object, file);

  // The fallbacks are those of LlamaConfig and MistralConfig.
  const Settings settings = settings_of(object, file);
  DecoderConfig config;
  config.layers = settings.count("num_hidden_layers", kMaxLayers);
  config.width = settings.count("hidden_size", kMaxWidth);
  config.feed_forward = settings.count("intermediate_size", kMaxWidth);
  config.heads = settings.count("num_attention_heads", kMaxHeads);
  config.kv_heads = settings.count("num_key_value_heads", kMaxHeads,
                                   mistral && !object.contains("num_key_value_heads") ? 8 : config.heads);
  config.head_size = settings.count("head_dim", kMaxHeadSize, config.width / config.heads);
  config.vocabulary = settings.count("vocab_size", kMaxEmbeddingRows);
  config.context = settings.count("max_position_embeddings", kMaxContext, mistral ? 131072 : 2048);
  if (mistral && (!object.contains("sliding_window") || settings.find("sliding_window"))) {  // Null is no window.
    config.sliding_window = settings.count("sliding_window", kMaxContext, 4096);
  }
  config.norm_epsilon = settings.positive("rms_norm_eps", 1e-6F);
  if (const json* tied = setting_of(object, "tie_word_embeddings")) {
    if (!tied->is_boolean()) refuse(SF_ERROR_CORRUPT, file, "tie_word_embeddings must be true or false");
    config.tied_output = tied->get<bool>();
  }
  config.rope = read_rope(object, config, file);
  check_config(config, file);
  return config;
}

SamplingDefaults read_hf_sampling(const fs::path& folder) {
  const fs::path file = folder / "generation_config.json";
  if (entry_at(file).kind == FolderEntry::kAbsent) return {};
  return read_sampling(settings_of(read_json_file(file), file), "temperature", "repetition_penalty");
}

std::optional<std::string> translate_hf_name(std::string_view name) {
  if (name.ends_with(".rotary_emb.inv_freq")) return std::nullopt;  // transformers computes it anew too.
  const std::string_view module = name.substr(0, name.rfind('.'));
  const std::string_view parameter = name.substr(module.size());
  for (const auto& [theirs, ours] : kOuterModules) {
    if (module == theirs) return formatted("{}{}", ours, parameter);
  }
  if (constexpr std::string_view kLayers = "model.layers."; module.starts_with(kLayers)) {
    const std::string_view rest = module.substr(kLayers.size());
    const std::string_view layer = rest.substr(0, rest.find('.'));
    for (const auto& [theirs, ours] : kLayerModules) {
      if (rest.substr(layer.size()) == theirs) return formatted("blk.{}{}{}", layer, ours, parameter);
    }
  }
  return std::string(name);
}

}  // namespace surefoot
