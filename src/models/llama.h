// The Llama family: Llama 2 and 3, Mistral and SmolLM2.
#pragma once

#include "checkpoint/checkpoint.h"
#include "models/decoder.h"
#include "models/weights.h"

namespace surefoot {

// Adds the forward pass to the decoder's graph, and marks its layers and its logits.
void build_llama(const DecoderConfig& config, Weights& weights, Decoder& decoder);

}  // namespace surefoot
