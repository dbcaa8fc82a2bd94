// What a Hugging Face folder says about its model, read as transformers reads it.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/families.h"
#include "checkpoint/settings.h"

namespace surefoot {

// Null where the key is absent or null, which mean the same to transformers nearly everywhere.
const nlohmann::json* setting_of(const nlohmann::json& object, std::string_view key);
std::optional<std::string> string_of(const nlohmann::json& object, std::string_view key,
                                     const std::filesystem::path& file);

// `object` must outlive the result.
Settings settings_of(const nlohmann::json& object, const std::filesystem::path& file);

// Fails for a config.json whose weights another tool has quantised.
void refuse_hf_quantization(const nlohmann::json& object, const std::filesystem::path& file);

// "owner/repo" for a snapshot in Hugging Face's cache, and else the folder's name.
std::string read_hf_name(const std::filesystem::path& folder);

// From config.json. Refuses by name an architecture that is not known.
const Family& parse_hf_family(const nlohmann::json& object, const std::filesystem::path& file);

// Also refuses by name a feature that DecoderConfig cannot express.
DecoderConfig parse_hf_config(const nlohmann::json& object, const std::filesystem::path& file);

// From generation_config.json, which may be absent.
SamplingDefaults read_hf_sampling(const std::filesystem::path& folder);

}  // namespace surefoot
