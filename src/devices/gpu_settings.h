// What the environment says about GPUs, and the names that people know their traits by.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "surefoot/plugin.h"

namespace surefoot {

// Such as "subgroups" and "fp16".
std::vector<std::string_view> feature_names(uint32_t features);

// "cpu", "discrete", "integrated" or "software".
std::string_view kind_name(sfp_device_kind kind);

// Those that SUREFOOT_GPU_DISABLE lists. Fails with SF_ERROR_ARGUMENT on a word that is no feature.
uint32_t disabled_features();

// SUREFOOT_CACHE_DIR, or else Surefoot's place in the user's cache folder. Empty if there is neither.
std::string cache_folder();

// The words of a list with commas or spaces between, in lower case.
std::vector<std::string> listed_words(std::string list);

}  // namespace surefoot
