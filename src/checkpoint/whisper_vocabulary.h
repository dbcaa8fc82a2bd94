// Whisper's vocabulary from its text tokens alone, for the files that store no more. The rest follows from them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace surefoot {

// The special tokens end the vocabulary, so its size places them.
SpeechTokens special_tokens_ending(uint32_t vocabulary_size);

// `pieces` are spelled in Alphabet::kBytes. Those from `special.end` on are replaced. `file` serves for messages.
Vocabulary whisper_vocabulary(std::vector<std::string> pieces, const SpeechTokens& special,
                              const std::filesystem::path& file);

}  // namespace surefoot
