// The nodes that hold weights, as Tensors.
#pragma once

#include <cstdint>
#include <optional>

#include "checkpoint/checkpoint.h"
#include "checkpoint/onnx/nodes.h"

namespace surefoot::onnx {

// input * weight^T + bias.
struct Projection {
  Value input;
  Tensor weight;
  std::optional<Tensor> bias;

  [[nodiscard]] uint64_t outputs() const { return weight.shape.front(); }
  [[nodiscard]] Projection part(uint64_t first, uint64_t count) const;
};

// The MatMul or MatMulNBits that gives `value`, with any Add of a bias, and any Split of which `value` is a part.
Projection read_projection(Nodes& nodes, Value value);

// The table whose rows of `width` features `value` looks up by `ids`.
Tensor read_embedding(Nodes& nodes, Value value, Value ids, uint32_t width);

// Input `index` of a node, as a gain for each feature.
Tensor read_gains(Nodes& nodes, const Node& node, size_t index);

}  // namespace surefoot::onnx
