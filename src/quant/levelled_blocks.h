// GGUF's IQ4 formats, whose codes stand for levels that lie closer together near zero, where most weights are.
#pragma once

#include "quant/block.h"
#include "quant/iq4_levels.h"

namespace surefoot {

// Stored: scale, 16 bytes of nibbles.
struct IQ4_NL {
  static constexpr BlockShape kShape{.weights = 32, .bytes = 18, .code_bits = 4, .zero = 128, .levels = kIq4Levels};

  static void unpack(const uint8_t* stored, UnpackedBlock<kShape>& block) {
    block.scales = {load_unaligned<Half>(stored)};
    split_nibbles<16>(stored + 2, block.codes.data());
  }
};

// Stored: scale; the top two bits of each group's scale; their low nibbles; 16 bytes of nibbles for each group.
struct IQ4_XS {
  static constexpr BlockShape kShape{.weights = 256,
                                     .bytes = 136,
                                     .code_bits = 4,
                                     .zero = 128,
                                     .group_scale_bits = 6,
                                     .group_scale_zero = 32,
                                     .levels = kIq4Levels};

  static void unpack(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
    block.scales = {load_unaligned<Half>(stored)};
    const auto tops = load_unaligned<uint16_t>(stored + 2);
    const auto nibbles = load_unaligned<uint32_t>(stored + 4);
    for (size_t g = 0; g < 8; ++g) {
      block.group_scales[g] = ((nibbles >> (4 * g)) & 15) | (((tops >> (2 * g)) & 3) << 4);
      split_nibbles<16>(stored + 8 + (16 * g), &block.codes[32 * g]);
    }
  }
};

}  // namespace surefoot
