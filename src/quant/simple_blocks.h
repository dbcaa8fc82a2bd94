// The formats with blocks of 32 weights, whose scales are halves.
#pragma once

#include "quant/block.h"

namespace surefoot {

// Bit i of `bits` becomes bit 4 of code i.
inline void add_fifth_bits(uint32_t bits, uint8_t* codes) {
  for (size_t eighth = 0; eighth < 4; ++eighth, bits >>= 8) {
    // Copy the byte eight times, keep bit j in copy j, and carry each kept bit up to the top of its copy.
    const uint64_t kept = ((bits & 0xFF) * 0x0101010101010101ULL) & 0x8040201008040201ULL;
    const uint64_t fifth = ((kept + 0x7F7F7F7F7F7F7F7FULL) & 0x8080808080808080ULL) >> 3;
    const uint64_t joined = load_unaligned<uint64_t>(codes + (8 * eighth)) | fifth;
    std::memcpy(codes + (8 * eighth), &joined, sizeof joined);
  }
}

// These formats add their minimum, where the common shape subtracts an offset.
inline Half negated(Half value) { return {static_cast<uint16_t>(value.bits ^ 0x8000)}; }

// Stored: each group's scale; each group's minimum, if there are any; 32 fifth bits, if the codes have five; then 16
// bytes of nibbles, or 32 signed bytes.
template <int kBits, bool kHasMinimum, int kGroupWeights = 32>
struct SimpleBlock {
  static constexpr size_t kGroups = 32 / kGroupWeights;
  static constexpr size_t kCodesAt = kGroups * sizeof(Half) * (kHasMinimum ? 2 : 1);
  static constexpr BlockShape kShape{.weights = 32,
                                     .bytes = kCodesAt + (4 * kBits),
                                     .code_bits = kBits,
                                     .zero = kBits == 8 || !kHasMinimum ? 1 << (kBits - 1) : 0,
                                     .has_offset = kHasMinimum,
                                     .group_weights = kGroupWeights};

  static void unpack(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
    for (size_t g = 0; g < kGroups; ++g) {
      block.scales[g] = load_unaligned<Half>(stored + (g * sizeof(Half)));
      if constexpr (kHasMinimum)
        block.offsets[g] = negated(load_unaligned<Half>(stored + ((kGroups + g) * sizeof(Half))));
    }
    if constexpr (kBits == 8) {
      for (int i = 0; i < 32; ++i) block.codes[i] = stored[kCodesAt + i] ^ 0x80;
    } else {
      split_nibbles<16>(stored + kShape.bytes - 16, block.codes.data());
      if constexpr (kBits == 5) add_fifth_bits(load_unaligned<uint32_t>(stored + kCodesAt), block.codes.data());
    }
  }
};

struct Q4_0 : SimpleBlock<4, false> {};
struct Q4_1 : SimpleBlock<4, true> {};
struct Q5_0 : SimpleBlock<5, false> {};
struct Q5_1 : SimpleBlock<5, true> {};
struct Q8_0 : SimpleBlock<8, false> {};
struct Q8_Z : SimpleBlock<8, true> {};
struct Q8_Z_16 : SimpleBlock<8, true, 16> {};
struct Q4_0_16 : SimpleBlock<4, false, 16> {};
struct Q4_1_16 : SimpleBlock<4, true, 16> {};

}  // namespace surefoot
