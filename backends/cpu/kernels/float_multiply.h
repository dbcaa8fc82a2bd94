// C += A B, for float weights and for both halves of attention. B is converted as it is loaded.
//
// A register tile is up to six rows of A by two or four vectors of B. With many rows it is bound by multiply-adds, and
// with one by the memory that B comes from.
#pragma once

#include <algorithm>
#include <type_traits>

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

template <typename Element, bool kPrefetches>
void multiply_widened(const FloatProduct<Element>& product, size_t rows, size_t columns);

// `columns` is a multiple of two vectors.
template <typename Element, bool kPrefetches = false, int kRows = kFloatRows>
void multiply_floats(const FloatProduct<Element>& product, size_t rows, size_t columns, size_t row = 0) {
  if constexpr (kWidensSlowly && kRows == kFloatRows && !std::is_same_v<Element, float>) {
    if (rows > 3 * kFloatRows) return multiply_widened<Element, kPrefetches>(product, rows, columns);
  }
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

// Converts a strip of B once for all the rows. Each sum takes the same terms in the same order as otherwise.
template <typename Element, bool kPrefetches>
void multiply_widened(const FloatProduct<Element>& product, size_t rows, size_t columns) {
  constexpr size_t kDepth = 128;
  constexpr size_t kWidth = size_t{2} * kLanes;
  alignas(64) float strip[kDepth * kWidth];
  for (size_t first = 0; first < product.depth; first += kDepth) {
    const size_t depth = std::min(kDepth, product.depth - first);
    for (size_t column = 0; column < columns; column += kWidth) {
      const Element* b = product.b + (first * product.b_stride) + (column / kLanes * product.b_vector_stride);
      for (size_t k = 0; k < depth; ++k, b += product.b_stride) {
        if (kPrefetches) prefetch(reinterpret_cast<const std::byte*>(b), product.ahead);
        store(strip + (k * kWidth), load(b));
        store(strip + (k * kWidth) + kLanes, load(b + product.b_vector_stride));
      }
      multiply_floats<float>({.a = {product.a.data + first, product.a.stride},
                              .b = strip,
                              .b_stride = kWidth,
                              .b_vector_stride = kLanes,
                              .depth = depth,
                              .c = {product.c.data + column, product.c.stride}},
                             rows, kWidth);
    }
  }
}

}  // namespace surefoot::cpu
