#include "graph/subgraph.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace surefoot {
namespace {

bool same_shape(const sfp_op& a, const sfp_op& b) {
  return a.rows == b.rows && a.columns == b.columns && std::ranges::equal(a.outer, b.outer);
}

}  // namespace

ValueId Subgraph::input_like(ValueId source_value) {
  const sfp_op& original = source_->op(source_value);
  const ValueId input = graph_.input(original.name, original.columns, original.rows);
  std::ranges::copy(original.outer, graph_.ops_.back().outer);
  return input;
}

ValueId Subgraph::copy(ValueId source_op, ValueId x, ValueId y) {
  sfp_op op = source_->op(source_op);
  const std::array inputs = {x, y};
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool wanted = op.inputs[i] != SFP_NONE;
    const bool given = inputs[i].index != SFP_NONE;
    if (wanted != given || (given && !same_shape(source_->op({op.inputs[i]}), graph_.op(inputs[i])))) {
      fail(SF_ERROR_INTERNAL, "the copy of op {} is not given inputs of the original's shapes", op.name);
    }
    op.inputs[i] = inputs[i].index;
  }
  for (sfp_id& weight : op.weights) {
    if (weight != SFP_NONE) weight = weight_for(weight);
  }
  if (op.kind == SFP_OP_KV_WRITE || op.kind == SFP_OP_ATTENTION) op.layer = layer_for(op.layer);
  if (op.kind == SFP_OP_ROPE) {
    op.frequencies = constants_for(op.frequencies, op.pairs);
    op.long_frequencies = constants_for(op.long_frequencies, op.pairs);
  }
  return graph_.add(op);
}

sfp_id Subgraph::weight_for(sfp_id source_weight) {
  const auto [found, is_new] = weights_.try_emplace(source_weight, static_cast<sfp_id>(graph_.weights_.size()));
  if (is_new) {
    graph_.add_weight(source_->weights_.at(source_weight));
    source_weights_.push_back({source_weight});
  }
  return found->second;
}

uint32_t Subgraph::layer_for(uint32_t source_layer) {
  const auto [found, is_new] = layers_.try_emplace(source_layer, static_cast<uint32_t>(graph_.cache_layers_.size()));
  if (is_new) graph_.cache_layers_.push_back(source_->cache_layers_.at(source_layer));
  return found->second;
}

uint32_t Subgraph::constants_for(uint32_t first, uint32_t count) {
  std::vector<float>& constants = graph_.constants_;
  const auto [found, is_new] = constants_.try_emplace({first, count}, static_cast<uint32_t>(constants.size()));
  const std::span<const float> used = std::span(source_->constants_).subspan(first, count);
  if (is_new) constants.insert(constants.end(), used.begin(), used.end());
  return found->second;
}

}  // namespace surefoot
