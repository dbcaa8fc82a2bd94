// The frequencies of rotary position embeddings.
#pragma once

#include <vector>

#include "checkpoint/checkpoint.h"
#include "models/weights.h"

namespace surefoot {

// In radians for each position, one for each pair of features, with all of the checkpoint's scaling applied.
std::vector<float> rope_frequencies(const RopeConfig& config, Weights& weights);

}  // namespace surefoot
