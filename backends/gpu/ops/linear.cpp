// Multiplies by weights: one row at a time where the rows are few, and otherwise in tiles.

#include <algorithm>

#include "gpu/ops/kernel_choice.h"
#include "gpu/ops/lowering.h"
#include "gpu/ops/parameters.h"

namespace surefoot::gpu {
namespace {

// One matrix times the first input of `op`.
struct Product {
  sfp_id op;
  const Weight* matrix;
  uint32_t bias = SFP_NONE;  // In the program's vectors.
  Combine combine = Combine::kNothing;
  Operand y;
  Operand result;
};

// A norm or a gain that was folded into a product's input.
struct Norm {
  sfp_id op = SFP_NONE;
  uint32_t gains = SFP_NONE;
  float epsilon = 0;
};

Norm norm_before(const Lowering& lowering, sfp_id id) {
  const sfp_id norm = lowering.folded_into(id, 0);
  if (norm == SFP_NONE) return {};
  return {norm, lowering.program.gains_at.at(norm), epsilon_of(lowering.op(norm))};
}

Combine combine_of(const sfp_op& linear) {
  if (linear.gelu != 0) return Combine::kGelu;
  if (linear.cap != 0) return Combine::kCap;
  return linear.inputs[1] == SFP_NONE ? Combine::kNothing : Combine::kAddY;
}

Product product_of(const Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  return {.op = id,
          .matrix = lowering.program.weights[op.weights[0]],
          .bias = op.weights[1] == SFP_NONE ? SFP_NONE : lowering.program.vector_at.at(op.weights[1]),
          .combine = combine_of(op),
          .y = lowering.input(id, 1)};
}

// Appends where a piece's products go. `start` is the product's place in what the dispatch binds, in floats.
void add_target(Dispatch& dispatch, const Lowering& lowering, const Product& product, const Weight::Piece& piece,
                uint32_t start = 0) {
  for (const uint32_t word : {piece.rows, lowering.op(product.op).columns, start + piece.first_row,
                              product.bias == SFP_NONE ? SFP_NONE : product.bias + piece.first_row}) {
    dispatch.parameters.push_back(word);
  }
  dispatch.reads.push_back({piece.memory.whole()});
}

// Piece `index` of up to three matrices of one format, whose results lie in `results`. Or of two, if gated.
void add_matvec(Lowering& lowering, std::span<const Product> products, size_t index, Operand results, bool gated) {
  const Product& first = products.front();
  const MatrixLayout& layout = first.matrix->layout;
  const Norm norm = norm_before(lowering, first.op);
  const uint32_t rows = lowering.rows(first.op);
  const auto matrices = static_cast<uint32_t>(gated ? 1 : products.size());

  Dispatch dispatch{.kernel = matvec_kernel(lowering.context, layout, matrices, gated),
                    .reads = {lowering.input(first.op, 0), first.y, {lowering.program.vectors.whole()}},
                    .result = results,
                    .parameters = {layout.columns, layout.runs, layout.tile_quads, norm.gains, bits_of(norm.epsilon),
                                   static_cast<uint32_t>(first.combine), rows},
                    .grid = {0, 1, 1}};
  for (const Product& product : products) {
    const Weight::Piece& piece = product.matrix->pieces[index];
    const auto start = static_cast<uint32_t>((product.result.range.offset - results.range.offset) / sizeof(float));
    add_target(dispatch, lowering, product, piece, start);
    dispatch.weight_bytes += rows * piece.memory.bytes;
    if (gated && &product != &first) continue;
    dispatch.grid[0] += rows * groups_for(piece.rows, kTileRows);
    dispatch.ops.push_back(product.op);
  }
  constexpr size_t kWordsUpToTheLastTarget = 19;
  dispatch.parameters.resize(kWordsUpToTheLastTarget);
  dispatch.parameters.push_back(bits_of(lowering.op(first.op).cap));
  dispatch.parameters.push_back(static_cast<uint32_t>(lowering.op(first.op).gating));
  dispatch.work.bytes = dispatch.weight_bytes;
  dispatch.reads.resize(6);
  dispatch.ops.push_back(norm.op);
  lowering.add(std::move(dispatch));
}

// The fastest arithmetic that a format allows. F32 weights are taken to be F32 for a reason.
uint32_t tiled_features(const Context& context, const MatrixLayout& layout) {
  if (layout.format == Format::kF32) return 0;
  if (context.features(SFP_FEATURE_COOPERATIVE_MATRIX) != 0) return SFP_FEATURE_COOPERATIVE_MATRIX;
  if (layout.code_bits <= 8 && context.features(SFP_FEATURE_INTEGER_DOT) != 0) return SFP_FEATURE_INTEGER_DOT;
  return context.features(SFP_FEATURE_FP16);
}

// How `prepare` lays a product's rows out: as tiles, and then a quad for each row's scale.
struct Tiling {
  Tiling(const Lowering& lowering, const Product& product)
      : rows(lowering.rows(product.op)),
        slices(2 * product.matrix->layout.runs),
        kernels(tiled_kernels(lowering.context, product.matrix->layout,
                              tiled_features(lowering.context, product.matrix->layout), rows)),
        tiles(groups_for(rows, kernels.tile_rows)) {
    const uint32_t rounding = kernels.prepare.features & (SFP_FEATURE_INTEGER_DOT | SFP_FEATURE_FP16);
    const uint32_t parts =
        rounding == SFP_FEATURE_INTEGER_DOT ? kByteParts : (rounding == SFP_FEATURE_FP16 ? kHalfParts : kFloatParts);
    row_scales = tiles * kernels.tile_rows * slices * parts;
  }

