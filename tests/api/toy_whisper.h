// A Whisper of random weights, small enough to write for each test. Its text tokens are the bytes.
#pragma once

#include "base/path.h"
#include "support/support.h"
#include "synth_whisper.h"

namespace surefoot::test {

inline constexpr uint32_t kToyVocabulary = 1864;

inline std::filesystem::path write_toy_whisper(const ScratchFolder& folder, uint32_t context = 48) {
  std::filesystem::path path = folder.path() / "ggml-toy.bin";
  synthetic::write_whisper({64, 2, 2, kToyVocabulary, context, 80}, Format::kF32, to_utf8(path).c_str());
  return path;
}

}  // namespace surefoot::test
