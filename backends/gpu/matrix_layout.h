// How a matrix of any format lies on the GPU. shaders/matrix.glsl and cuda/matrix.h read it.
//
// Sizes are in quads of 16 bytes. Rows go in tiles of 16, interleaved so that neighbouring threads, with a row each,
// read consecutive quads. Along a row, 32 columns are a slice and two slices a run. A tile is a series of records, each
// of one run or, for formats with blocks of 256, of four. A record takes as many bytes as its weights do in the file:
//
//   codes      [slice][part][row] quads. Floats and 8-bit codes are in order, the latter signed. Of codes with 4 to 6
//              bits, byte i has the low nibbles of codes i and i + 16. Narrower ones have only high bits.
//   high bits  for each run, first pairs of them and then single ones, as far as a code has any left:
//              [row][slice] two words, where code 4q + j has its pair at bit 8j + 2(q % 4) of word q / 4;
//              [row][slice] words, where it has its top bit at bit 8j + q.
//   scales     as Scaling says.
//
// Zeros pad the rows to whole tiles and the columns to whole runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "quant/format.h"

namespace surefoot::gpu {

inline constexpr uint32_t kTileRows = 16;
inline constexpr uint32_t kSliceColumns = 32;
inline constexpr uint32_t kRunColumns = 64;
inline constexpr uint32_t kQuadBytes = 16;

enum class Scaling : uint32_t {
  kIeee,
  kBrain,
  kScale,           // [row][slice] halves.
  kScaleAndOffset,  // [row][slice] pairs of halves.
  // [row] quads: a pair of halves, then 24 bits for each run, the last run's in the top bytes of the three words.
  // Those are a 6-bit scale and offset for each slice.
  kGroupScalesAndOffsets,
  kSignedGroupScales,  // [run][row][group of 16] bytes, then [row] halves.
  kGroupNibbles,       // [run][row][group of 16] bytes, with an offset above a scale, then [row] pairs of halves.
  // [word][row]: the three words of kGroupScalesAndOffsets, with the scales of each slice's two groups. Then [row]
  // halves. Here and in the next, a scale of 32 stands for zero.
  kShortGroupScales,
  kSliceScales,          // [row] two words: a half and the top two bits of each slice's scale, then their low nibbles.
  kTwoScales,            // [row][slice][group of 16] halves.
  kTwoScalesAndOffsets,  // [row][slice][group of 16] pairs of halves.
};

// As a layout's zero: each code stands for one of kIq4Levels, as a signed byte.
inline constexpr uint32_t kByLevels = 128;

struct MatrixLayout {
  MatrixLayout(Format weight_format, uint32_t column_count);

  Format format;
  uint32_t columns;
  uint32_t code_bits = 0;
  uint32_t zero = 0;
  Scaling scaling = Scaling::kIeee;
  uint32_t runs;
  uint32_t tile_quads;

  [[nodiscard]] uint64_t tile_bytes() const { return uint64_t{tile_quads} * kQuadBytes; }
};

// Lays up to 16 rows, as the file has them, out as one tile.
void pack_tile(const MatrixLayout& layout, std::span<const std::byte> rows, std::span<std::byte> tile);

}  // namespace surefoot::gpu
