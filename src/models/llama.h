// The Llama family: Llama 2 and 3, Mistral and SmolLM2.
#pragma once

#include "checkpoint/checkpoint.h"
#include "models/network.h"
#include "models/weights.h"

namespace surefoot {

// Adds the forward pass to the network's graph, and marks its layers and its logits.
void build_llama(const DecoderConfig& config, Weights& weights, Network& network);

}  // namespace surefoot
