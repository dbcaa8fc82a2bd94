// Any bytes as a file of whisper.cpp's.

#include <cstdlib>
#include <span>

#include "base/error.h"
#include "checkpoint/whisper_ggml.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace surefoot;
  try {
    const WhisperGgml model = parse_whisper_ggml(std::as_bytes(std::span(data, size)), "fuzz.bin");
    for (const StoredTensor& tensor : model.file.tensors) {
      if (tensor.offset > size || tensor.bytes > size - tensor.offset) std::abort();
    }
    const DecoderConfig& config = model.decoder;
    if (config.heads * config.head_size != config.width) std::abort();
    if (model.vocabulary.pieces.size() != config.vocabulary) std::abort();
    if (model.speech.alignment_heads.back() >= config.layers * config.heads) std::abort();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
