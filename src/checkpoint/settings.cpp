#include "checkpoint/settings.h"

#include <cmath>
#include <limits>
#include <utility>

#include "checkpoint/bad_file.h"

namespace surefoot {
namespace {

constexpr double kSmallest = std::numeric_limits<float>::min();
constexpr double kLargest = std::numeric_limits<float>::max();

// False for NaN.
bool within(double value, double low, double high) { return value >= low && value <= high; }

template <typename Number>
std::optional<Number> if_within(std::optional<double> value, double low, double high) {
  if (!value || !within(*value, low, high)) return std::nullopt;
  return static_cast<Number>(*value);
}

void check_rope(const RopeConfig& rope, uint32_t head_size, const std::filesystem::path& file) {
  if (rope.dimensions == 0 || rope.dimensions % 2 != 0 || rope.dimensions > head_size) {
    refuse(SF_ERROR_CORRUPT, file, "rope turns {} features, which must be even and from 2 to the head's size, {}",
           rope.dimensions, head_size);
  }
  for (const auto& [name, list] : {std::pair{"short factors", &rope.short_factors},
                                   {"long factors", &rope.long_factors},
                                   {"frequencies", &rope.frequencies},
                                   {"long frequencies", &rope.long_frequencies}}) {
    if (list->empty() || list->size() == rope.dimensions / 2) continue;
    refuse(SF_ERROR_CORRUPT, file, "rope turns {} pairs of features, but has {} {}", rope.dimensions / 2, list->size(),
           name);
  }
  if (!within(rope.magnitude, kSmallest, kLargest)) {
    refuse(SF_ERROR_CORRUPT, file, "rope's magnitude is {}, but must be a finite number above zero", rope.magnitude);
  }
}

}  // namespace

Settings::Settings(std::filesystem::path file, std::string prefix, Lookup lookup)
    : file_(std::move(file)), prefix_(std::move(prefix)), lookup_(std::move(lookup)) {}

std::optional<double> Settings::find(std::string_view key) const { return lookup_(prefix_ + std::string(key)); }

double Settings::find_or(std::string_view key, std::optional<double> fallback) const {
  if (const std::optional<double> value = find(key)) return *value;
  if (!fallback) refuse(SF_ERROR_CORRUPT, file_, "{}{} is missing", prefix_, key);
  return *fallback;
}

uint32_t Settings::count(std::string_view key, uint32_t limit, std::optional<uint64_t> fallback) const {
  const double value = find_or(key, fallback);
  if (value < 1 || value != std::floor(value)) {
    refuse(SF_ERROR_CORRUPT, file_, "{}{} is {}, but must be a whole number above zero", prefix_, key, value);
  }
  if (value > limit) refuse(SF_ERROR_LIMIT, file_, "{}{} is {}, past the limit of {}", prefix_, key, value, limit);
  return static_cast<uint32_t>(value);
}

float Settings::positive(std::string_view key, std::optional<float> fallback) const {
  const double value = find_or(key, fallback);
  if (!within(value, kSmallest, kLargest)) {
    refuse(SF_ERROR_CORRUPT, file_, "{}{} is {}, but must be a finite number above zero", prefix_, key, value);
  }
  return static_cast<float>(value);
}

float Settings::positive_or_none(std::string_view key, float fallback) const {
  return find_or(key, fallback) == 0 ? 0 : positive(key, fallback);
}

void Settings::require(std::string_view key, double plain, std::string_view feature) const {
  if (const double value = find_or(key, plain); value != plain) {
    refuse(SF_ERROR_UNSUPPORTED, file_, "{} is not supported ({}{} is {})", feature, prefix_, key, value);
  }
}

void check_config(const DecoderConfig& config, const std::filesystem::path& file) {
  if (config.heads % config.kv_heads != 0) {
    refuse(SF_ERROR_CORRUPT, file, "{} attention heads cannot share {} key-value heads evenly", config.heads,
           config.kv_heads);
  }
  if (!config.global_layers.empty() && config.global_layers.size() != config.layers) {
    refuse(SF_ERROR_CORRUPT, file, "the model has {} layers, but lists the types of {}", config.layers,
           config.global_layers.size());
  }
  for (const float value : {config.attention_scale, config.attention_cap, config.logit_cap, config.embedding_scale}) {
    if (value == 0 || within(value, kSmallest, kLargest)) continue;
    refuse(SF_ERROR_CORRUPT, file, "a scale or a soft cap is {}, but must be a finite number above zero", value);
  }
  check_rope(config.rope, config.head_size, file);
  if (!config.local_rope) return;
  check_rope(*config.local_rope, config.head_size, file);
  if (config.local_rope->short_context != 0) {
    refuse(SF_ERROR_UNSUPPORTED, file, "a long rope of their own for the layers with a window is not supported");
  }
}

SamplingDefaults read_sampling(const Settings& settings, std::string_view temperature_key,
                               std::string_view penalty_key) {
  return {.temperature = if_within<float>(settings.find(temperature_key), 0, kLargest),
          .top_k = if_within<int32_t>(settings.find("top_k"), 0, std::numeric_limits<int32_t>::max()),
          .top_p = if_within<float>(settings.find("top_p"), kSmallest, 1),
          .min_p = if_within<float>(settings.find("min_p"), 0, 1),
          .repetition_penalty = if_within<float>(settings.find(penalty_key), kSmallest, kLargest)};
}

}  // namespace surefoot
