// The vocabulary that a GGUF file keeps under its "tokenizer." keys.
#pragma once

#include "checkpoint/vocabulary.h"

namespace surefoot {

class Gguf;

// A kind of tokenizer that is not understood is refused by name.
Vocabulary read_gguf_vocabulary(const Gguf& gguf);

}  // namespace surefoot
