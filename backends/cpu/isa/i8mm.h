// NEON with 8-bit matrix multiplies: Cortex-A510 and A710, Neoverse V1 and N2, Oryon, Apple's M2 and later. See isa.h
// for what each primitive means.
#pragma once

#include "cpu/isa/sdot.h"

namespace surefoot::cpu {

// SMMLA multiplies eight columns of two tokens by those of two rows, which is twice SDOT's work. A register of its sums
// is the first token's two and then the second's, so a vector covers half a panel.
struct PairDot : BiasedSums {
  using Operand = int8x16_t;  // Eight activations of one token, and eight of the other.

  SUREFOOT_INLINE static Operand operand(const int8_t* from) { return vld1q_s8(from); }

  SUREFOOT_INLINE static Sums step(Sums sums, Ints codes, Operand x) {
    return {vmmlaq_s32(sums.low, x, as_bytes(codes.low)), vmmlaq_s32(sums.high, x, as_bytes(codes.high))};
  }

  // The codes for half `v` of a panel, from two quads that follow each other.
  SUREFOOT_INLINE static Ints codes(Ints first, Ints second, int v) {
    const int32x4_t a = v == 0 ? first.low : first.high;
    const int32x4_t b = v == 0 ? second.low : second.high;
    return {vzip1q_s32(a, b), vzip2q_s32(a, b)};
  }

  // These lay out, as the sums are, a number for each row of half `v` of a panel, and four that repeat.
  SUREFOOT_INLINE static Floats by_row(Floats rows, int v) {
    return v == 0 ? exchanged({rows.low, rows.low}) : exchanged({rows.high, rows.high});
  }
  SUREFOOT_INLINE static Floats by_token(const float* four) { return {vld1q_f32(four), vld1q_f32(four)}; }

  // Four rows of each token.
  SUREFOOT_INLINE static Floats load(const float* first, const float* second) {
    return exchanged({vld1q_f32(first), vld1q_f32(second)});
  }
  SUREFOOT_INLINE static void store(float* first, float* second, Floats sums) {
    const Floats tokens = exchanged(sums);
    vst1q_f32(first, tokens.low);
    vst1q_f32(second, tokens.high);
  }

 private:
  // The second quarter of the lanes with the third.
  SUREFOOT_INLINE static Floats exchanged(Floats a) {
    const uint64x2_t low = vreinterpretq_u64_f32(a.low);
    const uint64x2_t high = vreinterpretq_u64_f32(a.high);
    return {vreinterpretq_f32_u64(vzip1q_u64(low, high)), vreinterpretq_f32_u64(vzip2q_u64(low, high))};
  }
};

struct MatrixDot : QuadDot {
  using Pairs = PairDot;
};

template <int kCodeBits>
using DotFor = MatrixDot;

}  // namespace surefoot::cpu
