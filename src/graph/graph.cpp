#include "graph/graph.h"

#include <algorithm>

#include "base/error.h"
#include "base/path.h"
#include "quant/weight_reader.h"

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

// Of a step's rows, `shape` gives only the length.
sfp_op make_tensor_op(std::string_view name, sfp_op_kind kind, sfp_rows rows, const Shape& shape, Uses uses,
                      std::span<const sfp_post_op> post_ops = {}) {
  require(shape.elements() > 0, name, "no dimension is empty");
  require(post_ops.size() <= SFP_MAX_POST_OPS, name, "there are at most four post-ops");
  sfp_op op = make_op(name, kind, rows, shape.columns(), uses);
  if (rows == SFP_ROWS_FIXED) std::copy_n(shape.sizes.begin(), std::size(op.outer), op.outer);
  op.post_op_count = static_cast<uint32_t>(post_ops.size());
  std::ranges::copy(post_ops, op.post_ops);
  return op;
}

bool has_positions(const sfp_op& op) { return op.rows == SFP_ROW_PER_TOKEN || op.rows == SFP_ROW_PER_FRAME; }

void require_step_rows(const sfp_op& input, std::string_view name) {
  require(input.rows != SFP_ROWS_FIXED, name, "the input's rows are the step's");
}

}  // namespace

WeightId Graph::add_weight(const Tensor& tensor, Format format) {
  const auto name_of = [&](const std::filesystem::path& file) { return paths_.insert(to_utf8(file)).first->c_str(); };
  const auto range_of = [&](const FileRange& range) {
    return sfp_range{range.file.empty() ? nullptr : name_of(range.file), range.offset};
  };
  const bool vector = tensor.shape.size() == 1;
  weights_.push_back({.path = name_of(tensor.file),
                      .offset = tensor.offset,
                      .rows = vector ? 1 : static_cast<uint32_t>(tensor.shape.front()),
                      .columns = static_cast<uint32_t>(tensor.shape.back()),
                      .stored_format = static_cast<uint32_t>(tensor.format),
                      .format = static_cast<uint32_t>(format),
                      .is_vector = vector ? 1U : 0U,
                      .layout = tensor.layout,
                      .scales = range_of(tensor.scales),
                      .zero_points = range_of(tensor.zero_points)});
  return {static_cast<sfp_id>(weights_.size() - 1)};
}

WeightId Graph::add_weight(sfp_weight weight) {
  for (const char** path : paths_in(weight)) {
    if (*path != nullptr) *path = paths_.insert(*path).first->c_str();
  }
  weights_.push_back(weight);
  return {static_cast<sfp_id>(weights_.size() - 1)};
}

uint32_t Graph::add_cache_layer(uint32_t heads, uint32_t head_size, Format format) {
  cache_layers_.push_back({heads, head_size, static_cast<uint32_t>(format)});
  return static_cast<uint32_t>(cache_layers_.size() - 1);
}

Rotation Graph::add_rotation(uint32_t head_size, std::span<const float> frequencies, bool interleaved, float magnitude,
                             std::span<const float> long_frequencies) {
  const auto first = static_cast<uint32_t>(constants_.size());
  const auto pairs = static_cast<uint32_t>(frequencies.size());
  require(long_frequencies.empty() || long_frequencies.size() == pairs, "rope", "each pair has both frequencies");
  constants_.insert(constants_.end(), frequencies.begin(), frequencies.end());
  constants_.insert(constants_.end(), long_frequencies.begin(), long_frequencies.end());
  return {head_size, pairs, interleaved, first, long_frequencies.empty() ? first : first + pairs, magnitude};
}

ValueId Graph::input(std::string_view name, uint32_t columns, sfp_rows rows) {
  return add(make_op(name, SFP_OP_INPUT, rows, columns, {}));
}

ValueId Graph::embed(std::string_view name, WeightId table, float scale) {
  const sfp_weight& weight = weights_.at(table.index);
  require(weight.is_vector == 0, name, "the table is a matrix");
  sfp_op embedding = make_op(name, SFP_OP_EMBED, SFP_ROW_PER_TOKEN, weight.columns, {.v = table});
  embedding.scale = scale;
  return add(embedding);
}

ValueId Graph::rms_norm(std::string_view name, ValueId x, WeightId gains, float epsilon, const NormExtras& extras) {
  const auto& [head_size, gain_offset, residual] = extras;
  const uint32_t columns = op(x).columns;
  if (gains.index != SFP_NONE) {
    require_step_rows(op(x), name);
    require(head_size == 0 || columns % head_size == 0, name, "each row has whole heads");
    require(is_vector(gains, head_size != 0 ? head_size : columns), name, "there is a gain for each feature");
    require(residual.index == SFP_NONE || has_shape(residual, op(x).rows, columns), name,
            "the residual has the result's shape");
  } else {
    require(head_size == 0 && gain_offset == 0 && residual.index == SFP_NONE, name, "only gains come with extras");
  }
  sfp_op norm = make_tensor_op(name, SFP_OP_RMS_NORM, op(x).rows, shape_of(op(x)), {.x = x, .y = residual, .v = gains});
  norm.epsilon = epsilon;
  norm.gain_offset = gain_offset;
  norm.head_size = head_size;
  return add(norm);
}

