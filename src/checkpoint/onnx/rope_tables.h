// An export holds rope as tables of cosines and sines, with a row for each position. This recovers what they were
// made from, so that they need not be loaded.
#pragma once

#include <cstdint>

#include "checkpoint/checkpoint.h"
#include "checkpoint/onnx/bookkeeping.h"
#include "checkpoint/onnx/nodes.h"

namespace surefoot::onnx {

// How a node turns its queries or keys.
struct RopeUse {
  Value cosines;
  Value sines;
  bool interleaved = false;
  uint32_t shift = 0;  // Long rope's rows follow this many short ones. 0 where there is one set, or an If chooses.

  bool operator==(const RopeUse&) const = default;
};

// Refuses `user` unless the tables are magnitude * cos(position * frequency) and the like.
RopeConfig read_rope_tables(Nodes& nodes, Bookkeeping& bookkeeping, const Node& user, const RopeUse& use);

}  // namespace surefoot::onnx
