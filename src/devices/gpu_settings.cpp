#include "devices/gpu_settings.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>

#include "base/cache_folder.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/path.h"

namespace surefoot {
namespace {

struct NamedFeature {
  std::string_view name;
  uint32_t bit;
};

constexpr std::array<NamedFeature, 5> kNamedFeatures = {{{"subgroups", SFP_FEATURE_SUBGROUPS},
                                                         {"integer_dot", SFP_FEATURE_INTEGER_DOT},
                                                         {"fp16", SFP_FEATURE_FP16},
                                                         {"cooperative_matrix", SFP_FEATURE_COOPERATIVE_MATRIX},
                                                         {"unified_memory", SFP_FEATURE_UNIFIED_MEMORY}}};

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

std::string cache_folder() {
  std::string named = environment_variable("SUREFOOT_CACHE_DIR");
  if (!named.empty()) return named;
  const std::filesystem::path caches = user_cache_folder();
  return caches.empty() ? "" : to_utf8(caches / "surefoot");
}

std::vector<std::string> listed_words(std::string list) {
  for (char& c : list) c = c == ',' ? ' ' : static_cast<char>(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
  std::istringstream words(list);
  return {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()};
}

}  // namespace surefoot
