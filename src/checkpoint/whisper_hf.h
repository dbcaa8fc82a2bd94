// Whisper in a Hugging Face folder.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "checkpoint/checkpoint.h"

namespace surefoot {

// Fills in the settings and the vocabulary. `object` is the folder's config.json.
void read_hf_whisper(const nlohmann::json& object, const std::filesystem::path& folder, Checkpoint& checkpoint);

// OpenAI's name for a tensor. One that it has no name for keeps its own.
std::string translate_hf_whisper_name(std::string_view name);

}  // namespace surefoot
