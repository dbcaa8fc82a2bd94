// GGUF's formats with blocks of 32 weights and one scale each.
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

// Stored: scale, 16 bytes of nibbles.
struct Q4_0 {
  static constexpr BlockShape kShape{.weights = 32, .bytes = 18, .code_bits = 4, .zero = 8};

  static void unpack(const uint8_t* stored, UnpackedBlock<kShape>& block) {
    block.scale = load_unaligned<Half>(stored);
    split_nibbles<16>(stored + 2, block.codes.data());
  }
};

// Stored: scale, minimum, 16 bytes of nibbles.
struct Q4_1 {
  static constexpr BlockShape kShape{.weights = 32, .bytes = 20, .code_bits = 4, .has_offset = true};

  static void unpack(const uint8_t* stored, UnpackedBlock<kShape>& block) {
    block.scale = load_unaligned<Half>(stored);
    block.offset = negated(load_unaligned<Half>(stored + 2));
    split_nibbles<16>(stored + 4, block.codes.data());
  }
};

// Stored: scale, 32 fifth bits, 16 bytes of nibbles.
struct Q5_0 {
  static constexpr BlockShape kShape{.weights = 32, .bytes = 22, .code_bits = 5, .zero = 16};

  static void unpack(const uint8_t* stored, UnpackedBlock<kShape>& block) {
    block.scale = load_unaligned<Half>(stored);
    split_nibbles<16>(stored + 6, block.codes.data());
    add_fifth_bits(load_unaligned<uint32_t>(stored + 2), block.codes.data());
  }
};

// Stored: scale, minimum, 32 fifth bits, 16 bytes of nibbles.
struct Q5_1 {
  static constexpr BlockShape kShape{.weights = 32, .bytes = 24, .code_bits = 5, .has_offset = true};

  static void unpack(const uint8_t* stored, UnpackedBlock<kShape>& block) {
    block.scale = load_unaligned<Half>(stored);
    block.offset = negated(load_unaligned<Half>(stored + 2));
    split_nibbles<16>(stored + 8, block.codes.data());
    add_fifth_bits(load_unaligned<uint32_t>(stored + 4), block.codes.data());
  }
};

// Stored: scale, 32 signed bytes.
struct Q8_0 {
  static constexpr BlockShape kShape{.weights = 32, .bytes = 34, .code_bits = 8, .zero = 128};

  static void unpack(const uint8_t* __restrict stored, UnpackedBlock<kShape>& block) {
    block.scale = load_unaligned<Half>(stored);
    for (int i = 0; i < 32; ++i) block.codes[i] = stored[2 + i] ^ 0x80;
  }
};

}  // namespace surefoot
