// A Whisper of random weights, as a file of whisper.cpp's.
#pragma once

#include <cstdint>

#include "quant/format.h"

namespace surefoot::synthetic {

struct WhisperShape {
  uint32_t width, layers, heads, vocabulary, context, mels;
};

void write_whisper(const WhisperShape& shape, Format format, const char* path);

}  // namespace surefoot::synthetic
