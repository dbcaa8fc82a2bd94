// AVX2 with FMA and F16C: Haswell, Zen and later. See isa.h for what each primitive means.
#pragma once

#include <type_traits>

#include SUREFOOT_INTRINSICS
#include "cpu/isa/dot.h"
#include "quant/half.h"

namespace surefoot::cpu {

using Floats = __m256;
using Ints = __m256i;

inline constexpr int kLanes = 8;
inline constexpr int kTileTokens = 4;
inline constexpr int kWideFloatRows = 2;

inline Floats splat(float value) { return _mm256_set1_ps(value); }
inline Floats add(Floats a, Floats b) { return _mm256_add_ps(a, b); }
inline Floats multiply(Floats a, Floats b) { return _mm256_mul_ps(a, b); }
inline Floats divide(Floats a, Floats b) { return _mm256_div_ps(a, b); }
inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
inline Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }

inline Ints splat_int(int32_t value) { return _mm256_set1_epi32(value); }
inline Ints load_ints(const void* from) { return _mm256_loadu_si256(static_cast<const Ints*>(from)); }
inline Ints add(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
inline Ints bit_and(Ints a, Ints b) { return _mm256_and_si256(a, b); }
inline Ints bit_or(Ints a, Ints b) { return _mm256_or_si256(a, b); }
inline Ints shift_left(Ints a, int bits) { return _mm256_slli_epi32(a, bits); }
inline Ints shift_right(Ints a, int bits) { return _mm256_srli_epi32(a, bits); }
inline Ints high_bytes(Ints a) { return _mm256_srli_epi16(a, 8); }
inline Floats to_floats(Ints a) { return _mm256_cvtepi32_ps(a); }
inline Ints rounded(Floats a) { return _mm256_cvtps_epi32(a); }
inline Floats as_floats(Ints a) { return _mm256_castsi256_ps(a); }
inline Ints as_ints(Floats a) { return _mm256_castps_si256(a); }

inline __m128i load_words(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }

inline Floats load(const float* from) { return _mm256_loadu_ps(from); }
inline Floats load(const BFloat16* from) { return as_floats(shift_left(_mm256_cvtepu16_epi32(load_words(from)), 16)); }
inline Floats load(const Half* from) { return _mm256_cvtph_ps(load_words(from)); }
inline void store(float* to, Floats a) { _mm256_storeu_ps(to, a); }
inline void store(Half* to, Floats a) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT));
}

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
