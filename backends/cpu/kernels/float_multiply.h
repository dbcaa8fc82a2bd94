// C += A B, for float weights and for both halves of attention. B is converted as it is loaded.
//
// A register tile is up to six rows of A by two or four vectors of B. With many rows it is bound by multiply-adds, and
// with one by the memory that B comes from.
#pragma once

#include "cpu/isa/isa.h"
#include "cpu/kernels/kernels.h"

namespace surefoot::cpu {

inline constexpr int kFloatRows = 6;

template <typename Element>
struct FloatProduct {
  Rows a;
  const Element* b;
  size_t b_stride;         // From one row of B to the next.
  size_t b_vector_stride;  // From one vector of a row to the next.
  size_t depth;
  Rows c;
  size_t ahead = 0;  // With kPrefetches: the bytes from each part of B to one that is needed later.
};

template <int kRows, int kVectors, bool kPrefetches, typename Element>
void multiply_float_tile(const FloatProduct<Element>& product, size_t row, size_t column) {
  const Rows a{product.a[row], product.a.stride};
  const Rows c{product.c[row] + column, product.c.stride};
  const Element* b = product.b + (column / kLanes * product.b_vector_stride);

  Floats sums[kRows][kVectors];
  SUREFOOT_UNROLL
  for (int r = 0; r < kRows; ++r) {
    SUREFOOT_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[r][v] = load(c[r] + (v * kLanes));
  }
  for (size_t k = 0; k < product.depth; ++k, b += product.b_stride) {
    Floats from_b[kVectors];
    SUREFOOT_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      from_b[v] = load(b + (v * product.b_vector_stride));
      if (kPrefetches && v * kLanes * sizeof(Element) % 64 == 0) {
        prefetch(reinterpret_cast<const std::byte*>(b + (v * product.b_vector_stride)), product.ahead);
      }
    }
    SUREFOOT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Floats from_a = splat(a[r][k]);
      SUREFOOT_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = multiply_add(from_a, from_b[v], sums[r][v]);
    }
  }
  SUREFOOT_UNROLL
  for (int r = 0; r < kRows; ++r) {
    SUREFOOT_UNROLL
    for (int v = 0; v < kVectors; ++v) store(c[r] + (v * kLanes), sums[r][v]);
  }
}

// `columns` is a multiple of two vectors.
template <typename Element, bool kPrefetches = false, int kRows = kFloatRows>
void multiply_floats(const FloatProduct<Element>& product, size_t rows, size_t columns, size_t row = 0) {
  for (; row + kRows <= rows; row += kRows) {
    size_t column = 0;
    if constexpr (kRows <= kWideFloatRows) {
      for (; column + (4 * kLanes) <= columns; column += 4 * kLanes)
        multiply_float_tile<kRows, 4, kPrefetches>(product, row, column);
    }
    for (; column < columns; column += 2 * kLanes) multiply_float_tile<kRows, 2, kPrefetches>(product, row, column);
  }
  if constexpr (kRows > 1) {
    if (row < rows) multiply_floats<Element, kPrefetches, kRows - 1>(product, rows, columns, row);
  }
}

}  // namespace surefoot::cpu
