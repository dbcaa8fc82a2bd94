// Which element of a broadcast operand goes with each element of a result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "surefoot/plugin.h"

namespace surefoot::backend {

// Outermost first.
using Extents = std::array<uint32_t, SFP_MAX_DIMENSIONS>;

// An op whose rows are the step's counts as having `step_rows` of them.
inline Extents extents_of(const sfp_op& op, size_t step_rows = 1) {
  if (op.rows != SFP_ROWS_FIXED) return {1, 1, 1, static_cast<uint32_t>(step_rows), op.columns};
  return {op.outer[0], op.outer[1], op.outer[2], op.outer[3], op.columns};
}

// Element i of the result goes with the operand's element at the sum of i / divisor % size * stride over the terms.
// Neighbouring dimensions that the operand has share a term, so five dimensions take at most three.
struct Addressing {
  struct Term {
    uint32_t divisor = 1;
    uint32_t size = 1;
    uint32_t stride = 0;
  };

  std::array<Term, 3> terms;  // Innermost first.
  uint32_t count = 0;

  // The operand's rows start `row_stride` elements apart.
  Addressing(const Extents& result, const Extents& operand, size_t row_stride) {
    uint32_t divisor = 1;
    uint32_t stride = 1;
    for (size_t i = result.size(); i-- > 0;) {
      if (operand[i] > 1) add({divisor, operand[i], stride});
      divisor *= result[i];
      stride = i + 1 == result.size() ? static_cast<uint32_t>(row_stride) : stride * operand[i];
    }
  }

  [[nodiscard]] size_t offset(uint32_t index) const {
    size_t sum = 0;
    for (uint32_t i = 0; i < count; ++i) sum += size_t{index / terms[i].divisor % terms[i].size} * terms[i].stride;
    return sum;
  }

 private:
  void add(const Term& term) {
    Term& last = terms[count > 0 ? count - 1 : 0];
    if (count > 0 && last.divisor * last.size == term.divisor && last.stride * last.size == term.stride) {
      last.size *= term.size;
    } else {
      terms.at(count++) = term;
    }
  }
};

// One side of a matrix multiply, which is dense. Element (r, c) of the matrix for the result's matrix m lies at
// batch.offset(m) + r * row_stride + c * column_stride.
struct MatmulOperand {
  Addressing batch;
  uint32_t rows;
  uint32_t columns;
  uint32_t row_stride;
  uint32_t column_stride;
};

inline MatmulOperand matmul_operand(const sfp_op& matmul, const sfp_op& operand, bool transposed) {
  const auto batch_of = [](const sfp_op& op) { return Extents{1, op.outer[0], op.outer[1], op.outer[2], 1}; };
  const uint32_t rows = operand.outer[3];
  const Addressing batch(batch_of(matmul), batch_of(operand), size_t{rows} * operand.columns);
  if (transposed) return {batch, operand.columns, rows, 1, operand.columns};
  return {batch, rows, operand.columns, operand.columns, 1};
}

}  // namespace surefoot::backend
