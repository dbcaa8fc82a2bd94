// GGUF's K-quants: blocks of 256 weights, whose groups have small integer scales under one scale for the block.
#pragma once

#include "quant/block.h"

namespace surefoot {

// The part that Q4_K and Q5_K share: scale, offset, and 12 bytes with eight 6-bit scales and as many offsets.
// Bytes 0-3 and 4-7 hold the first four scales and offsets. Their top two bits are the top bits of the last four,
// whose low nibbles are in bytes 8-11.
template <BlockShape kShape>
void unpack_scales_and_offsets(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
  block.scale = load_unaligned<Half>(stored);
  block.offset = load_unaligned<Half>(stored + 2);
  const uint8_t* packed = stored + 4;
  for (int g = 0; g < 4; ++g) {
    block.group_scales[g] = packed[g] & 63;
    block.group_offsets[g] = packed[4 + g] & 63;
    block.group_scales[4 + g] = (packed[8 + g] & 15) | ((packed[g] >> 6) << 4);
    block.group_offsets[4 + g] = (packed[8 + g] >> 4) | ((packed[4 + g] >> 6) << 4);
  }
}

// Stored: the shared part, then four runs of 32 bytes of nibbles.
struct Q4_K {
  static constexpr BlockShape kShape{
      .weights = 256, .bytes = 144, .code_bits = 4, .has_offset = true, .group_scale_bits = 6};

  static void unpack(const uint8_t* stored, UnpackedBlock<kShape>& block) {
    unpack_scales_and_offsets(stored, block);
    for (size_t run = 0; run < 4; ++run) split_nibbles<32>(stored + 16 + (32 * run), &block.codes[64 * run]);
  }
};

// Stored: the shared part, 32 bytes in which bit g of byte i is the fifth bit of group g's code i, then Q4_K's nibbles.
struct Q5_K {
  static constexpr BlockShape kShape{
      .weights = 256, .bytes = 176, .code_bits = 5, .has_offset = true, .group_scale_bits = 6};

  static void unpack(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
    unpack_scales_and_offsets(stored, block);
    for (size_t run = 0; run < 4; ++run) split_nibbles<32>(stored + 48 + (32 * run), &block.codes[64 * run]);
    for (int g = 0; g < 8; ++g) {
      const auto bit = static_cast<uint8_t>(1 << g);
      for (int i = 0; i < 32; ++i) block.codes[(32 * g) + i] |= (stored[16 + i] & bit) != 0 ? 16 : 0;
    }
  }
};

// Stored: two runs of 64 bytes of nibbles; two runs of 32 bytes, each byte with the top two bits of four codes that
// lie 32 apart; 16 signed group scales; scale.
struct Q6_K {
  static constexpr BlockShape kShape{.weights = 256,
                                     .bytes = 210,
                                     .code_bits = 6,
                                     .zero = 32,
                                     .group_weights = 16,
                                     .group_scale_bits = 8,
                                     .group_scale_zero = 128};

  static void unpack(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
    for (size_t run = 0; run < 2; ++run) {
      uint8_t* codes = &block.codes[128 * run];
      split_nibbles<64>(stored + (64 * run), codes);
      const uint8_t* tops = stored + 128 + (32 * run);
      for (int i = 0; i < 32; ++i) {
        codes[i] |= (tops[i] << 4) & 0x30;
        codes[32 + i] |= (tops[i] << 2) & 0x30;
        codes[64 + i] |= tops[i] & 0x30;
        codes[96 + i] |= (tops[i] >> 2) & 0x30;
      }
    }
    for (int g = 0; g < 16; ++g) block.group_scales[g] = stored[192 + g] ^ 0x80;
    block.scale = load_unaligned<Half>(stored + 208);
  }
};

}  // namespace surefoot
