// Armv8.0's NEON, which every Arm64 processor has. See isa.h for what each primitive means.
#pragma once

#include <cstring>
#include <type_traits>

#include "cpu/isa/neon_vectors.h"

namespace surefoot::cpu {

inline constexpr int kTileTokens = 2;

// A widening multiply takes eight bytes, so a register holds the sums of two rows.
struct Sums {
  int32x4_t parts[4];
  Ints seed;
};

struct StepOperand {
  int8x16_t quad;  // Four times over.
  bool is_first;
};

SUREFOOT_INLINE Sums sums_from(Ints seed) { return {.parts = {}, .seed = seed}; }

SUREFOOT_INLINE StepOperand step_operand(const int8_t* group, int step) {
  int32_t quad = 0;
  std::memcpy(&quad, group + (4 * step), sizeof quad);
  return {as_bytes(vdupq_n_s32(quad)), step == 0};
}

SUREFOOT_INLINE int16x8_t low_products(int32x4_t codes, int8x16_t quad) {
  return vmull_s8(vget_low_s8(as_bytes(codes)), vget_low_s8(quad));
}

SUREFOOT_INLINE int16x8_t high_products(int32x4_t codes, int8x16_t quad) {
  return vmull_high_s8(as_bytes(codes), quad);
}

// A 16-bit sum for each byte of a quad, at one instruction for eight products. They are joined into halves at the end.
struct ShortDot : HalfSums, SignedCodes {
  SUREFOOT_INLINE static Sums step(Sums sums, Ints codes, StepOperand x) {
    const auto add_products = [&](int32x4_t& low, int32x4_t& high, int32x4_t half) SUREFOOT_INLINE_LAMBDA {
      low = vreinterpretq_s32_s16(
          x.is_first ? low_products(half, x.quad)
                     : vmlal_s8(vreinterpretq_s16_s32(low), vget_low_s8(as_bytes(half)), vget_low_s8(x.quad)));
      high = vreinterpretq_s32_s16(x.is_first ? high_products(half, x.quad)
                                              : vmlal_high_s8(vreinterpretq_s16_s32(high), as_bytes(half), x.quad));
    };
    add_products(sums.parts[0], sums.parts[1], codes.low);
    add_products(sums.parts[2], sums.parts[3], codes.high);
    return sums;
  }

  SUREFOOT_INLINE static Ints finish(Sums sums) {
    const auto joined = [](int32x4_t low, int32x4_t high, int32x4_t seed) SUREFOOT_INLINE_LAMBDA {
      const int16x8_t halves = vpaddq_s16(vreinterpretq_s16_s32(low), vreinterpretq_s16_s32(high));
      return vpaddlq_s16(vaddq_s16(halves, vreinterpretq_s16_s32(seed)));
    };
    return {joined(sums.parts[0], sums.parts[1], sums.seed.low), joined(sums.parts[2], sums.parts[3], sums.seed.high)};
  }
};

// For 8-bit codes, whose products fill 16 bits.
struct LongDot : FullSums<int8_t>, SignedCodes {
  SUREFOOT_INLINE static Sums step(Sums sums, Ints codes, StepOperand x) {
    const auto add_products = [&](int32x4_t& part, int16x8_t products) SUREFOOT_INLINE_LAMBDA {
      part = x.is_first ? vpaddlq_s16(products) : vpadalq_s16(part, products);
    };
    add_products(sums.parts[0], low_products(codes.low, x.quad));
    add_products(sums.parts[1], high_products(codes.low, x.quad));
    add_products(sums.parts[2], low_products(codes.high, x.quad));
    add_products(sums.parts[3], high_products(codes.high, x.quad));
    return sums;
  }

  SUREFOOT_INLINE static Ints finish(Sums sums) {
    return add(sums.seed, {vpaddq_s32(sums.parts[0], sums.parts[1]), vpaddq_s32(sums.parts[2], sums.parts[3])});
  }
};

template <int kCodeBits>
using DotFor = std::conditional_t<kCodeBits <= 6, ShortDot, LongDot>;

}  // namespace surefoot::cpu
