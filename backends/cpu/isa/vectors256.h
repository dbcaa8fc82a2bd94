// The primitives that the tiers with 256-bit vectors share. See isa.h for what each one means.
#pragma once

#include SUREFOOT_INTRINSICS
#include "cpu/isa/dot.h"
#include "quant/half.h"

namespace surefoot::cpu {

using Floats = __m256;
using Ints = __m256i;

inline constexpr int kLanes = 8;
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
inline Ints bit_xor(Ints a, Ints b) { return _mm256_xor_si256(a, b); }
inline Ints shift_left(Ints a, int bits) { return _mm256_slli_epi32(a, bits); }
inline Ints shift_right(Ints a, int bits) { return _mm256_srli_epi32(a, bits); }
inline Floats to_floats(Ints a) { return _mm256_cvtepi32_ps(a); }
inline Ints rounded(Floats a) { return _mm256_cvtps_epi32(a); }
inline Floats as_floats(Ints a) { return _mm256_castsi256_ps(a); }
inline Ints as_ints(Floats a) { return _mm256_castps_si256(a); }

inline __m128i load_words(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
inline Ints interleave_low(Ints a, Ints b) { return _mm256_unpacklo_epi32(a, b); }
inline Ints interleave_high(Ints a, Ints b) { return _mm256_unpackhi_epi32(a, b); }
template <const auto& kTable>
Ints look_up(Ints a) {
  return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_words(&kTable)), a);
}
inline Ints load_pieces(const uint8_t* from, size_t stride) {
  return _mm256_set_m128i(load_words(from + stride), load_words(from));
}

inline Floats load(const float* from) { return _mm256_loadu_ps(from); }
inline Floats load(const BFloat16* from) { return as_floats(shift_left(_mm256_cvtepu16_epi32(load_words(from)), 16)); }
inline Floats load(const Half* from) { return _mm256_cvtph_ps(load_words(from)); }
inline Floats load(const int8_t* from) {
  return to_floats(_mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from))));
}
inline void store(float* to, Floats a) { _mm256_storeu_ps(to, a); }
inline void store(Half* to, Floats a) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT));
}

}  // namespace surefoot::cpu
