#include "selection/samples.h"

#include <algorithm>
#include <set>

#include "base/formatted.h"

namespace surefoot {
namespace {

// Every layer of a decoder multiplies its encoder's result, and no kernel joins more than these.
constexpr size_t kMostProducts = 3;

bool is_product(const sfp_op& op) { return op.kind == SFP_OP_LINEAR || op.kind == SFP_OP_GATED_LINEAR; }

class Sampling {
 public:
  explicit Sampling(const Graph& model) : model_(model) {}

  Graph embedding(const sfp_op& op) && {
    graph_.keep(graph_.embed(op.name, cut(op.weights[0]), op.scale));
    return std::move(graph_);
  }

  Graph gate(const sfp_op& op) && {
    const ValueId gates = graph_.input("gate", op.columns);
    graph_.keep(graph_.gate(op.name, gates, graph_.input("up", op.columns), op.gating));
    return std::move(graph_);
  }

  Graph lone_norm(const sfp_op& op) && {
    graph_.keep(norm_like(op, graph_.input("x", op.columns)));
    return std::move(graph_);
  }

  Graph position(const sfp_op& op) && {
    graph_.keep(graph_.position(op.name, graph_.input("x", op.columns, op.rows), cut(op.weights[0])));
    return std::move(graph_);
  }

  Graph taps(const sfp_op& op) && {
    const ValueId even = graph_.input("even", op.columns / 3, op.rows);
    graph_.keep(graph_.taps(op.name, even, graph_.input("odd", op.columns / 3, op.rows)));
    return std::move(graph_);
  }

  // All that multiply one value, with the norm or the gain that makes it.
  Graph products_of(sfp_id value) && {
    const sfp_op& source = model_.op({value});
    ValueId x = graph_.input("x", source.columns);
    if (source.kind == SFP_OP_RMS_NORM) {
      x = norm_like(source, x);
    } else if (source.kind == SFP_OP_GAIN) {
      if (const sfp_op& before = model_.op({source.inputs[0]}); before.kind == SFP_OP_RMS_NORM)
        x = norm_like(before, x);
      x = graph_.gain(source.name, x, cut(source.weights[0], source.columns));
    } else if (source.kind == SFP_OP_LAYER_NORM) {
      const WeightId gains = cut(source.weights[0], source.columns);
      x = graph_.layer_norm(source.name, x, source.epsilon, gains, cut(source.weights[1], source.columns));
    }
    size_t products = 0;
    for (const sfp_op& op : model_.ops().subspan(value)) {
      if (!is_product(op) || op.inputs[0] != value) continue;
      if (++products > kMostProducts) break;
      const WeightId first = cut(op.weights[0]);
      const WeightId second = cut(op.weights[1]);
      const ValueId residual =
          op.inputs[1] == SFP_NONE ? ValueId() : graph_.input("residual", std::min(op.columns, kSampledWeightRows));
      if (op.kind == SFP_OP_GATED_LINEAR) {
        graph_.keep(graph_.gated_linear(op.name, x, first, second, op.gating));
      } else if (op.cap != 0) {
        graph_.keep(graph_.capped_linear(op.name, x, first, second, op.cap));
      } else {
        graph_.keep(op.gelu != 0 ? graph_.gelu_linear(op.name, x, first, second)
                                 : graph_.linear(op.name, x, first, second, residual));
      }
    }
    return std::move(graph_);
  }

  // With its ropes and its KV write, for up to two heads of the cache.
  Graph attention(ValueId id) && {
    const sfp_op& op = model_.op(id);
    const sfp_op& write = model_.op(model_.writer_for(id));
    const sfp_cache_layer& layer = model_.view().cache_layers[op.layer];
    const uint32_t sharing = op.columns / layer.head_size / layer.heads;
    const uint32_t heads = std::min(layer.heads, sharing > 2 ? 1U : 2U);
    const ValueId queries = turned(op.inputs[0], sharing * heads * layer.head_size);
    const ValueId keys = turned(write.inputs[0], heads * layer.head_size);
    const ValueId values = graph_.input("values", heads * layer.head_size, write.rows);
    graph_.kv_write(write.name, keys, values, graph_.add_cache_layer(heads, layer.head_size, Format{layer.format}));
    graph_.keep(op.over_frames != 0 ? graph_.attention_over_frames(op.name, queries, 0, op.scale)
                                    : graph_.attention(op.name, queries, 0, op.scale, op.window, op.cap));
    return std::move(graph_);
  }

 private:
  // The first rows of a matrix, or the first elements of a vector.
  WeightId cut(sfp_id id, uint32_t length = kSampledWeightRows) {
    if (id == SFP_NONE) return {};
    sfp_weight weight = model_.weights()[id];
    uint32_t& size = weight.is_vector != 0 ? weight.columns : weight.rows;
    size = std::min(size, length);
    return graph_.add_weight(weight);
  }

  ValueId norm_like(const sfp_op& op, ValueId x) {
    const ValueId residual = op.inputs[1] == SFP_NONE ? ValueId() : graph_.input("residual", op.columns);
    return graph_.rms_norm(op.name, x, cut(op.weights[0], op.columns), op.epsilon,
                           {op.head_size, op.gain_offset, residual});
  }

  ValueId turned(sfp_id value, uint32_t columns) {
    const sfp_op& op = model_.op({value});
    const ValueId x = graph_.input("x", columns, op.rows);
    if (op.kind != SFP_OP_ROPE) return x;
    if (rotation_.pairs == 0) {
      rotation_ = graph_.add_rotation(op.head_size, {model_.view().constants + op.frequencies, op.pairs},
                                      op.interleaved != 0, op.scale);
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
  for (sfp_id id = 0; id < model.ops().size(); ++id) {
    const sfp_op& op = model.op({id});
    if (op.kind == SFP_OP_EMBED) add(Sampling(model).embedding(op));
    if (op.kind == SFP_OP_POSITION && model.weights()[op.weights[0]].rows >= kSampledWeightRows)
      add(Sampling(model).position(op));
    if (op.kind == SFP_OP_TAPS) add(Sampling(model).taps(op));
    if (op.kind == SFP_OP_GATE) add(Sampling(model).gate(op));
    if (op.kind == SFP_OP_RMS_NORM && (op.head_size != 0 || op.inputs[1] != SFP_NONE))
      add(Sampling(model).lone_norm(op));
    if (op.kind == SFP_OP_ATTENTION) add(Sampling(model).attention({id}));
    if (is_product(op) && multiplied.insert(op.inputs[0]).second) add(Sampling(model).products_of(op.inputs[0]));
  }
  return samples;
}

std::vector<float> made_up_values(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = (static_cast<float>((i * 37) % 101) / 50) - 1;
  return values;
}

std::string shapes_of(const Graph& model) {
  std::string text;
  for (const sfp_op& op : model.ops()) {
    text += formatted("{} {} {} {} {} {} {} {} {} {};", int{op.kind}, int{op.rows}, op.columns, op.head_size, op.pairs,
                      op.interleaved, op.window, op.gelu, static_cast<int>(op.gating), op.cap);
  }
  for (const sfp_weight& weight : model.weights()) {
    text += formatted("{} {} {};", weight.rows, weight.columns, weight.format);
  }
  const sfp_graph view = model.view();
  for (const sfp_cache_layer& layer : std::span(view.cache_layers, view.cache_layer_count)) {
    text += formatted("{} {} {};", layer.heads, layer.head_size, layer.format);
  }
  return text;
}

}  // namespace surefoot
