// GGUF's K-quants: blocks of 256 weights, whose groups have small integer scales under one scale for the block.
#pragma once

#include "quant/block.h"

namespace surefoot {

// Two runs of 32 bytes, each byte with two bits of four codes that lie 32 apart.
inline void split_bit_pairs(const uint8_t* __restrict packed, uint8_t* __restrict codes) {
  for (size_t run = 0; run < 2; ++run, packed += 32, codes += 128) {
    for (int i = 0; i < 32; ++i) {
      codes[i] = packed[i] & 3;
      codes[32 + i] = (packed[i] >> 2) & 3;
      codes[64 + i] = (packed[i] >> 4) & 3;
      codes[96 + i] = packed[i] >> 6;
    }
  }
}

// Bit r of byte i adds `kValue` to code 32r + i.
template <uint8_t kValue>
void add_top_bits(const uint8_t* __restrict tops, uint8_t* __restrict codes) {
  for (int run = 0; run < 8; ++run) {
    const auto bit = static_cast<uint8_t>(1 << run);
    for (int i = 0; i < 32; ++i) codes[(32 * run) + i] |= (tops[i] & bit) != 0 ? kValue : 0;
  }
}

// Stored: a byte for each group, with its scale in the low nibble and its offset in the high one; the codes; scale;
// offset.
struct Q2_K {
  static constexpr BlockShape kShape{
      .weights = 256, .bytes = 84, .code_bits = 2, .has_offset = true, .group_weights = 16, .group_scale_bits = 4};

  static void unpack(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
    for (int g = 0; g < 16; ++g) {
      block.group_scales[g] = stored[g] & 15;
      block.group_offsets[g] = stored[g] >> 4;
    }
    split_bit_pairs(stored + 16, block.codes.data());
    block.scales = {load_unaligned<Half>(stored + 80)};
    block.offsets = {load_unaligned<Half>(stored + 82)};
  }
};

// Stored: the codes' third bits; their other two; 8 bytes with the group scales' low nibbles; 4 bytes, each with the
// top two bits of four group scales that lie 4 apart; scale.
struct Q3_K {
  static constexpr BlockShape kShape{.weights = 256,
                                     .bytes = 110,
                                     .code_bits = 3,
                                     .zero = 4,
                                     .group_weights = 16,
                                     .group_scale_bits = 6,
                                     .group_scale_zero = 32};

  static void unpack(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
    split_bit_pairs(stored + 32, block.codes.data());
    add_top_bits<4>(stored, block.codes.data());
    const auto [first, second, tops] = load_unaligned<std::array<uint32_t, 3>>(stored + 96);
    std::array<uint32_t, 4> scales = {first, second, first >> 4, second >> 4};
    for (int i = 0; i < 4; ++i) scales[i] = (scales[i] & 0x0F0F0F0F) | (((tops >> (2 * i)) & 0x03030303) << 4);
    std::memcpy(block.group_scales.data(), scales.data(), sizeof scales);
    block.scales = {load_unaligned<Half>(stored + 108)};
  }
};

// The part that Q4_K and Q5_K share: scale, offset, and 12 bytes with eight 6-bit scales and as many offsets.
// Bytes 0-3 and 4-7 hold the first four scales and offsets. Their top two bits are the top bits of the last four,
// whose low nibbles are in bytes 8-11.
template <BlockShape kShape>
void unpack_scales_and_offsets(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
  block.scales = {load_unaligned<Half>(stored)};
  block.offsets = {load_unaligned<Half>(stored + 2)};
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

// Stored: the shared part, the codes' fifth bits, then Q4_K's nibbles.
struct Q5_K {
  static constexpr BlockShape kShape{
      .weights = 256, .bytes = 176, .code_bits = 5, .has_offset = true, .group_scale_bits = 6};

  static void unpack(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
    unpack_scales_and_offsets(stored, block);
    for (size_t run = 0; run < 4; ++run) split_nibbles<32>(stored + 48 + (32 * run), &block.codes[64 * run]);
    add_top_bits<16>(stored + 16, block.codes.data());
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
    block.scales = {load_unaligned<Half>(stored + 208)};
  }
};

}  // namespace surefoot
