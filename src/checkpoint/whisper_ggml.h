// whisper.cpp's ggml-*.bin files: eleven counts, the mel filters, the text tokens, and then tensors to the file's end.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "checkpoint/checkpoint.h"
#include "checkpoint/stored_tensor.h"

namespace surefoot {

struct WhisperGgml {
  DecoderConfig decoder;
  SpeechConfig speech;
  Vocabulary vocabulary;
  StoredFile file;
};

// Whether a file starts as one does. Language models from before GGUF start so too, and are refused when parsed.
bool is_ggml(const std::filesystem::path& path);

WhisperGgml parse_whisper_ggml(std::span<const std::byte> contents, const std::filesystem::path& path);
WhisperGgml open_whisper_ggml(const std::filesystem::path& path);

}  // namespace surefoot
