// Many tokens times a chunk of unpacked weights. It knows a format only by its Recipe.
//
// The register tile is two vectors of rows by kTileTokens tokens. The weights come from the first-level cache and the
// activations stream past them, so the bound is the integer multipliers, less the few instructions for each group that
// scale its sums into floats.
#pragma once

#include "cpu/kernels/quantized_activations.h"

namespace surefoot::cpu {

inline constexpr int kPrefillVectors = 2;

template <typename Use>
struct UnpackedGroup {
  Ints operands[Use::kSteps][kPrefillVectors];
  Floats scales[kPrefillVectors];
  Floats shifts[kPrefillVectors];
};

// Adds to totals[token * kTileRows + row].
template <typename Use, bool kShifted, int kTokens>
void multiply_token_tile(const UnpackedGroup<Use>* weights, const typename Use::Run* runs, size_t run_count,
                         float* __restrict totals) {
  using Dot = typename Use::Dot;
  for (const auto* end = runs + run_count; runs != end; ++runs) {
    SUREFOOT_UNROLL
    for (int group = 0; group < Use::kGroups; ++group, ++weights) {
      Ints sums[kTokens][kPrefillVectors];
      SUREFOOT_UNROLL
      for (int t = 0; t < kTokens; ++t) sums[t][0] = sums[t][1] = runs[t * kChunkRuns].seed(group);
      SUREFOOT_UNROLL
      for (int step = 0; step < Use::kSteps; ++step) {
        SUREFOOT_UNROLL
        for (int t = 0; t < kTokens; ++t) {
          const Ints activations = runs[t * kChunkRuns].operand(group, step);
          SUREFOOT_UNROLL
          for (int v = 0; v < kPrefillVectors; ++v) {
            sums[t][v] = Dot::step(sums[t][v], weights->operands[step][v], activations);
          }
        }
      }
      SUREFOOT_UNROLL
      for (int t = 0; t < kTokens; ++t) {
        const auto& run = runs[t * kChunkRuns];
        SUREFOOT_UNROLL
        for (int v = 0; v < kPrefillVectors; ++v) {
          float* at = totals + (t * kTileRows) + (v * kLanes);
          Floats total = load(at);
          if constexpr (kShifted) total = multiply_add(weights->shifts[v], splat(run.sums[group]), total);
          const Floats scale = multiply(weights->scales[v], splat(run.scales[group]));
          store(at, multiply_add(to_floats(Dot::finish(sums[t][v])), scale, total));
        }
      }
    }
  }
}

template <typename Use, bool kShifted, int kTokens = kTileTokens>
void multiply_chunk(const UnpackedGroup<Use>* weights, const typename Use::Run* runs, size_t run_count, size_t tokens,
                    float* totals) {
  for (; tokens >= kTokens; tokens -= kTokens, runs += kTokens * kChunkRuns, totals += kTokens * kTileRows) {
    multiply_token_tile<Use, kShifted, kTokens>(weights, runs, run_count, totals);
  }
  if constexpr (kTokens > 1) {
    if (tokens > 0) multiply_chunk<Use, kShifted, kTokens / 2>(weights, runs, run_count, tokens, totals);
  }
}

}  // namespace surefoot::cpu
