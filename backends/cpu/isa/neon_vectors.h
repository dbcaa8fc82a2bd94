// The primitives that the Arm64 tiers share. See isa.h for what each one means.
//
// A vector is two of NEON's 32 registers, so that tiles are as large as AVX2's: each activation that is fetched meets
// as many rows. Nothing is overloaded on NEON's own types, which to MSVC are all one.
#pragma once

#include <arm_neon.h>

#include <cstddef>

#include "cpu/isa/dot.h"
#include "cpu/isa/unroll.h"
#include "quant/half.h"

namespace surefoot::cpu {

struct Floats {
  float32x4_t low, high;
};

struct Ints {
  int32x4_t low, high;
};

inline constexpr int kLanes = 8;
inline constexpr int kWideFloatRows = 2;
inline constexpr bool kWidensSlowly = true;
inline constexpr size_t kMostPackedTokens = 6;

SUREFOOT_INLINE int8x16_t as_bytes(int32x4_t a) { return vreinterpretq_s8_s32(a); }

SUREFOOT_INLINE Floats splat(float value) { return {vdupq_n_f32(value), vdupq_n_f32(value)}; }
SUREFOOT_INLINE Floats add(Floats a, Floats b) { return {vaddq_f32(a.low, b.low), vaddq_f32(a.high, b.high)}; }
SUREFOOT_INLINE Floats multiply(Floats a, Floats b) { return {vmulq_f32(a.low, b.low), vmulq_f32(a.high, b.high)}; }
SUREFOOT_INLINE Floats divide(Floats a, Floats b) { return {vdivq_f32(a.low, b.low), vdivq_f32(a.high, b.high)}; }
SUREFOOT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return {vfmaq_f32(c.low, a.low, b.low), vfmaq_f32(c.high, a.high, b.high)};
}
SUREFOOT_INLINE Floats larger(Floats a, Floats b) { return {vmaxq_f32(a.low, b.low), vmaxq_f32(a.high, b.high)}; }
SUREFOOT_INLINE Floats smaller(Floats a, Floats b) { return {vminq_f32(a.low, b.low), vminq_f32(a.high, b.high)}; }

SUREFOOT_INLINE Ints splat_int(int32_t value) { return {vdupq_n_s32(value), vdupq_n_s32(value)}; }
SUREFOOT_INLINE Ints load_pieces(const uint8_t* from, size_t stride) {
  return {vreinterpretq_s32_u8(vld1q_u8(from)), vreinterpretq_s32_u8(vld1q_u8(from + stride))};
}
SUREFOOT_INLINE Ints load_ints(const void* from) { return load_pieces(static_cast<const uint8_t*>(from), 16); }
SUREFOOT_INLINE Ints add(Ints a, Ints b) { return {vaddq_s32(a.low, b.low), vaddq_s32(a.high, b.high)}; }
SUREFOOT_INLINE Ints bit_and(Ints a, Ints b) { return {vandq_s32(a.low, b.low), vandq_s32(a.high, b.high)}; }
SUREFOOT_INLINE Ints bit_or(Ints a, Ints b) { return {vorrq_s32(a.low, b.low), vorrq_s32(a.high, b.high)}; }
SUREFOOT_INLINE Ints bit_xor(Ints a, Ints b) { return {veorq_s32(a.low, b.low), veorq_s32(a.high, b.high)}; }
SUREFOOT_INLINE Ints with_bits(Ints a, Ints b, int32_t mask) {
  const uint32x4_t chosen = vdupq_n_u32(static_cast<uint32_t>(mask));
  return {vbslq_s32(chosen, b.low, a.low), vbslq_s32(chosen, b.high, a.high)};
}
SUREFOOT_INLINE Ints shift_left(Ints a, int bits) {
  const auto shifted = [bits](int32x4_t half) SUREFOOT_INLINE_LAMBDA {
    return vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(half), vdupq_n_s32(bits)));
  };
  return {shifted(a.low), shifted(a.high)};
}
SUREFOOT_INLINE Ints shift_right(Ints a, int bits) { return shift_left(a, -bits); }
SUREFOOT_INLINE Ints high_nibbles(Ints a) {
  return {vreinterpretq_s32_u8(vshrq_n_u8(vreinterpretq_u8_s32(a.low), 4)),
          vreinterpretq_s32_u8(vshrq_n_u8(vreinterpretq_u8_s32(a.high), 4))};
}
SUREFOOT_INLINE Ints top_bits(Ints first, Ints second, Ints third) {
  const auto joined = [](int32x4_t a, int32x4_t b, int32x4_t c) SUREFOOT_INLINE_LAMBDA {
    const int8x16_t six = vsriq_n_s8(vsriq_n_s8(as_bytes(c), as_bytes(b), 2), as_bytes(a), 4);
    return vreinterpretq_s32_u8(vshrq_n_u8(vreinterpretq_u8_s8(six), 2));
  };
  return {joined(first.low, second.low, third.low), joined(first.high, second.high, third.high)};
}
template <const auto& kTable>
SUREFOOT_INLINE Ints look_up(Ints a) {
  const uint8x16_t table = vld1q_u8(kTable.data());
  return {vreinterpretq_s32_u8(vqtbl1q_u8(table, vreinterpretq_u8_s32(a.low))),
          vreinterpretq_s32_u8(vqtbl1q_u8(table, vreinterpretq_u8_s32(a.high)))};
}
SUREFOOT_INLINE Ints interleave_low(Ints a, Ints b) { return {vzip1q_s32(a.low, b.low), vzip1q_s32(a.high, b.high)}; }
SUREFOOT_INLINE Ints interleave_high(Ints a, Ints b) { return {vzip2q_s32(a.low, b.low), vzip2q_s32(a.high, b.high)}; }

