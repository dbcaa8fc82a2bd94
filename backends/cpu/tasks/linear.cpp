// Matrix multiplies: quantising their input, sharing out their tiles, and what follows each tile's sums.

#include <algorithm>

#include "base/formatted.h"
#include "cpu/tasks/tasks.h"

namespace surefoot::cpu {
namespace {

// A matrix and the rows that it multiplies.
class Product {
 public:
  Product(Program& program, const sfp_op& op, const Weight& matrix) : matrix_(matrix), x_(*program.input(op, 0)) {
    const MatrixKernels& kernels = *matrix.kernels;
    if (kernels.quantize == nullptr) return;
    Buffer*& shared = program.quantized[{&x_, reinterpret_cast<uintptr_t>(kernels.quantize)}];
    if (shared == nullptr) {
      shared = &program.schedule.add_buffer(kernels.quantized_bytes(matrix.columns, program.max_count(op.rows)));
      program.add_row_task(op.rows, {.kernel = "quantize", .reads = {&x_}, .writes = {shared}},
                           [&, &x = x_, shared](size_t row, std::byte*) {
                             kernels.quantize(x.rows()[row], matrix.columns, row, program.step.count(op.rows),
                                              shared->data);
                           });
    }
    quantized_ = shared;
  }

  [[nodiscard]] Buffer* source() const { return quantized_ != nullptr ? quantized_ : &x_; }

  Rows multiply(size_t tile, size_t tokens, float* sums, std::byte* scratch) const {
    const Activations activations{x_.rows(), source()->data, tokens, matrix_.columns};
    matrix_.kernels->multiply(matrix_.tile(tile), activations, sums, scratch);
    return {sums, tile_rows()};
  }

 private:
  const Weight& matrix_;
  Buffer& x_;
  Buffer* quantized_ = nullptr;
};

Rows columns_of(const Buffer* buffer, size_t tile) {
  return buffer != nullptr ? Rows{buffer->rows().data + (tile * tile_rows()), buffer->stride} : Rows{};
}

// Adds a task over the tiles of the op's first matrix. `run_tile(tile, tokens, sums, scratch)` has room in `sums` for
// two tiles' results.
template <typename RunTile>
void add_tile_task(Program& program, const sfp_op& op, Task task, RunTile run_tile) {
  const Weight& matrix = *program.weight(op, 0);
  // One token gets through a tile too quickly for that to be an item: memory is read faster in long stretches.
  constexpr size_t kStretchBytes = size_t{128} << 10;  // Of each band.
  const size_t stretch =
      std::min(divided_up(kStretchBytes, matrix.panel_bytes), divided_up(matrix.tiles, 2 * program.threads));
  const auto tiles_per_item = [stretch](size_t tokens) { return divided_up(stretch, tokens); };

  task.kernel += formatted(".{}", info(matrix.format).name);
  task.scratch_bytes = kMultiplyScratchBytes + (2 * program.max_count(op.rows) * tile_rows() * sizeof(float));
  task.plan = [&, tiles_per_item] {
    const size_t tokens = program.step.count(op.rows);
    return tokens == 0 ? 0 : divided_up(matrix.tiles, tiles_per_item(tokens));
  };
  task.run = [&, tiles_per_item, run_tile](size_t item, std::byte* scratch) {
    const size_t tokens = program.step.count(op.rows);
    const size_t count = tiles_per_item(tokens);
    for (size_t tile = item * count; tile < std::min(matrix.tiles, (item + 1) * count); ++tile) {
      run_tile(tile, tokens, reinterpret_cast<float*>(scratch + kMultiplyScratchBytes), scratch);
    }
  };
  program.schedule.add(std::move(task));
}

}  // namespace

void add_linear(Program& program, const sfp_op& op, Buffer& out) {
  const Product product(program, op, *program.weight(op, 0));
  const Weight* bias = program.weight(op, 1);
  Buffer* residual = program.input(op, 1);
  add_tile_task(program, op, {.kernel = "linear", .reads = {product.source(), residual}, .writes = {&out}},
                [product, bias, residual, &out](size_t tile, size_t tokens, float* sums, std::byte* scratch) {
                  add_rows(product.multiply(tile, tokens, sums, scratch),
                           bias != nullptr ? &bias->values[tile * tile_rows()] : nullptr, columns_of(residual, tile),
                           tokens, tile_rows(), columns_of(&out, tile));
                });
}

void add_gated_linear(Program& program, const sfp_op& op, Buffer& out) {
  const Product gate(program, op, *program.weight(op, 0));
  const Product up(program, op, *program.weight(op, 1));
  add_tile_task(program, op, {.kernel = "gated_linear", .reads = {gate.source(), up.source()}, .writes = {&out}},
                [gate, up, &out](size_t tile, size_t tokens, float* sums, std::byte* scratch) {
                  const Rows gates = gate.multiply(tile, tokens, sums, scratch);
                  const Rows ups = up.multiply(tile, tokens, gates[tokens], scratch);
                  gate_rows(gates, ups, tokens, tile_rows(), columns_of(&out, tile));
                });
}

}  // namespace surefoot::cpu