ValueId Graph::gain(std::string_view name, ValueId x, WeightId gains) {
  require_step_rows(op(x), name);
  require(is_vector(gains, op(x).columns), name, "there is a gain for each feature");
  return add(make_op(name, SFP_OP_GAIN, op(x).rows, op(x).columns, {.x = x, .v = gains}));
}

ValueId Graph::linear(std::string_view name, ValueId x, WeightId matrix, WeightId bias, ValueId residual) {
  const uint32_t outputs = weights_.at(matrix.index).rows;
  require_step_rows(op(x), name);
  require(is_matrix(matrix, outputs, op(x).columns), name, "the matrix has a column for each input");
  require(bias.index == SFP_NONE || is_vector(bias, outputs), name, "there is a bias for each output");
  require(residual.index == SFP_NONE || has_shape(residual, op(x).rows, outputs), name,
          "the residual has the result's shape");
  return add(make_op(name, SFP_OP_LINEAR, op(x).rows, outputs, {x, residual, matrix, bias}));
}

ValueId Graph::gelu_linear(std::string_view name, ValueId x, WeightId matrix, WeightId bias) {
  const ValueId product = linear(name, x, matrix, bias);
  ops_.back().gelu = 1;
  return product;
}

ValueId Graph::capped_linear(std::string_view name, ValueId x, WeightId matrix, WeightId bias, float cap) {
  require(cap >= 0, name, "the cap is not negative");
  const ValueId product = linear(name, x, matrix, bias);
  ops_.back().cap = cap;
  return product;
}

ValueId Graph::gated_linear(std::string_view name, ValueId x, WeightId gate, WeightId up, sfp_gating gating) {
  const uint32_t outputs = weights_.at(gate.index).rows;
  require_step_rows(op(x), name);
  require(is_matrix(gate, outputs, op(x).columns) && is_matrix(up, outputs, op(x).columns), name,
          "the matrices have one shape, with a column for each input");
  sfp_op gated = make_op(name, SFP_OP_GATED_LINEAR, op(x).rows, outputs, {.x = x, .v = gate, .w = up});
  gated.gating = gating;
  return add(gated);
}

ValueId Graph::gate(std::string_view name, ValueId gate, ValueId up, sfp_gating gating) {
  require_step_rows(op(gate), name);
  require(has_shape(up, op(gate).rows, op(gate).columns), name, "the inputs have one shape");
  sfp_op gated = make_op(name, SFP_OP_GATE, op(gate).rows, op(gate).columns, {.x = gate, .y = up});
  gated.gating = gating;
  return add(gated);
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
  rope.long_frequencies = rotation.long_frequencies;
  rope.scale = rotation.magnitude;
  return add(rope);
}

void Graph::kv_write(std::string_view name, ValueId keys, ValueId values, uint32_t layer) {
  const uint32_t columns = cache_layers_.at(layer).heads * cache_layers_.at(layer).head_size;
  const sfp_rows rows = op(keys).rows;
  require(has_positions(op(keys)) && op(keys).columns == columns && has_shape(values, rows, columns), name,
          "each token or frame has a key and a value for each of the layer's heads");
  sfp_op write = make_op(name, SFP_OP_KV_WRITE, rows, 0, {.x = keys, .y = values});
  write.layer = layer;
  add(write);
}

ValueId Graph::attention(std::string_view name, ValueId queries, uint32_t layer, float scale, uint32_t window,
                         float cap) {
  const uint32_t kv_columns = cache_layers_.at(layer).heads * cache_layers_.at(layer).head_size;
  require(op(queries).rows == SFP_ROW_PER_TOKEN && op(queries).columns % kv_columns == 0, name,
          "each token has the same number of queries for each of the layer's heads");
  require(cap == 0 || (cap > 0 && scale > 0), name, "a cap and its scale are above zero");
  sfp_op attention = make_op(name, SFP_OP_ATTENTION, SFP_ROW_PER_TOKEN, op(queries).columns, {.x = queries});
  attention.layer = layer;
  attention.scale = scale;
  attention.window = window;
  attention.cap = cap;
  return add(attention);
}

ValueId Graph::attention_over_frames(std::string_view name, ValueId queries, uint32_t layer, float scale) {
  const uint32_t columns = cache_layers_.at(layer).heads * cache_layers_.at(layer).head_size;
  require(has_positions(op(queries)) && op(queries).columns == columns, name,
          "each token or frame has a query for each of the layer's heads");
  sfp_op attention = make_op(name, SFP_OP_ATTENTION, op(queries).rows, columns, {.x = queries});
  attention.layer = layer;
  attention.scale = scale;
  attention.over_frames = 1;
  return add(attention);
}

