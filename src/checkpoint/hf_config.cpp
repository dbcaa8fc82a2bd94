#include "checkpoint/hf_config.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "base/file_system.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/hf_rope.h"
#include "checkpoint/json_file.h"
#include "checkpoint/settings.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

bool flag_of(const json& object, std::string_view key, const fs::path& file) {
  const json* value = setting_of(object, key);
  if (value != nullptr && !value->is_boolean()) refuse(SF_ERROR_CORRUPT, file, "{} must be true or false", key);
  return value != nullptr && value->get<bool>();
}

// Gemma 3's larger models also see pictures, and keep the language model's settings apart.
bool has_text_config(const json& object) { return object.value("model_type", json()) == "gemma3"; }

// The language model's settings over its family's defaults. One that is null stays so, as in transformers.
json with_defaults(const json& object, const Family& family, const fs::path& file) {
  json all = json::parse(family.defaults);
  const json* own = has_text_config(object) ? setting_of(object, "text_config") : &object;
  if (own == nullptr || !own->is_object()) refuse(SF_ERROR_CORRUPT, file, "text_config must be an object");
  all.update(*own);
  return all;
}

void check_features(const json& object, const Family& family, const fs::path& file) {
  const std::string_view key = family.is_gemma ? "hidden_activation" : "hidden_act";
  const std::string own = family.is_gemma ? "gelu_pytorch_tanh" : "silu";
  if (const std::string activation = string_of(object, key, file).value_or(own);
      (activation == "swish" ? "silu" : activation) != own) {
    refuse(SF_ERROR_UNSUPPORTED, file, "{} {} is not supported, only \"{}\"", key, in_quotes(activation), own);
  }
  if (flag_of(object, "use_bidirectional_attention", file)) {
    refuse(SF_ERROR_UNSUPPORTED, file, "bidirectional attention is not supported (use_bidirectional_attention)");
  }
}

std::vector<bool> listed_global_layers(const json& types, const fs::path& file) {
  if (!types.is_array() || types.empty()) refuse(SF_ERROR_CORRUPT, file, "layer_types must list each layer's type");
  std::vector<bool> global;
  for (const json& type : types) {
    if (type != "full_attention" && type != "sliding_attention") {
      refuse(SF_ERROR_UNSUPPORTED, file, "a layer of type {} is not supported (layer_types)",
             in_quotes(type.is_string() ? type.get<std::string>() : type.type_name()));
    }
    global.push_back(type == "full_attention");
  }
  return global;
}

void read_hf_windows(const json& object, const Family& family, const fs::path& file, DecoderConfig& config) {
  const Settings settings = settings_of(object, file);
  const bool is_on = family.windows == Windows::kOnRequest ? flag_of(object, "use_sliding_window", file)
                                                           : family.windows != Windows::kNone;
  if (is_on && (settings.find("sliding_window") || family.windows == Windows::kPeriodic)) {
    config.sliding_window = settings.count("sliding_window", kMaxContext);
  }

  const json* types = setting_of(object, "layer_types");
  if (family.windows == Windows::kNone || family.windows == Windows::kAll) {
    if (types != nullptr && std::ranges::count(listed_global_layers(*types, file), config.sliding_window != 0) > 0) {
      refuse(SF_ERROR_UNSUPPORTED, file, "a sliding window in only some layers is not supported (layer_types)");
    }
  } else if (types != nullptr) {
    config.global_layers = listed_global_layers(*types, file);
  } else if (family.windows == Windows::kPeriodic) {
    config.global_layers =
        last_of_every(settings.count("sliding_window_pattern", kMaxLayers, family.window_period), config.layers);
  } else if (config.sliding_window != 0) {
    const double first_windowed = settings.find("max_window_layers").value_or(0);
    for (uint32_t layer = 0; layer < config.layers; ++layer) config.global_layers.push_back(layer < first_windowed);
  }
}

void read_hf_gemma(const Settings& settings, const Family& family, DecoderConfig& config) {
  config.embedding_scale = std::sqrt(static_cast<float>(config.width));
  config.gain_offset = 1;
  config.attention_scale = 1 / std::sqrt(settings.positive("query_pre_attn_scalar"));
  if (family.caps_attention) config.attention_cap = settings.positive_or_none("attn_logit_softcapping");
  config.logit_cap = settings.positive_or_none("final_logit_softcapping");
}

}  // namespace

const json* setting_of(const json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::optional<std::string> string_of(const json& object, std::string_view key, const fs::path& file) {
  const json* value = setting_of(object, key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) refuse(SF_ERROR_CORRUPT, file, "{} must be a string", key);
  return value->get<std::string>();
}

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
             in_quotes(string_of(*quantization, "quant_method", file).value_or("another tool")), key);
    }
  }
}

std::string read_hf_name(const fs::path& folder) {
  const fs::path normal = (folder / "").lexically_normal().parent_path();
  constexpr std::string_view kCached = "models--";
  std::string inside;  // The way down from a snapshot.
  for (fs::path at = normal; at.has_relative_path(); at = at.parent_path()) {
    std::string repository = to_utf8(at.parent_path().parent_path().filename());
    if (at.parent_path().filename() == "snapshots" && repository.starts_with(kCached)) {
      repository.erase(0, kCached.size());
      if (const size_t dashes = repository.find("--"); dashes != std::string::npos) repository.replace(dashes, 2, "/");
      return repository + inside;
    }
    inside.insert(0, '/' + to_utf8(at.filename()));
  }
  return to_utf8(normal.filename());
}

const Family& parse_hf_family(const json& object, const fs::path& file) {
  const std::optional<std::string> type = string_of(object, "model_type", file);
  if (!type) refuse(SF_ERROR_CORRUPT, file, "model_type is missing");
  return family_of_type(has_text_config(object) ? "gemma3_text" : *type, file);
}

DecoderConfig parse_hf_config(const json& object, const fs::path& file) {
  const Family& family = parse_hf_family(object, file);
  refuse_hf_quantization(object, file);
  const json all = with_defaults(object, family, file);
  check_features(all, family, file);

  const Settings settings = settings_of(all, file);
  DecoderConfig config;
  config.layers = settings.count("num_hidden_layers", kMaxLayers);
  config.width = settings.count("hidden_size", kMaxWidth);
  config.feed_forward = settings.count("intermediate_size", kMaxWidth);
  config.heads = settings.count("num_attention_heads", kMaxHeads);
  config.kv_heads = settings.count("num_key_value_heads", kMaxHeads, config.heads);
  config.head_size = settings.count("head_dim", kMaxHeadSize, config.width / config.heads);
  config.vocabulary = settings.count("vocab_size", kMaxEmbeddingRows);
  config.context = settings.count("max_position_embeddings", kMaxContext);
  config.norm_epsilon = settings.positive("rms_norm_eps", 1e-6F);
  config.tied_output = flag_of(all, "tie_word_embeddings", file);
  read_hf_windows(all, family, file, config);
  read_hf_ropes(all, family, file, config);
  if (family.is_gemma) read_hf_gemma(settings, family, config);
  check_config(config, file);
  return config;
}

SamplingDefaults read_hf_sampling(const fs::path& folder) {
  const fs::path file = folder / "generation_config.json";
  if (entry_at(file).kind == FolderEntry::kAbsent) return {};
  return read_sampling(settings_of(read_json_file(file), file), "temperature", "repetition_penalty");
}

}  // namespace surefoot
