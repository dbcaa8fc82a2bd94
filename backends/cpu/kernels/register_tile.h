// The innermost step of a multiply in any block format: one group of weights, in two vectors of rows, times a few
// tokens. It knows a format only by its Recipe.
//
// The bound is the integer multipliers, less the few instructions that scale each group's sums into floats. Those are
// the same, in the same order, however many tokens there are, so a token's result does not depend on its company.
#pragma once

#include <concepts>

#include "cpu/kernels/quantized_activations.h"

namespace surefoot::cpu {

inline constexpr int kTileVectors = 2;

template <int kTokens>
using TileSums = Sums[kTokens][kTileVectors];

// `operand(step, v)` gives the weights' codes. The tokens' runs lie kChunkRuns apart.
template <typename Use, int kTokens, typename Operand>
SUREFOOT_INLINE void add_steps(Operand operand, const typename Use::Run* runs, int group, TileSums<kTokens>& sums) {
  SUREFOOT_UNROLL
  for (int step = 0; step < Use::kSteps; ++step) {
    const Ints codes[kTileVectors] = {operand(step, 0), operand(step, 1)};
    SUREFOOT_UNROLL
    for (int t = 0; t < kTokens; ++t) {
      const auto activations = runs[t * kChunkRuns].operand(group, step);
      SUREFOOT_UNROLL
      for (int v = 0; v < kTileVectors; ++v) sums[t][v] = Use::Dot::step(sums[t][v], codes[v], activations);
    }
  }
}

template <typename Use, int kTokens, typename Operand>
SUREFOOT_INLINE void sum_group(Operand operand, const typename Use::Run* runs, int group, TileSums<kTokens>& sums) {
  SUREFOOT_UNROLL
  for (int t = 0; t < kTokens; ++t) sums[t][0] = sums[t][1] = runs[t * kChunkRuns].seed(group);
  add_steps<Use, kTokens>(operand, runs, group, sums);
}

// Of one group in one vector of rows.
struct Factors {
  Floats scale;
  Floats shift;
};

// A scale has at most 19 bits, so its product with the bias of BiasedSums is exact, and a fused multiply-add cancels
// it.
SUREFOOT_INLINE Floats bias_for(Floats scale) { return multiply(scale, splat(-BiasedSums::kFloatBias)); }

template <typename Use, bool kShifted, typename GroupSums>
SUREFOOT_INLINE Floats plus_scaled(Floats total, GroupSums sums, const Factors& factors, const typename Use::Run& run,
                                   int group) {
  if constexpr (kShifted) total = multiply_add(factors.shift, run.sum(group), total);
  if constexpr (std::derived_from<typename Use::Dot, BiasedSums>) {
    const Floats bias = bias_for(factors.scale);
    return multiply_add(multiply_add(as_floats(sums), factors.scale, bias), run.scale(group), total);
  } else {
    return multiply_add(to_floats(Use::Dot::finish(sums)), multiply(factors.scale, run.scale(group)), total);
  }
}

// Adds to totals[token * kStride + row].
template <typename Use, bool kShifted, int kTokens, size_t kStride = kTileRows>
SUREFOOT_INLINE void add_scaled(const TileSums<kTokens>& sums, const Factors (&factors)[kTileVectors],
                                const typename Use::Run* runs, int group, float* __restrict totals) {
  SUREFOOT_UNROLL
  for (int t = 0; t < kTokens; ++t) {
    SUREFOOT_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      float* at = totals + (t * kStride) + (v * kLanes);
      store(at, plus_scaled<Use, kShifted>(load(at), sums[t][v], factors[v], runs[t * kChunkRuns], group));
    }
  }
}

}  // namespace surefoot::cpu
