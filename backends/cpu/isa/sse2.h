// SSE2, which every x86-64 processor has. See isa.h for what each primitive means.
#pragma once

#include <emmintrin.h>

#include "cpu/isa/dot.h"
#include "cpu/isa/unroll.h"
#include "quant/half.h"

namespace surefoot::cpu {

using Floats = __m128;
using Ints = __m128i;

inline constexpr int kLanes = 4;
inline constexpr int kTileTokens = 4;
inline constexpr int kWideFloatRows = 2;

inline Floats splat(float value) { return _mm_set1_ps(value); }
inline Floats add(Floats a, Floats b) { return _mm_add_ps(a, b); }
inline Floats multiply(Floats a, Floats b) { return _mm_mul_ps(a, b); }
inline Floats divide(Floats a, Floats b) { return _mm_div_ps(a, b); }
inline Floats multiply_add(Floats a, Floats b, Floats c) { return add(multiply(a, b), c); }
inline Floats larger(Floats a, Floats b) { return _mm_max_ps(a, b); }
inline Floats smaller(Floats a, Floats b) { return _mm_min_ps(a, b); }

inline Ints splat_int(int32_t value) { return _mm_set1_epi32(value); }
inline Ints load_ints(const void* from) { return _mm_loadu_si128(static_cast<const Ints*>(from)); }
inline Ints add(Ints a, Ints b) { return _mm_add_epi32(a, b); }
inline Ints bit_and(Ints a, Ints b) { return _mm_and_si128(a, b); }
inline Ints bit_or(Ints a, Ints b) { return _mm_or_si128(a, b); }
inline Ints bit_xor(Ints a, Ints b) { return _mm_xor_si128(a, b); }
inline Ints shift_left(Ints a, int bits) { return _mm_slli_epi32(a, bits); }
inline Ints shift_right(Ints a, int bits) { return _mm_srli_epi32(a, bits); }
inline Floats to_floats(Ints a) { return _mm_cvtepi32_ps(a); }
inline Ints rounded(Floats a) { return _mm_cvtps_epi32(a); }
inline Floats as_floats(Ints a) { return _mm_castsi128_ps(a); }
inline Ints as_ints(Floats a) { return _mm_castps_si128(a); }
inline Ints interleave_low(Ints a, Ints b) { return _mm_unpacklo_epi32(a, b); }
inline Ints interleave_high(Ints a, Ints b) { return _mm_unpackhi_epi32(a, b); }
inline Ints load_pieces(const uint8_t* from, size_t /*stride*/) { return load_ints(from); }

// SSE2 cannot shuffle bytes, so each climbs the table by the steps that lie below it.
template <const auto& kTable>
SUREFOOT_OUT_OF_LINE Ints look_up(Ints a) {
  const auto each = [](int value) { return _mm_set1_epi8(static_cast<char>(value)); };
  Ints found = each(kTable[0]);
  SUREFOOT_UNROLL
  for (int i = 0; i < 15; ++i) {
    found = _mm_add_epi8(found, bit_and(_mm_cmpgt_epi8(a, each(i)), each(kTable[i + 1] - kTable[i])));
  }
  return found;
}

inline Ints load_into_high_halves(const void* from) {
  return _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64(static_cast<const Ints*>(from)));
}

inline Floats load(const float* from) { return _mm_loadu_ps(from); }
inline Floats load(const BFloat16* from) { return as_floats(load_into_high_halves(from)); }
inline Floats load(const Half* from) {
  const Ints bits = load_into_high_halves(from);
  const Ints rest = shift_right(bit_and(bits, splat_int(0x7FFF0000)), 3);
  // With its exponent rebiased, a normal number is right. A subnormal one has gained a leading 1 that it should not
  // have, and doubling it and taking 2^-14 away mends that: the result is the smaller of the two just where it applies.
  const Floats normal = as_floats(add(rest, splat_int((127 - 15) << 23)));
  const Floats finite = smaller(normal, multiply_add(normal, splat(2), splat(-0x1p-14F)));
  const Ints top_exponent = bit_and(_mm_cmpgt_epi32(rest, splat_int(0x0F7FFFFF)), splat_int(0x7F800000));
  return _mm_or_ps(finite, as_floats(bit_or(top_exponent, bit_and(bits, splat_int(INT32_MIN)))));
}
inline Floats load(const int8_t* from) {
  const Ints bytes = _mm_loadu_si32(from);
  const Ints words = _mm_unpacklo_epi8(bytes, bytes);
  return to_floats(_mm_srai_epi32(_mm_unpacklo_epi16(words, words), 24));
}

inline void store(float* to, Floats a) { _mm_storeu_ps(to, a); }
inline void store(Half* to, Floats a) {
  float values[kLanes];
  store(values, a);
  for (int i = 0; i < kLanes; ++i) to[i] = to_half(values[i]);
}

inline Ints add_pair_products(Ints sums, Ints a, Ints b) { return settled(add(sums, _mm_madd_epi16(a, b))); }

struct WordDot : FullSums<int16_t> {
  static Ints high_bytes(Ints a) { return _mm_srli_epi16(a, 8); }
  static Ints step(Ints sums, Ints codes, Ints activations) { return add_pair_products(sums, codes, activations); }
  static Ints finish(Ints sums) { return sums; }
};

template <int kCodeBits>
using DotFor = WordDot;

}  // namespace surefoot::cpu
