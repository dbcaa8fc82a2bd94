// The one shape that every block format is described in:
//
//   weight[i] = scale * group_scale[g] * (code[i] - zero) - offset * group_offset[g],   g = i / group_weights
//
// A format states its sizes and how to unpack a stored block. Decoding and every kernel follow from that.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "quant/half.h"

namespace surefoot {

struct BlockShape {
  int weights;               // In a block.
  int bytes;                 // Of a stored block.
  int code_bits;             // Codes are unsigned.
  int zero = 0;              // The code that stands for zero.
  bool has_offset = false;   // Otherwise `offset` is 0.
  int group_weights = 32;    // 16 or 32.
  int group_scale_bits = 0;  // Of each group's scale and offset. With 0, both are 1.
  int group_scale_zero = 0;  // Group scales are stored unsigned, and this value stands for zero.

  [[nodiscard]] constexpr int groups() const { return weights / group_weights; }
};

template <BlockShape kShape>
struct UnpackedBlock {
  std::array<uint8_t, kShape.weights> codes;
  std::array<uint8_t, kShape.groups()> group_scales;
  std::array<uint8_t, kShape.groups()> group_offsets;
  Half scale;
  Half offset;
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
