// AVX2 with FMA and F16C: Haswell, Zen and later. See isa.h for what each primitive means.
#pragma once

#include <type_traits>

#include "cpu/isa/vectors256.h"

namespace surefoot::cpu {

inline constexpr int kTileTokens = 4;

inline Ints add_pair_products(Ints sums, Ints a, Ints b) { return settled(add(sums, _mm256_madd_epi16(a, b))); }

// Sums in two 16-bit halves of each lane, at two instructions for 32 products where full sums would take three.
// The halves may wrap on the way. What counts is that the true sum of a group fits: it has 16 products of at most
// 16 * 127, or 8 of at most 32 * 127, since the seed has taken the codes' centre out.
struct ByteDot {
  using Activation = int8_t;

  static int32_t seed(int32_t first_two, int32_t last_two) {
    return static_cast<int32_t>((static_cast<uint32_t>(first_two) & 0xFFFF) | (static_cast<uint32_t>(last_two) << 16));
  }
  static Ints step(Ints sums, Ints codes, Ints activations) {
    return settled(_mm256_add_epi16(sums, _mm256_maddubs_epi16(codes, activations)));
  }
  static Ints finish(Ints sums) { return _mm256_madd_epi16(sums, _mm256_set1_epi16(1)); }
};

// For 8-bit codes, two of whose products would saturate the byte multiply.
struct WordDot : FullSums<int16_t> {
  static Ints step(Ints sums, Ints codes, Ints activations) { return add_pair_products(sums, codes, activations); }
  static Ints finish(Ints sums) { return sums; }
};

template <int kCodeBits>
using DotFor = std::conditional_t<kCodeBits <= 6, ByteDot, WordDot>;

}  // namespace surefoot::cpu
