// Llama models small enough to write for each test. They have a token for each byte, and these others.
#pragma once

#include <map>
#include <string>

#include "support/gguf_writer.h"

namespace surefoot::test {

enum TinyToken : int32_t {
  kBos = 1,
  kEos = 2,
  kFirstByte = 3,
  kSpace = 259,
  kA,
  kB,
  kAb,
  kEnd,  // Ends a turn, though the file names only kEos as a stop token.
  kUser,
  kAssistant,
  kSystem,
  kTinyTokens,
};

constexpr int32_t byte_token(char byte) { return kFirstByte + static_cast<uint8_t>(byte); }

// "<|user|>TEXT<|end|>" for each message, and then "<|assistant|>".
extern const std::string kTinyTemplate;

// Random weights, with grouped queries. A tied model has no output matrix of its own. It has the first `tokens`.
GgufWriter random_model(uint32_t layers = 2, bool tied = false, uint32_t head_size = 8, size_t tokens = kTinyTokens);

// Random weights too, but the embedding of kB is NaN.
GgufWriter damaged_model();

// After a token in `next` it all but surely writes the token named there, and after any other kEnd.
GgufWriter scripted_model(const std::map<int32_t, int32_t>& next);

}  // namespace surefoot::test
