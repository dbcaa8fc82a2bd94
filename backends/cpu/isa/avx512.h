// AVX-512 with VNNI: Cascade Lake, Ice Lake, Zen 4 and later. See isa.h for what each primitive means.
#pragma once

#include SUREFOOT_INTRINSICS
#include "cpu/isa/dot.h"
#include "quant/half.h"

namespace surefoot::cpu {

using Floats = __m512;
using Ints = __m512i;

inline constexpr int kLanes = 16;
inline constexpr int kTileTokens = 6;
inline constexpr int kWideFloatRows = 6;

inline Floats splat(float value) { return _mm512_set1_ps(value); }
inline Floats add(Floats a, Floats b) { return _mm512_add_ps(a, b); }
inline Floats multiply(Floats a, Floats b) { return _mm512_mul_ps(a, b); }
inline Floats divide(Floats a, Floats b) { return _mm512_div_ps(a, b); }
inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
inline Floats larger(Floats a, Floats b) { return _mm512_max_ps(a, b); }
inline Floats smaller(Floats a, Floats b) { return _mm512_min_ps(a, b); }

inline Ints splat_int(int32_t value) { return _mm512_set1_epi32(value); }
inline Ints load_ints(const void* from) { return _mm512_loadu_si512(from); }
inline Ints add(Ints a, Ints b) { return _mm512_add_epi32(a, b); }
inline Ints bit_and(Ints a, Ints b) { return _mm512_and_si512(a, b); }
inline Ints bit_or(Ints a, Ints b) { return _mm512_or_si512(a, b); }
inline Ints bit_xor(Ints a, Ints b) { return _mm512_xor_si512(a, b); }
inline Ints shift_left(Ints a, int bits) { return _mm512_slli_epi32(a, bits); }
inline Ints shift_right(Ints a, int bits) { return _mm512_srli_epi32(a, bits); }
inline Floats to_floats(Ints a) { return _mm512_cvtepi32_ps(a); }
inline Ints rounded(Floats a) { return _mm512_cvtps_epi32(a); }
inline Floats as_floats(Ints a) { return _mm512_castsi512_ps(a); }
inline Ints as_ints(Floats a) { return _mm512_castps_si512(a); }

inline __m256i load_words(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
inline Ints interleave_low(Ints a, Ints b) { return _mm512_unpacklo_epi32(a, b); }
inline Ints interleave_high(Ints a, Ints b) { return _mm512_unpackhi_epi32(a, b); }
template <const auto& kTable>
Ints look_up(Ints a) {
  return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&kTable))), a);
}
inline Ints load_pieces(const uint8_t* from, size_t stride) {
  const auto piece = [&](size_t index) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + (index * stride)));
  };
  const Ints two = _mm512_inserti32x4(_mm512_castsi128_si512(piece(0)), piece(1), 1);
  return _mm512_inserti32x4(_mm512_inserti32x4(two, piece(2), 2), piece(3), 3);
}

inline Floats load(const float* from) { return _mm512_loadu_ps(from); }
inline Floats load(const BFloat16* from) { return as_floats(shift_left(_mm512_cvtepu16_epi32(load_words(from)), 16)); }
inline Floats load(const Half* from) { return _mm512_cvtph_ps(load_words(from)); }
inline Floats load(const int8_t* from) {
  return to_floats(_mm512_cvtepi8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}
inline void store(float* to, Floats a) { _mm512_storeu_ps(to, a); }
inline void store(Half* to, Floats a) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT));
}

inline Ints add_pair_products(Ints sums, Ints a, Ints b) { return settled(_mm512_dpwssd_epi32(sums, a, b)); }

struct ByteDot : BiasedSums {
  static Ints step(Ints sums, Ints codes, Ints activations) { return _mm512_dpbusd_epi32(sums, codes, activations); }
};

template <int kCodeBits>
using DotFor = ByteDot;

}  // namespace surefoot::cpu
