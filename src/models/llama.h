// The Llama family: Llama 2 and 3, Mistral and SmolLM2.
#pragma once

#include "checkpoint/checkpoint.h"
#include "graph/graph.h"
#include "models/weights.h"

namespace surefoot {

// Adds the forward pass to `graph`, and returns the logits.
ValueId build_llama(const DecoderConfig& config, Weights& weights, Graph& graph);

}  // namespace surefoot
