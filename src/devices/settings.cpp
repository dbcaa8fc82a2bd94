#include "devices/settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iterator>
#include <map>
#include <sstream>

#include "base/cache_folder.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/path.h"

namespace surefoot {
namespace {

struct NamedFeature {
  std::string_view name;
  uint32_t bit;
};

constexpr std::array<NamedFeature, 6> kNamedFeatures = {{{"subgroups", SFP_FEATURE_SUBGROUPS},
                                                         {"integer_dot", SFP_FEATURE_INTEGER_DOT},
                                                         {"fp16", SFP_FEATURE_FP16},
                                                         {"cooperative_matrix", SFP_FEATURE_COOPERATIVE_MATRIX},
                                                         {"unified_memory", SFP_FEATURE_UNIFIED_MEMORY},
                                                         {"early_launch", SFP_FEATURE_EARLY_LAUNCH}}};

// In lower case, and without spaces.
std::string single_word(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  for (char& c : text) c = static_cast<char>(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
  return text;
}

std::optional<int32_t> count_in(const std::string& word) {
  int32_t count = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), count);
  return error == std::errc() && *end == '\0' && count >= 0 ? std::optional(count) : std::nullopt;
}

}  // namespace

std::vector<std::string_view> feature_names(uint32_t features) {
  std::vector<std::string_view> names;
  for (const NamedFeature& feature : kNamedFeatures) {
    if ((features & feature.bit) != 0) names.push_back(feature.name);
  }
  return names;
}

std::string_view kind_name(sfp_device_kind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"cpu", "discrete", "integrated", "software"};
  return kNames.at(kind);
}

std::string vendor_name(uint32_t vendor) {
  const std::map<uint32_t, const char*> names = {
      {0x1002, "AMD"},       {0x1010, "Imagination"}, {0x106B, "Apple"}, {0x10DE, "NVIDIA"}, {0x13B5, "Arm"},
      {0x1414, "Microsoft"}, {0x5143, "Qualcomm"},    {0x8086, "Intel"}, {0x10005, "Mesa"},  {0x4D4F4351, "Qualcomm"}};
  return names.contains(vendor) ? names.at(vendor) : formatted("{:#06x}", vendor);
}

uint32_t disabled_features() {
  uint32_t features = 0;
  for (const std::string& word : listed_words(environment_variable("SUREFOOT_GPU_DISABLE"))) {
    const auto found = std::ranges::find(kNamedFeatures, word, &NamedFeature::name);
    if (found == kNamedFeatures.end()) {
      std::string names;
      for (const NamedFeature& feature : kNamedFeatures) names += formatted(", {}", feature.name);
      fail(SF_ERROR_ARGUMENT, "unknown feature \"{}\" in SUREFOOT_GPU_DISABLE; the names are {}", word,
           names.substr(2));
    }
    features |= found->bit;
  }
  return features;
}

std::filesystem::path cache_folder(std::string named) {
  if (named.empty()) named = environment_variable("SUREFOOT_CACHE_DIR");
  if (!named.empty()) return absolute_path(to_path(named));
  const std::filesystem::path caches = user_cache_folder();
  return caches.empty() ? caches : caches / "surefoot";
}

std::chrono::duration<double> gpu_timeout() {
  const int32_t seconds = count_setting("SUREFOOT_GPU_TIMEOUT").value_or(10);
  if (seconds == 0) fail(SF_ERROR_ARGUMENT, "SUREFOOT_GPU_TIMEOUT must be at least 1");
  return std::chrono::seconds(seconds);
}

NumaPolicy numa_policy_named(std::string name) {
  name = single_word(name.empty() ? environment_variable("SUREFOOT_NUMA") : name);
  if (name.empty() || name == "auto") return {};
  if (name == "system") return {NumaPolicy::kSystem};
  if (name == "interleave") return {NumaPolicy::kInterleave};
  const std::optional<int32_t> node = name.starts_with("node:") ? count_in(name.substr(5)) : std::nullopt;
  if (!node) fail(SF_ERROR_ARGUMENT, "the NUMA policy must be auto, system, interleave or node:N, not \"{}\"", name);
  return {NumaPolicy::kOneNode, static_cast<uint32_t>(*node)};
}

std::optional<bool> flag_setting(const char* variable) {
  const std::string word = single_word(environment_variable(variable));
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word.empty()) return std::nullopt;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  fail(SF_ERROR_ARGUMENT, "{} must be 1 or 0, not \"{}\"", variable, word);
}

std::optional<int32_t> count_setting(const char* variable) {
  const std::string word = single_word(environment_variable(variable));
  if (word.empty() || count_in(word)) return count_in(word);
  fail(SF_ERROR_ARGUMENT, "{} must be a whole number, not \"{}\"", variable, word);
}

// As in GNU's tools, G and GiB are powers of 1,024, and GB is a power of 1,000.
uint64_t size_setting(const char* variable) {
  const std::string word = single_word(environment_variable(variable));
  if (word.empty()) return 0;
  double number = 0;
  const std::string unit =
      std::from_chars(word.data(), word.data() + word.size(), number, std::chars_format::fixed).ptr;
  double bytes = 0;
  for (int power = 1; const std::string prefix : {"k", "m", "g", "t"}) {
    if (unit == prefix || unit == prefix + "i" || unit == prefix + "ib") bytes = number * std::pow(1024, power);
    if (unit == prefix + "b") bytes = number * std::pow(1000, power);
    ++power;
  }
  if (!(bytes >= 1 && bytes <= 0x1p60)) {
    fail(SF_ERROR_ARGUMENT, "{} must be a size with its unit, such as 6G or 512MiB, not \"{}\"", variable, word);
  }
  return static_cast<uint64_t>(bytes);
}

std::vector<std::string> listed_words(std::string list) {
  for (char& c : list) c = c == ',' ? ' ' : static_cast<char>(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
  std::istringstream words(list);
  return {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()};
}

}  // namespace surefoot
