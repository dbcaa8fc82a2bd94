// What the environment says about devices, and the names that people know their traits by. A setting that makes no
// sense fails with SF_ERROR_ARGUMENT.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/numa.h"
#include "surefoot/plugin.h"

namespace surefoot {

// Those that change which kernels run, or how.
inline constexpr uint32_t kFastFeatures = SFP_FEATURE_SUBGROUPS | SFP_FEATURE_INTEGER_DOT | SFP_FEATURE_FP16 |
                                          SFP_FEATURE_COOPERATIVE_MATRIX | SFP_FEATURE_EARLY_LAUNCH;

// Such as "subgroups" and "fp16".
std::vector<std::string_view> feature_names(uint32_t features);

// "cpu", "discrete", "integrated" or "software".
std::string_view kind_name(sfp_device_kind kind);

// Such as "NVIDIA", for a PCI or Khronos vendor id.
std::string vendor_name(uint32_t vendor);

// Those that SUREFOOT_GPU_DISABLE lists.
uint32_t disabled_features();

// `named`, or SUREFOOT_CACHE_DIR, or else Surefoot's place in the user's cache folder. Empty if there is none.
std::filesystem::path cache_folder(std::string named = "");

// SUREFOOT_GPU_TIMEOUT: how long a driver may be idle in a call.
std::chrono::duration<double> gpu_timeout();

// "auto", "system", "interleave" or "node:N". An empty `name` takes SUREFOOT_NUMA.
NumaPolicy numa_policy_named(std::string name);

// The value of an environment variable. One that is not set is nothing, or 0.
std::optional<bool> flag_setting(const char* variable);
std::optional<int32_t> count_setting(const char* variable);
uint64_t size_setting(const char* variable);

// The words of a list with commas or spaces between, in lower case.
std::vector<std::string> listed_words(std::string list);

}  // namespace surefoot
