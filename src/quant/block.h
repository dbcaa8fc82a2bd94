// The one shape that every block format is described in:
//
//   weight[i] = scale[g] * (level(code[i]) - zero) - offset[g],   g = i / group_weights
//
// A group's scale and offset are halves, or small whole multiples of a pair of halves that the block has. A code's
// level is the code itself, unless the format has a table.
//
// A format states its sizes and how to unpack a stored block. Decoding and every kernel follow from that.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "quant/half.h"

namespace surefoot {

// What each 4-bit code stands for, where the steps between them are uneven.
using Levels = std::array<uint8_t, 16>;

struct BlockShape {
  int weights;               // In a block.
  int bytes;                 // Of a stored block.
  int code_bits;             // Codes are unsigned.
  int zero = 0;              // The level that stands for zero.
  bool has_offset = false;   // Otherwise the offsets are 0.
  int group_weights = 32;    // 16 or 32.
  int group_scale_bits = 0;  // Of the groups' multiples. With 0, each group has halves of its own.
  int group_scale_zero = 0;  // The scales' multiples are stored unsigned, and this value stands for zero.
  Levels levels = {};

  [[nodiscard]] constexpr int groups() const { return weights / group_weights; }
  [[nodiscard]] constexpr int halves() const { return group_scale_bits == 0 ? groups() : 1; }
  [[nodiscard]] constexpr bool has_levels() const { return levels.back() != 0; }
  [[nodiscard]] constexpr int level_bits() const { return has_levels() ? 8 : code_bits; }
  [[nodiscard]] constexpr int level(uint8_t code) const { return has_levels() ? levels[code] : code; }
};

template <BlockShape kShape>
struct UnpackedBlock {
  std::array<uint8_t, kShape.weights> codes;
  std::array<uint8_t, kShape.groups()> group_scales;
  std::array<uint8_t, kShape.groups()> group_offsets;
  std::array<Half, kShape.halves()> scales;
  std::array<Half, kShape.halves()> offsets;
};

// Files are little-endian, as is every processor that Surefoot runs on.
template <typename Value>
Value load_unaligned(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Splits `kBytes` bytes into their low nibbles, followed by their high nibbles.
template <int kBytes>
void split_nibbles(const uint8_t* __restrict packed, uint8_t* __restrict codes) {
  for (int i = 0; i < kBytes; ++i) {
    codes[i] = packed[i] & 15;
    codes[i + kBytes] = packed[i] >> 4;
  }
}

}  // namespace surefoot
