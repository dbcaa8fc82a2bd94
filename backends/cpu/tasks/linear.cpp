// Matrix multiplies: quantising their input, sharing out their tiles, and what follows each tile's sums.

#include <algorithm>

#include "base/formatted.h"
#include "cpu/tasks/tasks.h"

namespace surefoot::cpu {
namespace {

// Rows that pass over the matrix together. They stay in the second-level cache from one tile to the next.
struct Batch {
  static constexpr size_t kMostRows = 264;  // Whole register tiles, for every tier.

  static Batch at(size_t index, size_t all_rows) {
    return {index * kMostRows, std::min(kMostRows, all_rows - (index * kMostRows))};
  }

  size_t first;
  size_t rows;
};

// A matrix and the rows that it multiplies.
class Product {
 public:
  Product(Program& program, const sfp_op& op, const Weight& matrix) : matrix_(matrix), x_(*program.input(op, 0)) {
    const MatrixKernels& kernels = *matrix.kernels;
    if (kernels.quantize == nullptr) return;
    row_bytes_ = kernels.quantized_bytes(matrix.columns, 1);
    Buffer*& shared = program.quantized[{&x_, reinterpret_cast<uintptr_t>(kernels.quantize)}];
    if (shared == nullptr) {
      shared = &program.schedule.add_buffer(kernels.quantized_bytes(matrix.columns, program.max_count(op.rows)));
      program.add_row_task(op.rows, {.kernel = "quantize", .reads = {&x_}, .writes = {shared}},
                           [&, &x = x_, shared, row_bytes = row_bytes_](size_t row, std::byte*) {
                             const Batch batch = Batch::at(row / Batch::kMostRows, program.step.count(op.rows));
                             kernels.quantize(x.rows()[row], matrix.columns, row - batch.first, batch.rows,
                                              shared->data + (batch.first * row_bytes));
                           });
    }
    quantized_ = shared;
  }

  [[nodiscard]] Buffer* source() const { return quantized_ != nullptr ? quantized_ : &x_; }

  Rows multiply(size_t tile, Batch batch, float* sums, std::byte* scratch) const {
    const Activations activations{
        {x_.rows()[batch.first], x_.stride}, source()->data + (batch.first * row_bytes_), batch.rows, matrix_.columns};
    matrix_.kernels->multiply(matrix_.tile(tile), activations, sums, scratch);
    return {sums, tile_rows()};
  }

 private:
  const Weight& matrix_;
  Buffer& x_;
  Buffer* quantized_ = nullptr;
  size_t row_bytes_ = 0;  // Once quantised.
};

Rows part_of(const Buffer* buffer, size_t tile, Batch batch) {
  return buffer != nullptr ? Rows{buffer->rows()[batch.first] + (tile * tile_rows()), buffer->stride} : Rows{};
}

// Adds a task over the tiles of the op's first matrix. `run_tile(tile, batch, sums, scratch)` has room in `sums` for
// two tiles' results, and a row to spare.
template <typename RunTile>
void add_tile_task(Program& program, const sfp_op& op, Task task, RunTile run_tile) {
  const Weight& matrix = *program.weight(op, 0);
  // One token gets through a tile too quickly for that to be an item: memory is read faster in long stretches.
  constexpr size_t kStretchBytes = size_t{128} << 10;  // Of each band.
  const size_t stretch =
      std::min(divided_up(kStretchBytes, matrix.panel_bytes), divided_up(matrix.tiles, 2 * program.threads));
  const auto tiles_per_item = [stretch](size_t rows) { return divided_up(stretch, rows); };

  task.kernel += formatted(".{}", info(matrix.format).name);
  const size_t most_rows = std::min(program.max_count(op.rows), Batch::kMostRows);
  task.scratch_bytes = kMultiplyScratchBytes + (((2 * most_rows) + 1) * tile_rows() * sizeof(float));
  task.plan = [&, tiles_per_item] {
    const size_t rows = program.step.count(op.rows);
    return rows == 0 ? 0 : divided_up(rows, Batch::kMostRows) * divided_up(matrix.tiles, tiles_per_item(rows));
  };
  task.run = [&, tiles_per_item, run_tile](size_t item, std::byte* scratch) {
    const size_t rows = program.step.count(op.rows);
    const size_t count = tiles_per_item(rows);
    const size_t batch_items = divided_up(matrix.tiles, count);
    const size_t first = item % batch_items * count;
    for (size_t tile = first; tile < std::min(matrix.tiles, first + count); ++tile) {
      run_tile(tile, Batch::at(item / batch_items, rows), reinterpret_cast<float*>(scratch + kMultiplyScratchBytes),
               scratch);
    }
  };
  program.schedule.add(std::move(task));
}

}  // namespace

void add_linear(Program& program, const sfp_op& op, Buffer& out) {
  const Product product(program, op, *program.weight(op, 0));
  const Weight* bias = program.weight(op, 1);
  Buffer* residual = program.input(op, 1);
  const auto run_tile = [product, bias, residual, &op, &out](size_t tile, Batch batch, float* room,
                                                             std::byte* scratch) {
    const Rows sums = product.multiply(tile, batch, room, scratch);
    const float* own_bias = bias != nullptr ? &bias->values[tile * tile_rows()] : nullptr;
    if (op.gelu != 0) {
      gelu_rows(sums, own_bias, batch.rows, tile_rows(), part_of(&out, tile, batch));
    } else {
      add_rows(sums, own_bias, part_of(residual, tile, batch), batch.rows, tile_rows(), part_of(&out, tile, batch));
    }
    if (op.cap != 0) cap_rows(part_of(&out, tile, batch), op.cap, batch.rows, tile_rows());
  };
  add_tile_task(program, op, {.kernel = "linear", .reads = {product.source(), residual}, .writes = {&out}}, run_tile);
}

void add_gated_linear(Program& program, const sfp_op& op, Buffer& out) {
  const Product gate(program, op, *program.weight(op, 0));
  const Product up(program, op, *program.weight(op, 1));
  add_tile_task(program, op, {.kernel = "gated_linear", .reads = {gate.source(), up.source()}, .writes = {&out}},
                [gate, up, &op, &out](size_t tile, Batch batch, float* sums, std::byte* scratch) {
                  const Rows gates = gate.multiply(tile, batch, sums, scratch);
                  const Rows ups = up.multiply(tile, batch, gates[batch.rows], scratch);
                  gate_rows(op.gating, gates, ups, batch.rows, tile_rows(), part_of(&out, tile, batch));
                });
}

}  // namespace surefoot::cpu
