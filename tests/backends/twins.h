// Portable twins of the intrinsics that the CPU tiers use, so that a tier can be tested on a processor that lacks it.
// They check a kernel's logic, and say nothing of its speed.
#pragma once

#include <emmintrin.h>

#define __m128bh simde_own_m128bh  // Clang has this type already, and SIMDe would define it again.
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx2.h>
#include <simde/x86/avx512/setzero.h>  // Ahead of insert.h, which uses it without including it.

#include <simde/x86/avx512/add.h>
#include <simde/x86/avx512/and.h>
#include <simde/x86/avx512/broadcast.h>
#include <simde/x86/avx512/cast.h>
#include <simde/x86/avx512/div.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/insert.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/mul.h>
#include <simde/x86/avx512/or.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/shuffle.h>
#include <simde/x86/avx512/slli.h>
#include <simde/x86/avx512/srli.h>
#include <simde/x86/avx512/storeu.h>
#include <simde/x86/avx512/unpackhi.h>
#include <simde/x86/avx512/unpacklo.h>
#include <simde/x86/avx512/xor.h>

#include <array>
#include <cmath>
#include <cstring>

#include "quant/half.h"

// The conversions that SIMDe lacks, and a multiply-add that rounds only once, as the kernels count on.
namespace surefoot::twins {

template <typename Result, typename From, typename Vector, typename Convert>
Result each_lane(Vector vector, Convert convert) {
  std::array<From, sizeof(Vector) / sizeof(From)> from;
  std::array<decltype(convert(From{})), sizeof(Vector) / sizeof(From)> to;
  static_assert(sizeof to == sizeof(Result));
  std::memcpy(from.data(), &vector, sizeof vector);
  for (size_t i = 0; i < from.size(); ++i) to[i] = convert(from[i]);
  Result result;
  std::memcpy(&result, to.data(), sizeof result);
  return result;
}

template <typename Vector>
Vector fused(Vector a, Vector b, Vector c) {
  for (size_t i = 0; i < sizeof(Vector) / sizeof(float); ++i) a[i] = std::fma(a[i], b[i], c[i]);
  return a;
}

inline float from_integer(int32_t value) { return static_cast<float>(value); }
inline int32_t to_integer(float value) { return static_cast<int32_t>(std::lrint(value)); }
inline uint32_t widened(uint16_t value) { return value; }
inline int32_t from_byte(int8_t value) { return value; }
inline float from_half(Half value) { return to_float(value); }

}  // namespace surefoot::twins

#define _mm256_cvtph_ps(a) twins::each_lane<__m256, Half>(a, twins::from_half)
#define _mm256_cvtps_ph(a, rounding) twins::each_lane<__m128i, float>(a, to_half)
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32
#define _mm256_fmadd_ps twins::fused
#define _mm512_fmadd_ps twins::fused
#define _mm512_cvtepi32_ps(a) twins::each_lane<__m512, int32_t>(a, twins::from_integer)
#define _mm512_cvtps_epi32(a) twins::each_lane<__m512i, float>(a, twins::to_integer)
#define _mm512_cvtepi8_epi32(a) twins::each_lane<__m512i, int8_t>(a, twins::from_byte)
#define _mm512_cvtepu16_epi32(a) twins::each_lane<__m512i, uint16_t>(a, twins::widened)
#define _mm512_cvtph_ps(a) twins::each_lane<__m512, Half>(a, twins::from_half)
#define _mm512_cvtps_ph(a, rounding) twins::each_lane<__m256i, float>(a, to_half)
