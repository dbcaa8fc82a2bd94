// A graph made of another's ops, such as one device's share of a model. It holds only the weights, cache layers and
// constants that its own ops use, each once, and does not need the source once it is built.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace surefoot {

class Subgraph {
 public:
  explicit Subgraph(const Graph& source) : source_(&source) {}

  // A new input with the name and the shape of one of the source's values.
  ValueId input_like(ValueId source_value);
  // Copies one of the source's ops, to read `x` and `y`: values of this graph, in the shapes of the op's own inputs.
  // The copy is kept for the host if the original is.
  ValueId copy(ValueId source_op, ValueId x = {}, ValueId y = {});

  [[nodiscard]] Graph& graph() { return graph_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  // For each of this graph's weights, which of the source's it is.
  [[nodiscard]] std::span<const WeightId> source_weights() const { return source_weights_; }

 private:
  sfp_id weight_for(sfp_id source_weight);
  uint32_t layer_for(uint32_t source_layer);
  uint32_t constants_for(uint32_t first, uint32_t count);

  const Graph* source_;
  Graph graph_;
  std::vector<WeightId> source_weights_;
  std::map<sfp_id, sfp_id> weights_;
  std::map<uint32_t, uint32_t> layers_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> constants_;
};

}  // namespace surefoot
