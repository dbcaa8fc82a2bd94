// Products of two tensors. An item is a block of one result matrix. Its operands are copied into scratch memory as
// floats, some of the depth at a time, which settles their type, their transposition and their edges.
//
// Each element is summed in an order that only the shapes decide, so results do not depend on the thread count.

#include <algorithm>
#include <memory>

#include "common/broadcast.h"
#include "common/shape.h"
#include "cpu/kernels/runs.h"
#include "cpu/tasks/tasks.h"

namespace surefoot::cpu {
namespace {

struct Range {
  size_t first;
  size_t count;
};

// One matrix of an operand.
struct StridedMatrix {
  Elements elements;
  size_t start;
  size_t row_stride;
  size_t column_stride;

  [[nodiscard]] StridedMatrix transposed() const { return {elements, start, column_stride, row_stride}; }

  // `lines` has room for kLines times the rows.
  static constexpr size_t kLines = 8;
  void copy(Range rows, Range columns, Rows to, float* lines) const {
    const size_t corner = start + (rows.first * row_stride) + (columns.first * column_stride);
    if (column_stride == 1) {
      for (size_t r = 0; r < rows.count; ++r) load_run(elements, corner + (r * row_stride), columns.count, to[r]);
      return;
    }
    for (size_t first = 0; first < columns.count; first += kLines) {
      const size_t count = std::min(kLines, columns.count - first);
      for (size_t c = 0; c < count; ++c) {
        load_run(elements, corner + ((first + c) * column_stride), rows.count, lines + (c * rows.count));
      }
      for (size_t r = 0; r < rows.count; ++r) {
        for (size_t c = 0; c < count; ++c) to[r][first + c] = lines[(c * rows.count) + r];
      }
    }
  }
};

class Matmul {
 public:
  Matmul(const Program& program, const sfp_op& op, const Buffer& out)
      : op_(op),
        x_buffer_(*program.input(op, 0)),
        y_buffer_(*program.input(op, 1)),
        out_(out),
        x_(backend::matmul_operand(op, program.ops[op.inputs[0]], (op.transposed & 1) != 0)),
        y_(backend::matmul_operand(op, program.ops[op.inputs[1]], (op.transposed & 2) != 0)),
        matrices_(backend::fixed_rows(op) / x_.rows),
        // Vectors along the result's rows would be mostly empty, or y would be transposed for the sake of a few rows.
        by_dots_(x_.columns >= 64 && (y_.columns <= 4 || (x_.rows <= 4 && y_.row_stride == 1))),
        block_rows_(by_dots_ ? 8 : 192),
        block_columns_(by_dots_ ? 8 : 4 * kPanelColumns),
        block_depth_(by_dots_ ? 1024 : 128) {
    while (!by_dots_ && items() < 4 * program.threads && (block_rows_ > 48 || block_columns_ > kPanelColumns)) {
      (block_columns_ > block_rows_ && block_columns_ > kPanelColumns ? block_columns_ : block_rows_) /= 2;
    }
  }

  [[nodiscard]] size_t items() const {
    return matrices_ * divided_up(x_.rows, block_rows_) * divided_up(y_.columns, block_columns_);
  }

  [[nodiscard]] size_t scratch_bytes() const {
    const size_t lines = StridedMatrix::kLines * std::max(block_rows_, block_depth_);
    return ((block_rows_ * (sums_stride() + depth_stride())) + y_floats() + lines) * sizeof(float);
  }

  void run(size_t item, std::byte* scratch) const {
    const size_t across = divided_up(y_.columns, block_columns_);
    const size_t down = divided_up(x_.rows, block_rows_);
    const auto matrix = static_cast<uint32_t>(item / across / down);
    const Range rows = part(item / across % down * block_rows_, block_rows_, x_.rows);
    const Range columns = part(item % across * block_columns_, block_columns_, y_.columns);
    const StridedMatrix x{x_buffer_.elements(), x_.batch.offset(matrix), x_.row_stride, x_.column_stride};
    const StridedMatrix y{y_buffer_.elements(), y_.batch.offset(matrix), y_.row_stride, y_.column_stride};

    const Rows sums{reinterpret_cast<float*>(scratch), sums_stride()};
    const Rows x_copy{sums[block_rows_], depth_stride()};
    float* y_copy = x_copy[block_rows_];
    float* lines = y_copy + y_floats();
    for (size_t r = 0; r < rows.count; ++r) std::fill_n(sums[r], rounded_up(columns.count, kRowPadding), 0.0F);

    for (size_t k = 0; k < x_.columns; k += block_depth_) {
      const Range depth = part(k, block_depth_, x_.columns);
      x.copy(rows, depth, x_copy, lines);
      if (by_dots_) {
        const Rows y_columns{y_copy, depth_stride()};
        y.transposed().copy(columns, depth, y_columns, lines);
        for (size_t r = 0; r < rows.count; ++r) {
          for (size_t c = 0; c < columns.count; ++c) sums[r][c] += dot_runs(x_copy[r], y_columns[c], depth.count);
        }
        continue;
      }
      for (size_t c = 0; c < columns.count; c += kPanelColumns) {
        const Range panel = part(columns.first + c, kPanelColumns, y_.columns);
        y.copy(depth, panel, {y_copy, kPanelColumns}, lines);
        multiply_rows(x_copy, {y_copy, kPanelColumns}, rows.count, depth.count, panel.count,
                      {sums[0] + c, sums.stride});
      }
    }

    for (size_t r = 0; r < rows.count; ++r) {
      const size_t row = (size_t{matrix} * x_.rows) + rows.first + r;
      apply_post_ops({op_.post_ops, op_.post_op_count}, sums[r], columns.count);
      store_run(sums[r], columns.count, out_.elements(), (row * out_.stride) + columns.first);
    }
  }

 private:
  // So much of y stays in the first-level cache while the block's rows pass over it.
  static constexpr size_t kPanelColumns = kRowPadding;

  static Range part(size_t first, size_t most, size_t total) { return {first, std::min(most, total - first)}; }

  // A cache line more keeps rows out of each other's sets.
  [[nodiscard]] size_t sums_stride() const { return rounded_up(block_columns_, kRowPadding) + 16; }
  [[nodiscard]] size_t depth_stride() const { return block_depth_ + 16; }
  [[nodiscard]] size_t y_floats() const {
    return by_dots_ ? block_columns_ * depth_stride() : block_depth_ * kPanelColumns;
  }

  const sfp_op& op_;
  const Buffer& x_buffer_;
  const Buffer& y_buffer_;
  const Buffer& out_;
  backend::MatmulOperand x_;
  backend::MatmulOperand y_;
  size_t matrices_;
  bool by_dots_;
  size_t block_rows_;
  size_t block_columns_;
  size_t block_depth_;
};

}  // namespace

void add_matmul(Program& program, const sfp_op& op, Buffer& out) {
  const auto matmul = std::make_shared<const Matmul>(program, op, out);
  program.schedule.add({.kernel = "matmul",
                        .reads = {program.input(op, 0), program.input(op, 1)},
                        .writes = {&out},
                        .scratch_bytes = matmul->scratch_bytes(),
                        .plan = [matmul] { return matmul->items(); },
                        .run = [matmul](size_t item, std::byte* scratch) { matmul->run(item, scratch); }});
}

}  // namespace surefoot::cpu
