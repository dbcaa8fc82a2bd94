// Checked values from a model's settings, whether those are GGUF metadata or a JSON file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/checkpoint.h"

namespace surefoot {

inline constexpr uint32_t kMaxLayers = 1024;
inline constexpr uint32_t kMaxWidth = 1U << 20;  // Of the embedding, the feed-forward layer and all heads together.
inline constexpr uint32_t kMaxHeads = 1024;
inline constexpr uint32_t kMaxHeadSize = 1024;
inline constexpr uint32_t kMaxEmbeddingRows = 1U << 22;
inline constexpr uint32_t kMaxContext = 1U << 30;

// Errors name the file and the key. A key that is absent gives the fallback, and is an error where there is none.
class Settings {
 public:
  using Lookup = std::function<std::optional<double>(const std::string& key)>;

  // `prefix` goes before each key.
  Settings(std::filesystem::path file, std::string prefix, Lookup lookup);

  [[nodiscard]] std::optional<double> find(std::string_view key) const;
  // A whole number from 1 to `limit`.
  [[nodiscard]] uint32_t count(std::string_view key, uint32_t limit, std::optional<uint64_t> fallback = {}) const;
  // A number above zero that a float can hold.
  [[nodiscard]] float positive(std::string_view key, std::optional<float> fallback = {}) const;
  // The same, or 0 for a feature that is off.
  [[nodiscard]] float positive_or_none(std::string_view key, float fallback = 0) const;
  // Refuses, as an unsupported `feature`, a key that is set to anything but `plain`.
  void require(std::string_view key, double plain, std::string_view feature) const;

 private:
  [[nodiscard]] double find_or(std::string_view key, std::optional<double> fallback) const;

  std::filesystem::path file_;
  std::string prefix_;
  Lookup lookup_;
};

// Fails unless the counts and the lists agree with each other, as DecoderConfig promises.
void check_config(const DecoderConfig& config, const std::filesystem::path& file);

// Recommendations that no sampler could follow are left out. The keys are the two that the containers spell
// differently.
SamplingDefaults read_sampling(const Settings& settings, std::string_view temperature_key,
                               std::string_view penalty_key);

}  // namespace surefoot
