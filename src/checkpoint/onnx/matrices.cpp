#include "checkpoint/onnx/matrices.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "checkpoint/bad_file.h"
#include "checkpoint/settings.h"
#include "quant/coded_rows.h"

namespace surefoot::onnx {
namespace {

using Numbers = std::vector<double>;

// All but where it lies.
Tensor float_shape(const Nodes& nodes, const Node& node, const Constant& constant, size_t rank) {
  const std::optional<Format> format = float_format_of(constant.type);
  if (!format) nodes.reject(node, formatted("its weights are of {}, and not floats", name_of(constant.type)));
  if (constant.shape.size() != rank || std::ranges::max(constant.shape) > kMaxEmbeddingRows) {
    nodes.reject(
        node, formatted("{} is not a {} within the limits", in_quotes(constant.name), rank == 1 ? "vector" : "matrix"));
  }
  return {.format = *format, .shape = constant.shape, .stored_name = in_quotes(constant.name)};
}

Tensor placed(Tensor tensor, FileRange range) {
  tensor.file = std::move(range.file);
  tensor.offset = range.offset;
  return tensor;
}

Tensor float_tensor(Nodes& nodes, const Node& node, size_t index, size_t rank) {
  const Constant& constant = nodes.constant_input(node, index);
  Tensor tensor = float_shape(nodes, node, constant, rank);
  return placed(std::move(tensor), nodes.storage().locate(constant));
}

// MatMul keeps a matrix as {inputs, outputs}.
Tensor transposed_tensor(Nodes& nodes, const Node& node, size_t index) {
  Tensor tensor = float_tensor(nodes, node, index, 2);
  const auto stride = static_cast<uint32_t>(info(tensor.format).bytes_for(tensor.shape[1]));
  tensor.layout = {.kind = SFP_LAYOUT_COLUMNS, .stride = stride};
  std::swap(tensor.shape[0], tensor.shape[1]);
  return tensor;
}

sfp_layout code_layout(const Nodes& nodes, const Node& node, double default_group) {
  const double bits = node.number("bits", 4);
  if (bits != 4 && bits != 8) {
    nodes.reject(node, formatted("its weights are quantised to {} bits, and Surefoot reads 4 or 8", bits));
  }
  const uint32_t group = nodes.count(node, "block_size", kMaxWidth, default_group);
  if (group < 16 || !std::has_single_bit(group)) {
    nodes.reject(node, formatted("block_size is {}, and not a power of 2 from 16 up", group));
  }
  return {.kind = SFP_LAYOUT_CODES, .bits = static_cast<uint32_t>(bits), .group = group};
}

FileRange locate_exactly(Nodes& nodes, const Node& node, const Constant& constant, uint64_t bytes) {
  if (bytes_of(constant) != bytes) {
    nodes.reject(node, formatted("{} has {} bytes, where the matrix needs {}", in_quotes(constant.name),
                                 bytes_of(constant), bytes));
  }
  return nodes.storage().locate(constant);
}

// Both operators have their scales and zero points as inputs 2 and 3.
Tensor coded_tensor(Nodes& nodes, const Node& node, const Constant& codes, sfp_layout layout, uint64_t rows,
                    uint64_t columns) {
  const FileRange range = locate_exactly(nodes, node, codes, rows * layout.stride);
  Tensor tensor{.shape = {rows, columns}, .file = range.file, .offset = range.offset};
  tensor.stored_name = in_quotes(codes.name);

  const Constant& scales = nodes.constant_input(node, 2);
  const std::optional<Format> scale_format = float_format_of(scales.type);
  if (!scale_format) nodes.reject(node, formatted("its scales are of {}, and not floats", name_of(scales.type)));
  const uint64_t groups = (columns + layout.group - 1) / layout.group;
  const uint64_t scale_bytes = info(*scale_format).bytes_for(rows * groups);
  layout.scale_format = static_cast<uint32_t>(*scale_format);
  tensor.scales = locate_exactly(nodes, node, scales, scale_bytes);

  const bool has_zero_points = !node.input(3).empty();
  if (has_zero_points) {
    const Constant& zeros = nodes.constant_input(node, 3);
    if (zeros.type == codes.type) {
      // Where bytes hold two, each row starts a new byte.
      const bool is_padded = zeros.type == Type::kUint8 && layout.bits == 4;
      layout.zero_stride = static_cast<uint32_t>(groups + (is_padded ? groups % 2 : 0));
    } else if (zeros.type != scales.type) {
      nodes.reject(node, formatted("its zero points are of {}", name_of(zeros.type)));
    }
    const uint64_t packed_bytes = ((rows * layout.zero_stride * layout.bits) + 7) / 8;
    tensor.zero_points = locate_exactly(nodes, node, zeros, layout.zero_stride > 0 ? packed_bytes : scale_bytes);
  }

  const uint64_t sampled = nodes.storage().is_present(scales) ? std::min<uint64_t>(scales.elements, 1024) : 0;
  const Numbers sample = nodes.storage().read(scales, (scales.elements - sampled) / 2, sampled);
  tensor.format = format_for_codes(layout, columns, has_zero_points, std::vector<float>(sample.begin(), sample.end()));
  tensor.layout = layout;
  return tensor;
}

// GPTQ's exports say which group each column is in, even where that is the usual one.
void require_groups_in_order(Nodes& nodes, const Node& node, uint64_t columns, uint32_t group) {
  const Constant& indices = nodes.constant_input(node, 4);
  if (indices.elements != columns) nodes.reject(node, "g_idx does not have a group for each column");
  if (!nodes.storage().is_present(indices)) return;
  const Numbers groups = nodes.storage().read(indices, 0, columns);
  for (uint64_t column = 0; column < columns; ++column) {
    if (const uint64_t usual = column / group; groups[column] != static_cast<double>(usual)) {
      nodes.reject(node, "its g_idx reorders the columns, as GPTQ's desc_act does; export it without that");
    }
  }
}

Projection read_n_bits(Nodes& nodes, const Node& node) {
  nodes.allow(node, {0, 1, 2, 3, 4, 5}, {"K", "N", "bits", "block_size", "accuracy_level", "weight_prepacked"});
  nodes.require(node, "weight_prepacked", 0, 0);
  const uint32_t rows = nodes.count(node, "N", kMaxEmbeddingRows);
  const uint32_t columns = nodes.count(node, "K", kMaxWidth);
  sfp_layout layout = code_layout(nodes, node, 0);
  layout.stride = (columns + layout.group - 1) / layout.group * layout.group * layout.bits / 8;
  const Constant& codes = nodes.constant_input(node, 1);
  if (codes.type != Type::kUint8) nodes.reject(node, formatted("its codes are of {}", name_of(codes.type)));
  if (!node.input(4).empty()) require_groups_in_order(nodes, node, columns, layout.group);

  Projection projection{nodes.uncast(node.input(0)), coded_tensor(nodes, node, codes, layout, rows, columns)};
  if (!node.input(5).empty()) projection.bias = float_tensor(nodes, node, 5, 1);
  return projection;
}

Projection read_product(Nodes& nodes, Value value) {
  if (const Node* node = nodes.find(value, "com.microsoft.MatMulNBits")) return read_n_bits(nodes, *node);
  const Node& node = nodes.expect(value, "MatMul", "a MatMul or a MatMulNBits");
  nodes.allow(node, {0, 1});
  return {nodes.uncast(node.input(0)), transposed_tensor(nodes, node, 1)};
}

Projection read_biased_product(Nodes& nodes, Value value) {
  const Node* add = nodes.find(value, "Add");
  if (add != nullptr && nodes.constant(add->input(1)) == nullptr) nodes.reject(*add, "it does not add a bias");
  Projection projection = read_product(nodes, add != nullptr ? add->input(0) : value);
  if (add != nullptr) {
    if (projection.bias) nodes.reject(*add, "it adds a second bias");
    projection.bias = float_tensor(nodes, *add, 1, 1);
  }
  if (projection.bias && projection.bias->shape[0] != projection.outputs()) {
    refuse(SF_ERROR_CORRUPT, nodes.storage().file(), "the bias {} has {} elements for {} outputs",
           projection.bias->stored_name, projection.bias->shape[0], projection.outputs());
  }
  return projection;
}

Projection read_part(Nodes& nodes, const Node& split, Value value) {
  nodes.recognise(split);
  nodes.allow(split, {0, 1}, {"axis", "num_outputs"});
  if (split.number("axis", 0) != 2) nodes.require(split, "axis", -1, 0);
  const Projection whole = read_biased_product(nodes, split.input(0));
  const auto total = static_cast<double>(whole.outputs());
  const size_t parts = split.outputs.size();
  const Numbers sizes =
      split.input(1).empty() ? Numbers(parts, total / static_cast<double>(parts)) : nodes.numbers(split.input(1));
  const auto is_size = [&](double size) { return size >= 1 && size <= total && size == std::floor(size); };
  if (sizes.size() != parts || !std::ranges::all_of(sizes, is_size) ||
      std::accumulate(sizes.begin(), sizes.end(), 0.0) != total) {
    nodes.reject(split, formatted("its parts do not add up to the {} features of its input", total));
  }
  const auto size = sizes.begin() + (std::ranges::find(split.outputs, value) - split.outputs.begin());
  return whole.part(static_cast<uint64_t>(std::accumulate(sizes.begin(), size, 0.0)), static_cast<uint64_t>(*size));
}

// A table that is tied to a MatMulNBits has that node's codes, with the blocks of each row joined by a Reshape.
Tensor read_coded_embedding(Nodes& nodes, const Node& gather, uint32_t width, bool is_sliced) {
  nodes.allow(gather, {0, 1, 2, 3}, {"bits", "block_size", "gather_axis", "quantize_axis"});
  nodes.require(gather, "gather_axis", 0, 0);
  nodes.require(gather, "quantize_axis", 1, 1);
  const Node* reshape = nodes.find(gather.input(0), "Reshape");
  const Constant& codes = nodes.constant_input(reshape != nullptr ? *reshape : gather, 0);
  const Numbers shape =
      reshape != nullptr ? nodes.numbers(reshape->input(1)) : Numbers(codes.shape.begin(), codes.shape.end());
  const auto is_size = [](double size) { return size >= 1 && size <= kMaxEmbeddingRows; };
  if (shape.size() != 2 || !std::ranges::all_of(shape, is_size)) nodes.reject(gather, "its table is not a matrix");

  sfp_layout layout = code_layout(nodes, gather, 128);
  layout.is_signed = codes.type == Type::kInt4 ? 1 : 0;
  // With no zero points, unsigned nibbles that are not packed into bytes count from 0 and not from the middle.
  const bool is_nibbles =
      layout.bits == 4 && (codes.type == Type::kInt4 || (codes.type == Type::kUint4 && !gather.input(3).empty()));
  if (!is_nibbles && codes.type != Type::kUint8) {
    nodes.reject(gather, formatted("its codes are of {}", name_of(codes.type)));
  }
  const auto row_bits = static_cast<uint32_t>(shape[1]) * (is_nibbles ? 4 : 8);
  const uint32_t features = row_bits / layout.bits;
  if (row_bits % 8 != 0 || features < width || (features > width && !is_sliced)) {
    nodes.reject(gather, formatted("its rows have {} features, and the model's width is {}", features, width));
  }
  layout.stride = row_bits / 8;
  return coded_tensor(nodes, gather, codes, layout, static_cast<uint64_t>(shape[0]), width);
}

}  // namespace

Projection Projection::part(uint64_t first, uint64_t count) const {
  Projection cut = *this;
  Tensor& matrix = cut.weight;
  const sfp_layout& layout = matrix.layout;
  matrix.shape[0] = count;
  if (layout.kind == SFP_LAYOUT_COLUMNS) {
    matrix.offset += info(matrix.format).bytes_for(first);
  } else {
    const uint64_t groups = (matrix.shape[1] + layout.group - 1) / layout.group;
    const uint64_t scale_bytes = info(Format{layout.scale_format}).bytes_for(first * groups);
    matrix.offset += first * layout.stride;
    matrix.scales.offset += scale_bytes;
    if (!matrix.zero_points.file.empty()) {
      matrix.zero_points.offset += layout.zero_stride > 0 ? first * layout.zero_stride * layout.bits / 8 : scale_bytes;
    }
  }
  if (cut.bias) {
    cut.bias->shape[0] = count;
    cut.bias->offset += info(cut.bias->format).bytes_for(first);
  }
  return cut;
}

Projection read_projection(Nodes& nodes, Value value) {
  value = nodes.uncast(value);
  const Node* source = nodes.producer(value);
  return source != nullptr && source->op == "Split" ? read_part(nodes, *source, value)
                                                    : read_biased_product(nodes, value);
}

Tensor read_embedding(Nodes& nodes, Value value, Value ids, uint32_t width) {
  constexpr std::string_view kCoded = "com.microsoft.GatherBlockQuantized";
  const Node* slice = nodes.find(value, "Slice");  // It drops what pads a row to whole blocks.
  if (slice != nullptr) {
    nodes.allow(*slice, {0, 1, 2, 3});
    if (nodes.numbers(slice->input(1)) != Numbers{0} ||
        nodes.numbers(slice->input(2)) != Numbers{static_cast<double>(width)} ||
        nodes.numbers(slice->input(3)) != Numbers{-1}) {
      nodes.reject(*slice, formatted("it does not keep the first {} features", width));
    }
  }
  const Node* coded =
      slice != nullptr ? &nodes.expect(slice->input(0), kCoded, "a quantised embedding") : nodes.find(value, kCoded);
  const Node& gather = coded != nullptr ? *coded : nodes.expect(value, "Gather", "the embedding's Gather");
  if (gather.input(1) != ids) nodes.reject_source(gather.input(1), "the token ids");
  if (coded != nullptr) return read_coded_embedding(nodes, gather, width, slice != nullptr);

  nodes.allow(gather, {0, 1}, {"axis"});
  nodes.require(gather, "axis", 0, 0);
  const Node* transpose = nodes.find(gather.input(0), "Transpose");
  if (transpose == nullptr) return float_tensor(nodes, gather, 0, 2);
  nodes.require(*transpose, "perm", 1, 1);  // Of two axes, the first says which order they have.
  return transposed_tensor(nodes, *transpose, 0);
}

Tensor read_gains(Nodes& nodes, const Node& node, size_t index) {
  const Constant& constant = nodes.constant_input(node, index);
  if (constant.listed.empty() || constant.type == Type::kFloat) return float_tensor(nodes, node, index, 1);
  Tensor tensor = float_shape(nodes, node, constant, 1);
  tensor.layout = {.kind = SFP_LAYOUT_VARINTS, .stride = static_cast<uint32_t>(constant.listed.size())};
  return placed(std::move(tensor), nodes.storage().locate_list(constant));
}

}  // namespace surefoot::onnx
