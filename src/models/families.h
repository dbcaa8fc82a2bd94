// The forward pass of each family of language models, from tokens to logits.
#pragma once

#include "models/decoder.h"

namespace surefoot {

void build_llama(Decoder& model);
void build_qwen3(Decoder& model);
void build_gemma2(Decoder& model);
void build_gemma3(Decoder& model);

}  // namespace surefoot
