// The dot product of the Arm64 tiers that have SDOT. See isa.h for what each primitive means.
#pragma once

#include "cpu/isa/neon_vectors.h"

namespace surefoot::cpu {

// Twelve registers of sums, and twelve of totals.
inline constexpr int kTileTokens = 3;

using Sums = Ints;

// The instruction picks one quad out of a register, so a load serves four steps.
struct StepOperand {
  int8x16_t quads;
  int index;
};

SUREFOOT_INLINE Sums sums_from(Ints seed) { return seed; }

SUREFOOT_INLINE StepOperand step_operand(const int8_t* group, int step) {
  return {vld1q_s8(group + (step / 4 * 16)), step % 4};
}

struct QuadDot : BiasedSums, SignedCodes {
  SUREFOOT_INLINE static Sums step(Sums sums, Ints codes, StepOperand x) {
    // The index is part of the instruction. It is known once the steps are unrolled.
    switch (x.index) {
      case 0:
        return step_at<0>(sums, codes, x.quads);
      case 1:
        return step_at<1>(sums, codes, x.quads);
      case 2:
        return step_at<2>(sums, codes, x.quads);
      default:
        return step_at<3>(sums, codes, x.quads);
    }
  }

 private:
  template <int kIndex>
  SUREFOOT_INLINE static Sums step_at(Sums sums, Ints codes, int8x16_t quads) {
    return {vdotq_laneq_s32(sums.low, as_bytes(codes.low), quads, kIndex),
            vdotq_laneq_s32(sums.high, as_bytes(codes.high), quads, kIndex)};
  }
};

}  // namespace surefoot::cpu
