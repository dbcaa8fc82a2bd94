// Matrices of F32, F16 or BF16. A tile is [column][row], in the weights' own type.
#pragma once

#include <algorithm>

#include "cpu/kernels/float_multiply.h"
#include "quant/block.h"

namespace surefoot::cpu {

template <typename Element>
struct FloatMatrix {
  // So much of a tile stays in the first-level cache while every token passes over it.
  static constexpr size_t kChunkColumns = (size_t{16} << 10) / (kTileRows * sizeof(Element));

  static size_t tile_bytes(size_t columns) { return columns * kTileRows * sizeof(Element); }

  static void pack(const std::byte* stored, size_t rows, size_t columns, std::byte* tile) {
    auto* packed = reinterpret_cast<Element*>(tile);
    for (size_t first = 0; first < columns; first += kChunkColumns) {
      const size_t end = std::min(columns, first + kChunkColumns);
      for (size_t row = 0; row < rows; ++row) {
        const std::byte* from = stored + (row * columns * sizeof(Element));
        for (size_t k = first; k < end; ++k) {
          packed[(k * kTileRows) + row] = load_unaligned<Element>(from + (k * sizeof(Element)));
        }
      }
    }
  }

  static void decode_row(const std::byte* tile, size_t row, size_t columns, float* weights) {
    const auto* packed = reinterpret_cast<const Element*>(tile);
    for (size_t k = 0; k < columns; ++k) weights[k] = to_float(packed[(k * kTileRows) + row]);
  }

  static void multiply(const std::byte* tile, const Activations& x, float* sums, std::byte* /*scratch*/) {
    std::fill_n(sums, x.tokens * kTileRows, 0.0F);
    for (size_t first = 0; first < x.columns; first += kChunkColumns) {
      multiply_floats<Element>({.a = {x.floats.data + first, x.floats.stride},
                                .b = reinterpret_cast<const Element*>(tile) + (first * kTileRows),
                                .b_stride = kTileRows,
                                .depth = std::min(kChunkColumns, x.columns - first),
                                .c = {sums, kTileRows}},
                               x.tokens, kTileRows);
    }
  }

  static constexpr MatrixKernels kKernels{
      .tile_bytes = tile_bytes, .pack = pack, .decode_row = decode_row, .multiply = multiply};
};

}  // namespace surefoot::cpu
