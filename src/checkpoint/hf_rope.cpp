#include "checkpoint/hf_rope.h"

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "checkpoint/bad_file.h"
#include "checkpoint/hf_config.h"

namespace surefoot {
namespace {

struct HfRopeReader {
  using json = nlohmann::json;

  const json& object;
  const Family& family;
  const DecoderConfig& config;
  const std::filesystem::path& file;
  Settings outer = settings_of(object, file);

  // An empty one where there is none.
  [[nodiscard]] json object_in(const json& parent, std::string_view key) const {
    const json* found = setting_of(parent, key);
    if (found != nullptr && !found->is_object()) refuse(SF_ERROR_CORRUPT, file, "{} must be an object", key);
    return found != nullptr ? *found : json::object();
  }

  [[nodiscard]] uint32_t dimensions(const Settings& inner) const {
    constexpr std::string_view kKey = "partial_rotary_factor";
    if (!family.has_partial_rope) {
      for (const Settings* settings : {&outer, &inner}) settings->require(kKey, 1, "partial rope in this family");
    }
    const double part = inner.find(kKey).value_or(outer.find(kKey).value_or(1));
    if (part <= 0 || part > 1)
      refuse(SF_ERROR_CORRUPT, file, "{} is {}, but must be above 0 and at most 1", kKey, part);
    return static_cast<uint32_t>(config.head_size * part);
  }

  [[nodiscard]] std::vector<float> factors(const json& parameters, std::string_view key) const {
    const json* list = setting_of(parameters, key);
    if (list == nullptr || !list->is_array() || list->empty()) {
      refuse(SF_ERROR_CORRUPT, file, "long rope needs {}, with a number for each pair of features", key);
    }
    std::vector<float> found;
    for (const json& factor : *list) {
      const double value = factor.is_number() ? factor.get<double>() : 0;
      if (value < std::numeric_limits<float>::min() || value > std::numeric_limits<float>::max()) {
        refuse(SF_ERROR_CORRUPT, file, "each of {} must be a finite number above zero", key);
      }
      found.push_back(static_cast<float>(value));
    }
    return found;
  }

  void read_long(const json& parameters, const Settings& inner, RopeConfig& rope) const {
    constexpr std::string_view kKey = "original_max_position_embeddings";
    rope.short_context = (outer.find(kKey) ? outer : inner).count(kKey, kMaxContext, config.context);
    rope.short_factors = factors(parameters, "short_factor");
    rope.long_factors = factors(parameters, "long_factor");
    const double stretch =
        inner.positive("factor", static_cast<float>(config.context) / static_cast<float>(rope.short_context));
    const double magnitude = stretch > 1 ? std::sqrt(1 + (std::log(stretch) / std::log(rope.short_context))) : 1;
    rope.magnitude = inner.positive("attention_factor", static_cast<float>(magnitude));
  }

  void read_llama3(const Settings& inner, RopeConfig& rope) const {
    rope.llama3 = {.factor = inner.positive("factor"),
                   .low_frequency_factor = inner.positive("low_freq_factor"),
                   .high_frequency_factor = inner.positive("high_freq_factor"),
                   .original_context = inner.count("original_max_position_embeddings", kMaxContext, config.context)};
    if (rope.llama3->high_frequency_factor < rope.llama3->low_frequency_factor) {
      refuse(SF_ERROR_CORRUPT, file, "high_freq_factor is below low_freq_factor");
    }
  }

  [[nodiscard]] RopeConfig read(const json& parameters, std::string_view theta_key) const {
    const Settings inner = settings_of(parameters, file);
    RopeConfig rope{.theta = inner.positive("rope_theta", outer.positive(theta_key, 10000)),
                    .dimensions = dimensions(inner)};
    const std::optional<std::string> stated =
        string_of(parameters, parameters.contains("rope_type") ? "rope_type" : "type", file);
    const std::string type = stated.value_or("default");
    if (type == "linear") {
      rope.linear_factor = inner.positive("factor");
    } else if (type == "llama3") {
      read_llama3(inner, rope);
    } else if (type == "longrope" || (family.name == "phi3" && (type == "su" || type == "yarn"))) {  // Its first names.
      read_long(parameters, inner, rope);
    } else if (type != "default") {
      refuse(SF_ERROR_UNSUPPORTED, file, "rope scaling {} is not supported", in_quotes(type));
    } else if (!stated && (inner.find("factor") || setting_of(parameters, "long_factor") != nullptr)) {
      refuse(SF_ERROR_CORRUPT, file, "rope's scaling has a factor but no rope_type");
    }
    return rope;
  }
};

}  // namespace

void read_hf_ropes(const nlohmann::json& object, const Family& family, const std::filesystem::path& file,
                   DecoderConfig& config) {
  const HfRopeReader reader{object, family, config, file};
  const nlohmann::json scaling = reader.object_in(object, "rope_scaling");
  const nlohmann::json parameters = reader.object_in(object, "rope_parameters");
  if (!family.has_local_rope) {
    config.rope = reader.read(scaling.empty() ? parameters : scaling, "rope_theta");
    return;
  }
  nlohmann::json global = reader.object_in(parameters, "full_attention");
  global.update(scaling);
  config.rope = reader.read(global, "rope_theta");
  config.local_rope = reader.read(reader.object_in(parameters, "sliding_attention"), "rope_local_base_freq");
}

}  // namespace surefoot
