// The steps that tokenizer.json puts around its model: normalizer, pre-tokenizer, post-processor and decoder.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "checkpoint/vocabulary_builder.h"

namespace surefoot {

// Steps, and orders of steps, that a Vocabulary cannot express are SF_ERROR_UNSUPPORTED. A value that is missing or
// of the wrong kind throws the JSON library's exception.
void read_hf_pipeline(const nlohmann::json& tokenizer, const std::filesystem::path& file, VocabularyBuilder& builder);

// The member `key` of an object, or null if it has none.
const nlohmann::json& member(const nlohmann::json& object, const char* key);

}  // namespace surefoot