ValueId Graph::position(std::string_view name, ValueId x, WeightId table) {
  require(has_positions(op(x)) && is_matrix(table, weights_.at(table.index).rows, op(x).columns), name,
          "each token or frame is as long as a row of the table");
  return add(make_op(name, SFP_OP_POSITION, op(x).rows, op(x).columns, {.x = x, .v = table}));
}

ValueId Graph::taps(std::string_view name, ValueId even, ValueId odd) {
  require(op(even).rows == SFP_ROW_PER_FRAME && has_shape(odd, SFP_ROW_PER_FRAME, op(even).columns), name,
          "the inputs have one shape, with a row for each frame");
  return add(make_op(name, SFP_OP_TAPS, SFP_ROW_PER_FRAME, 3 * op(even).columns, {.x = even, .y = odd}));
}

ValueId Graph::select(std::string_view name, ValueId x) {
  require(op(x).rows == SFP_ROW_PER_TOKEN, name, "the input has a row for each token");
  return add(make_op(name, SFP_OP_SELECT, SFP_ROW_PER_OUTPUT, op(x).columns, {.x = x}));
}

ValueId Graph::tensor(std::string_view name, const Shape& shape, Format format) {
  require(format == Format::kF32 || format == Format::kF16, name, "a tensor is in F32 or F16");
  const ValueId value = add(make_tensor_op(name, SFP_OP_INPUT, SFP_ROWS_FIXED, shape, {}));
  store_as(value, format);
  return value;
}

ValueId Graph::layer_norm(std::string_view name, ValueId x, float epsilon, WeightId gains, WeightId bias) {
  if (gains.index != SFP_NONE) {
    require_step_rows(op(x), name);
    require(is_vector(gains, op(x).columns) && is_vector(bias, op(x).columns), name,
            "there is a gain and a bias for each feature");
  }
  sfp_op norm = make_tensor_op(name, SFP_OP_LAYER_NORM, op(x).rows, shape_of(op(x)), {.x = x, .v = gains, .w = bias});
  norm.epsilon = epsilon;
  return add(norm);
}

ValueId Graph::softmax(std::string_view name, ValueId x) {
  return add(make_tensor_op(name, SFP_OP_SOFTMAX, op(x).rows, shape_of(op(x)), {.x = x}));
}

ValueId Graph::matmul(std::string_view name, ValueId x, ValueId y, uint32_t transposed,
                      std::span<const sfp_post_op> post_ops) {
  require(op(x).rows == SFP_ROWS_FIXED && op(y).rows == SFP_ROWS_FIXED, name, "the inputs have fixed rows");
  const std::optional<Shape> shape = product_shape(shape_of(op(x)), shape_of(op(y)), transposed);
  require(shape.has_value(), name, "x has a column for each row of y, and the other dimensions broadcast");
  sfp_op product = make_tensor_op(name, SFP_OP_MATMUL, SFP_ROWS_FIXED, *shape, {.x = x, .y = y}, post_ops);
  product.transposed = transposed;
  return add(product);
}

ValueId Graph::binary(std::string_view name, sfp_binary kind, ValueId x, ValueId y,
                      std::span<const sfp_post_op> post_ops) {
  const sfp_op& first = op(x);
  const sfp_op& second = y.index == SFP_NONE ? first : op(y);
  const std::optional<Shape> shape = broadcast_shape(shape_of(first), shape_of(second));
  require(shape.has_value(), name, "the inputs broadcast");
  const bool has_fixed_rows = first.rows == SFP_ROWS_FIXED || second.rows == SFP_ROWS_FIXED;
  require(first.rows == second.rows || (has_fixed_rows && shape->elements() == shape->columns()), name,
          "the inputs have one kind of rows, or one of them is a single fixed row");
  const sfp_rows rows = first.rows == SFP_ROWS_FIXED ? second.rows : first.rows;
  sfp_op joined = make_tensor_op(name, SFP_OP_BINARY, rows, *shape, {.x = x, .y = y}, post_ops);
  joined.binary = kind;
  return add(joined);
}

ValueId Graph::writer_for(ValueId attention) const {
  const sfp_op& reader = op(attention);
  const sfp_rows rows = reader.over_frames != 0 ? SFP_ROW_PER_FRAME : SFP_ROW_PER_TOKEN;
  for (sfp_id id = attention.index; id-- > 0;) {
    if (ops_[id].kind == SFP_OP_KV_WRITE && ops_[id].layer == reader.layer && ops_[id].rows == rows) return {id};
  }
  fail(SF_ERROR_INTERNAL, "op {} reads a cache that nothing writes", reader.name);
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
