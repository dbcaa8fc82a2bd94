// Language models: from a checkpoint to a graph that takes tokens and gives logits. Models know no device.
#pragma once

#include <optional>

#include "checkpoint/checkpoint.h"
#include "graph/graph.h"

namespace surefoot {

struct Decoder {
  Graph graph;
  ValueId logits;  // A row for each output of a step.
};

// With `quantize`, float matrices are converted as they load. Fails if a tensor is missing, left over or misshapen.
Decoder build_decoder(const Checkpoint& checkpoint, std::optional<Format> quantize);

}  // namespace surefoot
