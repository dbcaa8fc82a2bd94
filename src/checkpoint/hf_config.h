// What a Hugging Face folder says about its model, read as transformers reads it.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/settings.h"

namespace surefoot {

// `object` must outlive the result.
Settings settings_of(const nlohmann::json& object, const std::filesystem::path& file);

// Fails for a config.json whose weights another tool has quantised.
void refuse_hf_quantization(const nlohmann::json& object, const std::filesystem::path& file);

// "owner/repo" for a snapshot in Hugging Face's cache, and else the folder's name.
std::string read_hf_name(const std::filesystem::path& folder);

// From config.json. Refuses by name an architecture or a feature that DecoderConfig cannot express.
DecoderConfig parse_hf_config(const nlohmann::json& object, const std::filesystem::path& file);

// From generation_config.json, which may be absent.
SamplingDefaults read_hf_sampling(const std::filesystem::path& folder);

// GGUF's name for a tensor. One that it has no name for keeps its own, and a buffer that is no weight has none.
std::optional<std::string> translate_hf_name(std::string_view name);

}  // namespace surefoot
