// What config.json says about rope. Up to transformers 4, theta is at the top level and the rest is in "rope_scaling".
// Since 5, all is in "rope_parameters", which has an entry for each type of layer where those differ.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "checkpoint/checkpoint.h"
#include "checkpoint/families.h"

namespace surefoot {

// Sets `rope` and `local_rope`, in a configuration that has its head's size and its context.
void read_hf_ropes(const nlohmann::json& object, const Family& family, const std::filesystem::path& file,
                   DecoderConfig& config);

}  // namespace surefoot
