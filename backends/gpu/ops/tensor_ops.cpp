#include "gpu/ops/tensor_ops.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "common/broadcast.h"
#include "gpu/ops/parameters.h"

namespace surefoot::gpu {
namespace {

using backend::Addressing;

constexpr uint32_t kLongestRow = uint32_t{1} << 20;
constexpr uint32_t kDeepestProduct = uint32_t{1} << 19;

std::vector<uint32_t> words_of(const TensorParameters& parameters) {
  const auto all = std::bit_cast<std::array<uint32_t, kMaxParameters - 1>>(parameters);
  return {all.begin(), all.end()};
}

uint32_t is_in_halves(const sfp_op& op) { return Format{op.format} == Format::kF16 ? 1 : 0; }

uint32_t half_inputs(const Lowering& lowering, sfp_id id) {
  const auto [x, y] = lowering.op(id).inputs;
  return is_in_halves(lowering.op(x)) | (y == SFP_NONE ? 0 : is_in_halves(lowering.op(y)) << 1);
}

TensorParameters parameters_for(const Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  TensorParameters parameters{
      .rows = lowering.rows_code(id), .columns = op.columns, .half_result = is_in_halves(op), .epsilon = op.epsilon};
  for (uint32_t i = 0; i < op.post_op_count; ++i) {
    parameters.post_kinds |= (static_cast<uint32_t>(op.post_ops[i].kind) + 1) << (8 * i);
    parameters.post_a.at(i) = op.post_ops[i].a;
    parameters.post_b.at(i) = op.post_ops[i].b;
  }
  return parameters;
}

// Operands are dense, so the shader knows the strides from the sizes.
TensorParameters::Terms terms_of(const Addressing& addressing) {
  TensorParameters::Terms terms;
  for (uint32_t i = 0; i < addressing.count; ++i) {
    terms.divisors.at(i) = addressing.terms.at(i).divisor;
    terms.sizes.at(i) = addressing.terms.at(i).size;
  }
  return terms;
}

TensorParameters::Terms binary_terms(const Lowering& lowering, sfp_id id, sfp_id input) {
  const backend::Extents result = backend::extents_of(lowering.op(id), lowering.rows(id));
  const backend::Extents operand = backend::extents_of(lowering.op(input), lowering.rows(input));
  const Addressing addressing(result, operand, operand.back());
  const Addressing::Term& inner = addressing.terms[0];
  TensorParameters::Terms terms = terms_of(addressing);
  if (operand == result) {
    terms.extra = kSamePlace;
  } else if (addressing.count == 0 || inner.divisor % 4 == 0) {
    terms.extra = kRepeated;
  } else {
    terms.extra = inner.divisor == 1 && inner.size % 4 == 0 ? kAdjacent : kScattered;
  }
  return terms;
}

void add_binary_dispatch(Lowering& lowering, sfp_id id, std::vector<Operand> reads, uint32_t halves,
                         const TensorParameters& parameters) {
  const uint64_t elements = uint64_t{lowering.rows(id)} * parameters.columns;
  lowering.add({.kernel = Kernel{"binary", 0, {halves}},
                .reads = std::move(reads),
                .result = lowering.place(id),
                .parameters = words_of(parameters),
                .grid = {groups_for(elements, 4 * kTensorGroupThreads), 1, 1},
                .ops = {id}});
}

backend::MatmulOperand product_side(std::span<const sfp_op> ops, const sfp_op& op, int side) {
  return backend::matmul_operand(op, ops[op.inputs[side]], ((op.transposed >> side) & 1) != 0);
}

void add_product_dots(Lowering& lowering, sfp_id id, uint64_t elements, TensorParameters parameters) {
  const uint32_t lanes = parameters.depth <= 32 ? 1 : parameters.depth <= 512 ? 16 : 64;
  parameters.terms[0].extra = static_cast<uint32_t>(elements);
  lowering.add({.kernel = Kernel{"product_dots", 0, {half_inputs(lowering, id), lanes}},
                .reads = {lowering.input(id, 0), lowering.input(id, 1)},
                .result = lowering.place(id),
                .parameters = words_of(parameters),
                .grid = {groups_for(elements, kTensorGroupThreads / lanes), 1, 1},
                .ops = {id},
                // Each needs two loads, and so takes as long as several of a tile's.
                .work = {.multiplies = 8 * kFloatSlowness * elements * rounded_up(parameters.depth, 4 * lanes)}});
}

void add_product_tiles(Lowering& lowering, sfp_id id, uint64_t elements, TensorParameters parameters) {
  const uint32_t tiles = lowering.rows(id) / parameters.rows * groups_for(parameters.rows, kProductTile) *
                         groups_for(parameters.columns, kProductTile);
  // Tiles would share words of halves, so the result goes through floats.
  const bool converts = parameters.half_result != 0 && parameters.columns % 2 != 0;
  if (converts) parameters.half_result = 0;
  const Operand result = converts ? lowering.plan.add_value(elements * sizeof(float)) : lowering.place(id);
  lowering.add({.kernel = Kernel{"product_tiles", 0, {half_inputs(lowering, id)}},
                .reads = {lowering.input(id, 0), lowering.input(id, 1)},
                .result = result,
                .parameters = words_of(parameters),
                .grid = {tiles, 1, 1},
                .ops = {id},
                .work = {.multiplies =
                             kFloatSlowness * tiles * kProductTile * kProductTile * rounded_up(parameters.depth, 16)}});
  if (!converts) return;
  add_binary_dispatch(lowering, id, {result, {}}, 0,
                      {.rows = lowering.rows(id), .columns = parameters.columns, .kind = kNoJoin, .half_result = 1});
}

}  // namespace

void require_short_sums(const sfp_graph& graph, const sfp_op& op) {
  const bool normalizes = op.kind == SFP_OP_SOFTMAX || op.kind == SFP_OP_LAYER_NORM || op.kind == SFP_OP_RMS_NORM;
  if (normalizes && op.columns > kLongestRow) {
    fail(SF_ERROR_UNSUPPORTED, "rows of {} elements are longer than the {} that a GPU takes", op.columns, kLongestRow);
  }
  if (op.kind != SFP_OP_MATMUL) return;
  if (const uint32_t depth = product_side({graph.ops, graph.op_count}, op, 0).columns; depth > kDeepestProduct) {
    fail(SF_ERROR_UNSUPPORTED, "sums of {} products are longer than the {} that a GPU takes", depth, kDeepestProduct);
  }
}

void lower_binary(Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  TensorParameters parameters = parameters_for(lowering, id);
  parameters.kind = op.inputs[1] == SFP_NONE ? kNoJoin : static_cast<uint32_t>(op.binary);
  for (size_t side = 0; side < parameters.terms.size(); ++side) {
    if (op.inputs[side] != SFP_NONE) parameters.terms[side] = binary_terms(lowering, id, op.inputs[side]);
  }
  add_binary_dispatch(lowering, id, {lowering.input(id, 0), lowering.input(id, 1)}, half_inputs(lowering, id),
                      parameters);
}

void lower_normalize(Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  uint32_t lanes = op.columns <= 32 ? 4 : op.columns <= 256 ? 16 : kTensorGroupThreads;
  // A group's rows must start on a word.
  if (lanes == kTensorGroupThreads && is_in_halves(op) != 0 && op.columns % 2 != 0) lanes /= 2;
  const uint32_t features = lanes == kTensorGroupThreads ? lowering.context.features(SFP_FEATURE_SUBGROUPS) : 0;
  const Normalization kind = op.kind == SFP_OP_SOFTMAX      ? kSoftmax
                             : op.kind == SFP_OP_LAYER_NORM ? kLayerNorm
                                                            : kRmsNorm;
  lowering.add({.kernel = Kernel{"normalize", features, {half_inputs(lowering, id), lanes, kind}},
                .reads = {lowering.input(id, 0), {}},
                .result = lowering.place(id),
                .parameters = words_of(parameters_for(lowering, id)),
                .grid = {groups_for(lowering.rows(id), kTensorGroupThreads / lanes), 1, 1},
                .ops = {id}});
}

void lower_product(Lowering& lowering, sfp_id id) {
  const backend::MatmulOperand x = product_side(lowering.program.ops, lowering.op(id), 0);
  const backend::MatmulOperand y = product_side(lowering.program.ops, lowering.op(id), 1);
  // The bits of product.glsl. An operand with a single line lies along the depth however it is stored.
  const uint32_t along_depth = (x.column_stride == 1 ? 1 : 0) | (y.row_stride == 1 ? 2 : 0);
  TensorParameters parameters = parameters_for(lowering, id);
  parameters.rows = x.rows;
  parameters.depth = x.columns;
  parameters.kind = along_depth;
  parameters.terms = {terms_of(x.batch), terms_of(y.batch)};

  const bool is_small = uint64_t{x.rows} * y.columns <= 256;
  const bool is_thin = std::min(x.rows, y.columns) <= 4 && (along_depth == 3 || parameters.depth <= 32);
  const uint64_t elements = uint64_t{lowering.rows(id)} * y.columns;
  (is_small || is_thin ? add_product_dots : add_product_tiles)(lowering, id, elements, parameters);
}

}  // namespace surefoot::gpu
