// Many tokens times a chunk of unpacked weights, which stay in the first-level cache while the tokens stream past.
#pragma once

#include <algorithm>

#include "cpu/kernels/register_tile.h"

namespace surefoot::cpu {

template <typename Use>
struct UnpackedGroup {
  Ints operands[Use::kSteps][kTileVectors];
  Factors factors[kTileVectors];
};

// The packed weights that are unpacked next. They are asked for a share at a time, so that no burst holds up the sums.
template <int kPanels>
class Upcoming {
 public:
  Upcoming(Tile panels, size_t bytes, size_t shares)
      : panels_(panels), end_(bytes), share_(divided_up(bytes, shares)) {}

  void fetch_share() {
    for (const size_t stop = std::min(end_, fetched_ + share_); fetched_ < stop; fetched_ += 64) {
      for (int v = 0; v < kPanels; ++v) prefetch_far(panels_.panel(v), fetched_);
    }
  }

 private:
  Tile panels_;
  size_t end_;
  size_t share_;
  size_t fetched_ = 0;
};

template <int kTokens>
SUREFOOT_INLINE void copy_totals(Rows from, Rows to) {
  SUREFOOT_UNROLL
  for (int t = 0; t < kTokens; ++t) {
    SUREFOOT_UNROLL
    for (int v = 0; v < kTileVectors; ++v) store(to[t] + (v * kLanes), load(from[t] + (v * kLanes)));
  }
}

template <typename Use, bool kShifted, int kTokens>
void multiply_token_tile(const UnpackedGroup<Use>* weights, const typename Use::Run* runs, size_t run_count,
                         float* totals) {
  // The next tile's activations lie just after this one's, and are fetched at the pace that these are used.
  constexpr size_t kPace = kTokens * sizeof(*runs);
  const auto* first = reinterpret_cast<const std::byte*>(runs);
  // A copy of the totals, which stays in registers as far as there are any.
  constexpr size_t kOwnStride = size_t{kTileVectors} * kLanes;
  float own[kTokens * kOwnStride];
  copy_totals<kTokens>({totals, kTileRows}, {own, kOwnStride});
  for (size_t run = 0; run < run_count; ++run, ++runs) {
    SUREFOOT_UNROLL
    for (size_t line = 0; line < kPace; line += 64) prefetch(first, ((kChunkRuns + run) * kPace) + line);
    SUREFOOT_UNROLL
    for (int group = 0; group < Use::kGroups; ++group, ++weights) {
      TileSums<kTokens> sums;
      sum_group<Use, kTokens>([&](int step, int v) { return weights->operands[step][v]; }, runs, group, sums);
      add_scaled<Use, kShifted, kTokens, kOwnStride>(sums, weights->factors, runs, group, own);
    }
  }
  copy_totals<kTokens>({own, kOwnStride}, {totals, kTileRows});
}

template <typename Use, bool kShifted, int kTokens = kTileTokens>
void multiply_chunk(const UnpackedGroup<Use>* weights, const typename Use::Run* runs, size_t run_count, size_t tokens,
                    float* totals, Upcoming<kTileVectors>& upcoming) {
  for (; tokens >= kTokens; tokens -= kTokens, runs += kTokens * kChunkRuns, totals += kTokens * kTileRows) {
    upcoming.fetch_share();
    multiply_token_tile<Use, kShifted, kTokens>(weights, runs, run_count, totals);
  }
  if constexpr (kTokens > 1) {
    if (tokens > 0) multiply_chunk<Use, kShifted, kTokens / 2>(weights, runs, run_count, tokens, totals, upcoming);
  }
}

}  // namespace surefoot::cpu
