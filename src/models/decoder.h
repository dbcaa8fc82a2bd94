// Language models: from a checkpoint to a graph that takes tokens and gives logits. Models know no device.
#pragma once

#include <optional>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "graph/graph.h"

namespace surefoot {

struct Decoder {
  Graph graph;
  ValueId logits;  // The last op, with a row for each output of a step.
  // The first op of each layer, and then the first after the last layer. Before them all is the embedding.
  std::vector<ValueId> layer_starts;
  uint32_t context = 0;  // The length that it was trained for.
};

// With `quantize`, float matrices are converted as they load. Fails if a tensor is missing, left over or misshapen.
Decoder build_decoder(const Checkpoint& checkpoint, std::optional<Format> quantize);

}  // namespace surefoot
