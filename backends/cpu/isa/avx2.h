// AVX2 with FMA and F16C: Haswell, Zen and later. See isa.h for what each primitive means.
#pragma once

#include <type_traits>

#include "cpu/isa/vectors256.h"

namespace surefoot::cpu {

inline constexpr int kTileTokens = 4;

inline Ints add_pair_products(Ints sums, Ints a, Ints b) { return settled(add(sums, _mm256_madd_epi16(a, b))); }

// It takes two instructions for 32 products, where full sums would take three.
struct ByteDot : HalfSums {
  static Ints step(Ints sums, Ints codes, Ints activations) {
    return settled(_mm256_add_epi16(sums, _mm256_maddubs_epi16(codes, activations)));
  }
  static Ints finish(Ints sums) { return _mm256_madd_epi16(sums, _mm256_set1_epi16(1)); }
};

// For 8-bit codes, two of whose products would saturate the byte multiply.
struct WordDot : FullSums<int16_t> {
  static Ints high_bytes(Ints a) { return _mm256_srli_epi16(a, 8); }
  static Ints step(Ints sums, Ints codes, Ints activations) { return add_pair_products(sums, codes, activations); }
  static Ints finish(Ints sums) { return sums; }
};

template <int kCodeBits>
using DotFor = std::conditional_t<kCodeBits <= 6, ByteDot, WordDot>;

}  // namespace surefoot::cpu
