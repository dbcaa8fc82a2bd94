// What the tiled multiplies share. A block takes kTileTokens rows and kTileOutputs outputs.
//
// `prepare` has laid the rows out as [tile of rows][slice][quad], which is how they lie in shared memory, and then a
// quad for each row that starts with its scale. Of a slice of a tile, the quads are
//   floats   [quarter][row]
//   bytes    [part][row]: two parts of codes, and one with their scale and each group's sum of values
//   halves   [row][t]: columns 4t to 4t + 3 of each group, which is what lane 4 * (row % 8) + t gives a tensor core
#pragma once

#include "gpu/cuda/product.h"
#include "gpu/matrix_layout.h"

namespace surefoot::gpu::cuda {

inline constexpr uint32_t kFloatSliceQuads = kFloatParts * kTileTokens;
inline constexpr uint32_t kByteSliceQuads = kByteParts * kTileTokens;
inline constexpr uint32_t kHalfSliceQuads = kHalfParts * kTileTokens;

struct TileArguments {
  Header header;
  Pointer<const Quad> prepared;
  Pointer<const float> y;
  Pointer<const float> vectors;
  Pointer<const Quad> weights;
  Pointer<float> result;
  uint32_t first_group;
  uint32_t rows;
  uint32_t slices;
  uint32_t tile_quads;
  uint32_t row_scales;
  Combine combine;
  uint32_t row_tiles;
  float cap;
  Target target;
};

// A block's sums on their way out, so that a warp stores consecutive outputs.
struct TileSums {
  static constexpr uint32_t kPitch = kTileOutputs + 4;  // It spreads a tensor core's fragment over all the banks.

  Array<float, kTileTokens * kPitch> values;

  SUREFOOT_DEVICE float& at(uint32_t row, uint32_t output) { return values[(row * kPitch) + output]; }
};

class Tile {
 public:
  // Rows run fastest along the grid, so that the blocks which share weights find them in the cache.
  SUREFOOT_DEVICE explicit Tile(const TileArguments& arguments)
      : a_(arguments),
        row_tile_((a_.first_group + block_x()) % a_.row_tiles),
        first_output_((a_.first_group + block_x()) / a_.row_tiles * kTileOutputs),
        step_rows_(a_.header.count(a_.rows)) {}

  [[nodiscard]] SUREFOOT_DEVICE bool is_empty() const { return row_tile_ * kTileTokens >= step_rows_; }

  [[nodiscard]] SUREFOOT_DEVICE Pointer<const Quad> rows(uint32_t slice_quads) const {
    return a_.prepared + (row_tile_ * a_.slices * slice_quads);
  }

  // One of the block's tiles of 16 matrix rows. Those past the matrix's end repeat its last.
  [[nodiscard]] SUREFOOT_DEVICE Pointer<const Quad> weights(uint32_t index) const {
    const uint32_t tile = lesser((first_output_ / kTileRows) + index, (a_.target.outputs - 1) / kTileRows);
    return a_.weights + (tile * a_.tile_quads);
  }

  SUREFOOT_DEVICE void store(TileSums& sums) const {
    constexpr uint32_t kBatch = 8;  // The rows for which a thread waits for memory once.
    const uint32_t first_row = row_tile_ * kTileTokens;
    const uint32_t rows = lesser(kTileTokens, step_rows_ - first_row);
    const uint32_t output = thread() % kTileOutputs;
    SUREFOOT_ROLLED
    for (uint32_t first = thread() / kTileOutputs * kBatch; first < rows;
         first += kMultiplyThreads / kTileOutputs * kBatch) {
      Destination destinations[kBatch];
      float scales[kBatch];
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < kBatch; ++i) {
        const uint32_t row = first_row + lesser(first + i, rows - 1);
        destinations[i].load(a_, a_.target, row, first_output_ + output);
        scales[i] = as<const float>(a_.prepared + (a_.row_scales + row))[0];
      }
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < kBatch; ++i) {
        if (first + i < rows) destinations[i].store(a_, sums.at(first + i, output) * scales[i]);
      }
    }
  }

 private:
  const TileArguments& a_;
  uint32_t row_tile_;
  uint32_t first_output_;
  uint32_t step_rows_;
};

}  // namespace surefoot::gpu::cuda
