// What Whisper's containers share: its languages, its special tokens, and what the published models' shapes imply.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "checkpoint/checkpoint.h"

namespace surefoot {

inline constexpr uint32_t kMaxMels = 512;

struct Language {
  std::string_view code;
  std::string_view name;
};

// In the order of their tokens. Models before large-v3 lack the last.
std::span<const Language> whisper_languages();

// Takes the counts that the file states, and fills in what follows from them. Fails unless they agree.
void complete_whisper_config(DecoderConfig& decoder, SpeechConfig& speech, const std::filesystem::path& file);

// Gives convolutions and their biases the shapes of a matrix and a vector.
void flatten_convolutions(Checkpoint& checkpoint);

}  // namespace surefoot
