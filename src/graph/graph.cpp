#include "graph/graph.h"

#include "base/error.h"
#include "base/path.h"

namespace surefoot {
namespace {

struct Uses {
  ValueId x;
  ValueId y;
  WeightId v;
  WeightId w;
};

sfp_op make_op(std::string_view name, sfp_op_kind kind, sfp_rows rows, uint32_t columns, Uses uses) {
  sfp_op op{.kind = kind,
            .rows = rows,
            .columns = columns,
            .inputs = {uses.x.index, uses.y.index},
            .weights = {uses.v.index, uses.w.index}};
  name.copy(op.name, sizeof op.name - 1);
  return op;
}

// Models check their tensors first, with better messages, so a broken rule is a bug in the model's code.
void require(bool holds, std::string_view name, std::string_view rule) {
  if (!holds) fail(SF_ERROR_INTERNAL, "op {} breaks its shape rule: {}", name, rule);
}

}  // namespace

WeightId Graph::add_weight(const Tensor& tensor, Format format) {
  const bool vector = tensor.shape.size() == 1;
  weights_.push_back({.path = paths_.insert(to_utf8(tensor.file)).first->c_str(),
                      .offset = tensor.offset,
                      .rows = vector ? 1 : static_cast<uint32_t>(tensor.shape.front()),
                      .columns = static_cast<uint32_t>(tensor.shape.back()),
                      .stored_format = static_cast<uint32_t>(tensor.format),
                      .format = static_cast<uint32_t>(format),
                      .is_vector = vector ? 1U : 0U});
  return {static_cast<sfp_id>(weights_.size() - 1)};
}

uint32_t Graph::add_cache_layer(uint32_t heads, uint32_t head_size, Format format) {
  cache_layers_.push_back({heads, head_size, static_cast<uint32_t>(format)});
  return static_cast<uint32_t>(cache_layers_.size() - 1);
}

Rotation Graph::add_rotation(uint32_t head_size, std::span<const float> frequencies, bool interleaved) {
  const auto first = static_cast<uint32_t>(constants_.size());
  constants_.insert(constants_.end(), frequencies.begin(), frequencies.end());
  return {head_size, static_cast<uint32_t>(frequencies.size()), interleaved, first};
}

ValueId Graph::input(std::string_view name, uint32_t columns, sfp_rows rows) {
  return add(make_op(name, SFP_OP_INPUT, rows, columns, {}));
}

ValueId Graph::embed(std::string_view name, WeightId table) {
  const sfp_weight& weight = weights_.at(table.index);
  require(weight.is_vector == 0, name, "the table is a matrix");
  return add(make_op(name, SFP_OP_EMBED, SFP_ROW_PER_TOKEN, weight.columns, {.v = table}));
}

ValueId Graph::rms_norm(std::string_view name, ValueId x, WeightId gains, float epsilon) {
  require(is_vector(gains, op(x).columns), name, "there is a gain for each feature");
  sfp_op norm = make_op(name, SFP_OP_RMS_NORM, op(x).rows, op(x).columns, {.x = x, .v = gains});
  norm.epsilon = epsilon;
  return add(norm);
}

ValueId Graph::linear(std::string_view name, ValueId x, WeightId matrix, WeightId bias, ValueId residual) {
  const uint32_t outputs = weights_.at(matrix.index).rows;
  require(is_matrix(matrix, outputs, op(x).columns), name, "the matrix has a column for each input");
  require(bias.index == SFP_NONE || is_vector(bias, outputs), name, "there is a bias for each output");
  require(residual.index == SFP_NONE || has_shape(residual, op(x).rows, outputs), name,
          "the residual has the result's shape");
  return add(make_op(name, SFP_OP_LINEAR, op(x).rows, outputs, {x, residual, matrix, bias}));
}

ValueId Graph::gated_linear(std::string_view name, ValueId x, WeightId gate, WeightId up) {
  const uint32_t outputs = weights_.at(gate.index).rows;
  require(is_matrix(gate, outputs, op(x).columns) && is_matrix(up, outputs, op(x).columns), name,
          "the matrices have one shape, with a column for each input");
  return add(make_op(name, SFP_OP_GATED_LINEAR, op(x).rows, outputs, {.x = x, .v = gate, .w = up}));
}

ValueId Graph::gate(std::string_view name, ValueId gate, ValueId up) {
  require(has_shape(up, op(gate).rows, op(gate).columns), name, "the inputs have one shape");
  return add(make_op(name, SFP_OP_GATE, op(gate).rows, op(gate).columns, {.x = gate, .y = up}));
}

ValueId Graph::rope(std::string_view name, ValueId x, const Rotation& rotation) {
  require(op(x).rows == SFP_ROW_PER_TOKEN && op(x).columns % rotation.head_size == 0, name,
          "each token has whole heads");
  require(2 * rotation.pairs <= rotation.head_size, name, "the pairs fit in a head");
  sfp_op rope = make_op(name, SFP_OP_ROPE, SFP_ROW_PER_TOKEN, op(x).columns, {.x = x});
  rope.head_size = rotation.head_size;
  rope.pairs = rotation.pairs;
  rope.interleaved = rotation.interleaved ? 1 : 0;
  rope.frequencies = rotation.frequencies;
  return add(rope);
}

void Graph::kv_write(std::string_view name, ValueId keys, ValueId values, uint32_t layer) {
  const uint32_t columns = cache_layers_.at(layer).heads * cache_layers_.at(layer).head_size;
  require(has_shape(keys, SFP_ROW_PER_TOKEN, columns) && has_shape(values, SFP_ROW_PER_TOKEN, columns), name,
          "each token has a key and a value for each of the layer's heads");
  sfp_op write = make_op(name, SFP_OP_KV_WRITE, SFP_ROW_PER_TOKEN, 0, {.x = keys, .y = values});
  write.layer = layer;
  add(write);
}

ValueId Graph::attention(std::string_view name, ValueId queries, uint32_t layer, float scale, uint32_t window) {
  const uint32_t kv_columns = cache_layers_.at(layer).heads * cache_layers_.at(layer).head_size;
  require(op(queries).rows == SFP_ROW_PER_TOKEN && op(queries).columns % kv_columns == 0, name,
          "each token has the same number of queries for each of the layer's heads");
  sfp_op attention = make_op(name, SFP_OP_ATTENTION, SFP_ROW_PER_TOKEN, op(queries).columns, {.x = queries});
  attention.layer = layer;
  attention.scale = scale;
  attention.window = window;
  return add(attention);
}

ValueId Graph::select(std::string_view name, ValueId x) {
  require(op(x).rows == SFP_ROW_PER_TOKEN, name, "the input has a row for each token");
  return add(make_op(name, SFP_OP_SELECT, SFP_ROW_PER_OUTPUT, op(x).columns, {.x = x}));
}

uint64_t Graph::weight_bytes() const {
  uint64_t bytes = 0;
  for (const sfp_weight& weight : weights_) bytes += bytes_of(weight);
  return bytes;
}

uint64_t Graph::cache_bytes_per_token() const {
  uint64_t bytes = 0;
  for (const sfp_cache_layer& layer : cache_layers_) {
    bytes += 2 * info(Format{layer.format}).bytes_for(uint64_t{layer.heads} * layer.head_size);
  }
  return bytes;
}

sfp_graph Graph::view() const {
  return {.ops = ops_.data(),
          .weights = weights_.data(),
          .cache_layers = cache_layers_.data(),
          .constants = constants_.data(),
          .op_count = static_cast<uint32_t>(ops_.size()),
          .weight_count = static_cast<uint32_t>(weights_.size()),
          .cache_layer_count = static_cast<uint32_t>(cache_layers_.size()),
          .constant_count = static_cast<uint32_t>(constants_.size())};
}

ValueId Graph::add(const sfp_op& op) {
  ops_.push_back(op);
  return {static_cast<sfp_id>(ops_.size() - 1)};
}

bool Graph::is_matrix(WeightId weight, uint32_t rows, uint32_t columns) const {
  const sfp_weight& found = weights_.at(weight.index);
  return found.is_vector == 0 && found.rows == rows && found.columns == columns;
}

bool Graph::is_vector(WeightId weight, uint32_t columns) const {
  const sfp_weight& found = weights_.at(weight.index);
  return found.is_vector != 0 && found.columns == columns;
}

bool Graph::has_shape(ValueId value, sfp_rows rows, uint32_t columns) const {
  return op(value).rows == rows && op(value).columns == columns;
}

uint64_t bytes_of(const sfp_weight& weight) {
  return weight.rows * info(Format{weight.format}).bytes_for(weight.columns);
}

}  // namespace surefoot
