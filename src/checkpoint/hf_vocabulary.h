// The vocabulary of a Hugging Face folder: tokenizer.json, and what the files beside it add.
#pragma once

#include <filesystem>

#include "checkpoint/vocabulary.h"

namespace surefoot {

// A step of the tokenizer that is not understood is refused by name.
Vocabulary read_hf_vocabulary(const std::filesystem::path& folder);

}  // namespace surefoot
