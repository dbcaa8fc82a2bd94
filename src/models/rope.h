// The frequencies of rotary position embeddings.
#pragma once

#include "checkpoint/checkpoint.h"
#include "models/weights.h"

namespace surefoot {

// Works out each pair's frequencies, with all of the checkpoint's scaling applied, and gives them to the graph.
Rotation add_rope(const RopeConfig& config, uint32_t head_size, Weights& weights, Graph& graph);

}  // namespace surefoot