SUREFOOT_INLINE Floats to_floats(Ints a) { return {vcvtq_f32_s32(a.low), vcvtq_f32_s32(a.high)}; }
SUREFOOT_INLINE Ints rounded(Floats a) { return {vcvtnq_s32_f32(a.low), vcvtnq_s32_f32(a.high)}; }
SUREFOOT_INLINE Floats as_floats(Ints a) { return {vreinterpretq_f32_s32(a.low), vreinterpretq_f32_s32(a.high)}; }
SUREFOOT_INLINE Ints as_ints(Floats a) { return {vreinterpretq_s32_f32(a.low), vreinterpretq_s32_f32(a.high)}; }

SUREFOOT_INLINE Floats load(const float* from) { return {vld1q_f32(from), vld1q_f32(from + 4)}; }
SUREFOOT_INLINE Floats load(const BFloat16* from) {
  const uint16x8_t words = vld1q_u16(reinterpret_cast<const uint16_t*>(from));
  const uint16x8_t zeros = vdupq_n_u16(0);
  return {vreinterpretq_f32_u16(vzip1q_u16(zeros, words)), vreinterpretq_f32_u16(vzip2q_u16(zeros, words))};
}
SUREFOOT_INLINE Floats load(const Half* from) {
  const uint16x8_t words = vld1q_u16(reinterpret_cast<const uint16_t*>(from));
  return {vcvt_f32_f16(vreinterpret_f16_u16(vget_low_u16(words))), vcvt_high_f32_f16(vreinterpretq_f16_u16(words))};
}
SUREFOOT_INLINE Floats load(const int8_t* from) {
  const int16x8_t words = vmovl_s8(vld1_s8(from));
  return to_floats({vmovl_s16(vget_low_s16(words)), vmovl_high_s16(words)});
}
SUREFOOT_INLINE void store(float* to, Floats a) {
  vst1q_f32(to, a.low);
  vst1q_f32(to + 4, a.high);
}
SUREFOOT_INLINE void store(Half* to, Floats a) {
  vst1q_u16(reinterpret_cast<uint16_t*>(to), vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(a.low), a.high)));
}

// Arm multiplies signed bytes by signed ones.
struct SignedCodes {
  SUREFOOT_INLINE static Ints centred(Ints codes, int centre) {
    const int8x16_t amount = vdupq_n_s8(static_cast<int8_t>(centre));
    return {vreinterpretq_s32_s8(vsubq_s8(as_bytes(codes.low), amount)),
            vreinterpretq_s32_s8(vsubq_s8(as_bytes(codes.high), amount))};
  }
};

}  // namespace surefoot::cpu
