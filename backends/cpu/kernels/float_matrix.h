// Matrices of F32, F16 or BF16. A panel is [column][lane], in the weights' own type.
#pragma once

#include <algorithm>

#include "cpu/kernels/float_multiply.h"
#include "quant/block.h"

namespace surefoot::cpu {

template <typename Element>
struct FloatMatrix {
  // So much of a tile stays in the first-level cache while every token passes over it.
  static constexpr size_t kChunkColumns = (size_t{16} << 10) / (kTileRows * sizeof(Element));

  static size_t panel_bytes(size_t columns) { return columns * kLanes * sizeof(Element); }

  static Element* lane_of(Tile tile, size_t row) {
    return reinterpret_cast<Element*>(tile.panel(row / kLanes)) + (row % kLanes);
  }

  static void pack(const std::byte* stored, size_t rows, size_t columns, Tile tile) {
    for (size_t first = 0; first < columns; first += kChunkColumns) {
      const size_t end = std::min(columns, first + kChunkColumns);
      for (size_t row = 0; row < rows; ++row) {
        const std::byte* from = stored + (row * columns * sizeof(Element));
        Element* to = lane_of(tile, row);
        for (size_t k = first; k < end; ++k) to[k * kLanes] = load_unaligned<Element>(from + (k * sizeof(Element)));
      }
    }
  }

  static void decode_row(Tile tile, size_t row, size_t columns, float* weights) {
    const Element* from = lane_of(tile, row);
    for (size_t k = 0; k < columns; ++k) weights[k] = to_float(from[k * kLanes]);
  }

  static void multiply(Tile tile, const Activations& x, float* sums, std::byte* /*scratch*/) {
    std::fill_n(sums, x.tokens * kTileRows, 0.0F);
    for (size_t first = 0; first < x.columns; first += kChunkColumns) {
      multiply_floats<Element>({.a = {x.floats.data + first, x.floats.stride},
                                .b = lane_of(tile, 0) + (first * kLanes),
                                .b_stride = kLanes,
                                .b_vector_stride = tile.band_bytes / sizeof(Element),
                                .depth = std::min(kChunkColumns, x.columns - first),
                                .c = {sums, kTileRows}},
                               x.tokens, kTileRows);
    }
  }

  static constexpr MatrixKernels kKernels{
      .panel_bytes = panel_bytes, .pack = pack, .decode_row = decode_row, .multiply = multiply};
};

}  // namespace surefoot::cpu