  uint32_t rows;
  uint32_t slices;
  TiledKernels kernels;
  uint32_t tiles;
  uint32_t row_scales;  // Where they start, in quads.
};

Operand prepared_rows(Lowering& lowering, const Product& product, const Tiling& tiling) {
  Operand& prepared = lowering.prepared[{lowering.op(product.op).inputs[0], tiling.kernels.prepare}];
  if (prepared.range.bytes != 0) return prepared;
  prepared = lowering.plan.add_value((uint64_t{tiling.row_scales} + tiling.rows) * kQuadBytes);
  const Norm norm = norm_before(lowering, product.op);
  const uint32_t columns = product.matrix->layout.columns;
  lowering.add({.kernel = tiling.kernels.prepare,
                .reads = {lowering.input(product.op, 0), {lowering.program.vectors.whole()}},
                .result = prepared,
                .parameters = {lowering.rows_code(product.op), columns, tiling.slices, norm.gains,
                               bits_of(norm.epsilon), tiling.row_scales},
                .grid = {tiling.rows, 1, 1},
                .ops = {norm.op, product.op}});
  return prepared;
}

void add_matmul(Lowering& lowering, const Product& product, const Weight::Piece& piece) {
  const MatrixLayout& layout = product.matrix->layout;
  const Tiling tiling(lowering, product);
  const uint64_t slowness = tiling.kernels.multiply.features == 0 ? kFloatSlowness : 1;
  Dispatch dispatch{
      .kernel = tiling.kernels.multiply,
      .reads = {prepared_rows(lowering, product, tiling), product.y, {lowering.program.vectors.whole()}},
      .result = product.result,
      .parameters = {lowering.rows_code(product.op), tiling.slices, layout.tile_quads, tiling.row_scales,
                     static_cast<uint32_t>(product.combine), tiling.tiles, bits_of(lowering.op(product.op).cap)},
      .grid = {tiling.tiles * groups_for(piece.rows, tiling.kernels.tile_outputs), 1, 1},
      .ops = {product.op},
      .work = {.multiplies = slowness * tiling.tiles * tiling.kernels.tile_rows * piece.rows * layout.columns},
      .weight_bytes = tiling.tiles * piece.memory.bytes};
  add_target(dispatch, lowering, product, piece);
  lowering.add(std::move(dispatch));
}

void add_product(Lowering& lowering, const Product& product) {
  for (size_t index = 0; index < product.matrix->pieces.size(); ++index) {
    if (lowering.rows(product.op) <= kFewRows) {
      add_matvec(lowering, {&product, 1}, index, product.result, false);
    } else {
      add_matmul(lowering, product, product.matrix->pieces[index]);
    }
  }
}

// The linear ops from `id` on that one dispatch can take with it, such as a layer's queries, keys and values.
std::vector<Product> products_beside(const Lowering& lowering, sfp_id id) {
  std::vector<Product> products;
  const Format format = product_of(lowering, id).matrix->layout.format;
  for (sfp_id other = id; other < lowering.program.ops.size() && products.size() < 3; ++other) {
    const sfp_op& op = lowering.op(other);
    if (op.kind != SFP_OP_LINEAR || op.inputs[0] != lowering.op(id).inputs[0]) break;
    const Product product = product_of(lowering, other);
    if (product.combine != Combine::kNothing) break;
    if (product.matrix->layout.format == format && product.matrix->pieces.size() == 1 &&
        lowering.operands[other].range.bytes == 0 && lowering.program.tensors[other].buffer == nullptr) {
      products.push_back(product);
    }
  }
  return products;
}

}  // namespace

void lower_linear(Lowering& lowering, sfp_id id) {
  std::vector<Product> products = products_beside(lowering, id);
  if (lowering.rows(id) > kFewRows || products.size() < 2 || products.front().op != id) {
    Product product = product_of(lowering, id);
    product.result = lowering.place(id);
    add_product(lowering, product);
    return;
  }
  const auto bytes_of = [&](const Product& product) {
    return rounded_up(lowering.bucket.bytes_of(lowering.op(product.op)), kBindingAlignment);
  };
  uint64_t total = 0;
  for (const Product& product : products) total += bytes_of(product);
  const Operand results = lowering.plan.add_value(total);
  uint64_t offset = 0;
  for (Product& product : products) {
    lowering.operands[product.op] = product.result = results.part(offset, bytes_of(product));
    offset += bytes_of(product);
  }
  add_matvec(lowering, products, 0, results, false);
}

void lower_gated_linear(Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  const Operand result = lowering.place(id);
  Product gate{.op = id, .matrix = lowering.program.weights[op.weights[0]], .result = result};
  Product up{.op = id, .matrix = lowering.program.weights[op.weights[1]], .result = result};
  if (lowering.rows(id) <= kFewRows && gate.matrix->layout.format == up.matrix->layout.format) {
    for (size_t index = 0; index < gate.matrix->pieces.size(); ++index) {
      add_matvec(lowering, std::array{gate, up}, index, result, true);
    }
    return;
  }
  up.y = gate.result = lowering.plan.add_value(result.range.bytes);
  up.combine = op.gating == SFP_GATING_TANH_GELU ? Combine::kGeluGateByY : Combine::kGateByY;
  add_product(lowering, gate);
  add_product(lowering, up);
}

}  // namespace surefoot::gpu
