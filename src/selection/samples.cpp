#include "selection/samples.h"

#include <algorithm>
#include <set>

#include "base/formatted.h"
#include "base/path.h"

namespace surefoot {
namespace {

bool is_product(const sfp_op& op) { return op.kind == SFP_OP_LINEAR || op.kind == SFP_OP_GATED_LINEAR; }

class Sampling {
 public:
  explicit Sampling(const Graph& model) : model_(model) {}

  Graph embedding(const sfp_op& op) && {
    graph_.keep(graph_.embed(op.name, cut(op.weights[0])));
    return std::move(graph_);
  }

  Graph gate(const sfp_op& op) && {
    const ValueId gates = graph_.input("gate", op.columns);
    graph_.keep(graph_.gate(op.name, gates, graph_.input("up", op.columns)));
    return std::move(graph_);
  }

  // All that multiply one value, with the norm that makes it.
  Graph products_of(sfp_id value) && {
    const sfp_op& source = model_.op({value});
    ValueId x = graph_.input("x", source.columns);
    if (source.kind == SFP_OP_RMS_NORM) {
      x = graph_.rms_norm(source.name, x, cut(source.weights[0], source.columns), source.epsilon);
    }
    for (const sfp_op& op : model_.ops().subspan(value)) {
      if (!is_product(op) || op.inputs[0] != value) continue;
      const WeightId first = cut(op.weights[0]);
      const WeightId second = cut(op.weights[1]);
      const ValueId residual =
          op.inputs[1] == SFP_NONE ? ValueId() : graph_.input("residual", std::min(op.columns, kSampledWeightRows));
      graph_.keep(op.kind == SFP_OP_LINEAR ? graph_.linear(op.name, x, first, second, residual)
                                           : graph_.gated_linear(op.name, x, first, second));
    }
    return std::move(graph_);
  }

  // With its ropes and its KV write, for up to two heads of the cache.
  Graph attention(const sfp_op& op) && {
    const sfp_op& write = *std::ranges::find_if(
        model_.ops(), [&](const sfp_op& other) { return other.kind == SFP_OP_KV_WRITE && other.layer == op.layer; });
    const sfp_cache_layer& layer = model_.view().cache_layers[op.layer];
    const uint32_t sharing = op.columns / layer.head_size / layer.heads;
    const uint32_t heads = std::min(layer.heads, sharing > 2 ? 1U : 2U);
    const ValueId queries = turned(op.inputs[0], sharing * heads * layer.head_size);
    const ValueId keys = turned(write.inputs[0], heads * layer.head_size);
    const ValueId values = graph_.input("values", heads * layer.head_size);
    graph_.kv_write(write.name, keys, values, graph_.add_cache_layer(heads, layer.head_size, Format{layer.format}));
    graph_.keep(graph_.attention(op.name, queries, 0, op.scale, op.window));
    return std::move(graph_);
  }

 private:
  // The first rows of a matrix, or the first elements of a vector.
  WeightId cut(sfp_id id, uint32_t length = kSampledWeightRows) {
    if (id == SFP_NONE) return {};
    const sfp_weight& weight = model_.weights()[id];
    Tensor tensor{.format = Format{weight.stored_format}, .file = to_path(weight.path), .offset = weight.offset};
    tensor.shape = weight.is_vector != 0 ? std::vector<uint64_t>{std::min(weight.columns, length)}
                                         : std::vector<uint64_t>{std::min(weight.rows, length), weight.columns};
    return graph_.add_weight(tensor, Format{weight.format});
  }

  ValueId turned(sfp_id value, uint32_t columns) {
    const sfp_op& op = model_.op({value});
    const ValueId x = graph_.input("x", columns);
    if (op.kind != SFP_OP_ROPE) return x;
    if (rotation_.pairs == 0) {
      rotation_ =
          graph_.add_rotation(op.head_size, {model_.view().constants + op.frequencies, op.pairs}, op.interleaved != 0);
    }
    return graph_.rope(op.name, x, rotation_);
  }

  const Graph& model_;
  Graph graph_;
  Rotation rotation_;
};

}  // namespace

std::vector<Graph> samples_of(const Graph& model) {
  std::vector<Graph> samples;
  std::set<std::string> shapes;
  const auto add = [&](Graph sample) {
    if (shapes.insert(shapes_of(sample)).second) samples.push_back(std::move(sample));
  };
  std::set<sfp_id> multiplied;
  for (const sfp_op& op : model.ops()) {
    if (op.kind == SFP_OP_EMBED) add(Sampling(model).embedding(op));
    if (op.kind == SFP_OP_GATE) add(Sampling(model).gate(op));
    if (op.kind == SFP_OP_ATTENTION) add(Sampling(model).attention(op));
    if (is_product(op) && multiplied.insert(op.inputs[0]).second) add(Sampling(model).products_of(op.inputs[0]));
  }
  return samples;
}

std::string shapes_of(const Graph& model) {
  std::string text;
  for (const sfp_op& op : model.ops()) {
    text +=
        formatted("{} {} {} {} {} {};", int{op.kind}, op.columns, op.head_size, op.pairs, op.interleaved, op.window);
  }
  for (const sfp_weight& weight : model.weights()) {
    text += formatted("{} {} {};", weight.rows, weight.columns, weight.format);
  }
  return text;
}

}  // namespace surefoot
