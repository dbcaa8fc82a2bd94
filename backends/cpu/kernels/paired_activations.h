// Activations for a dot product that takes two tokens at once. They are the same numbers as a Recipe's, and so give the
// same results.
#pragma once

#include "cpu/kernels/quantized_activations.h"

namespace surefoot::cpu {

// It stands in for the Recipe `Single` where there are more than kMostPackedTokens. A last token that is odd has
// whatever the memory held for its partner.
template <typename Single>
struct PairedRecipe {
  using Dot = typename Single::Dot::Pairs;

  static constexpr int kRunTokens = 2;
  static constexpr int kGroups = Single::kGroups;
  static constexpr int kStepColumns = 8;
  static constexpr int kSteps = kRunColumns / kGroups / kStepColumns;

  struct Run {
    int8_t codes[kGroups * kSteps][kRunTokens][kStepColumns];
    float scales[kGroups][kRunTokens][2];  // Each twice over, as are the sums.
    float sums[kGroups][kRunTokens][2];

    [[nodiscard]] auto operand(int group, int step) const { return Dot::operand(codes[(group * kSteps) + step][0]); }
    [[nodiscard]] Floats scale(int group) const { return Dot::by_token(scales[group][0]); }
    [[nodiscard]] Floats sum(int group) const { return Dot::by_token(sums[group][0]); }
  };
  static_assert(sizeof(Run) == kRunTokens * sizeof(typename Single::Run));

  static size_t bytes(size_t columns, size_t tokens) {
    return Single::bytes(columns, tokens > kMostPackedTokens ? rounded_up(tokens, kRunTokens) : tokens);
  }

  static void quantize(const float* row, size_t columns, size_t token, size_t tokens, std::byte* quantized) {
    if (tokens <= kMostPackedTokens) return Single::quantize(row, columns, token, tokens, quantized);
    const size_t own = token % kRunTokens;
    for (size_t run = 0; run < columns / kRunColumns; ++run, row += kRunColumns) {
      typename Single::Run from;
      Single::quantize_run(row, from);
      Run& to =
          reinterpret_cast<Run*>(quantized)[Single::index_of(run, token / kRunTokens, divided_up(tokens, kRunTokens))];
      for (int step = 0; step < kGroups * kSteps; ++step) {
        std::memcpy(to.codes[step][own], &from.codes[step * kStepColumns], kStepColumns);
      }
      for (int group = 0; group < kGroups; ++group) {
        std::ranges::fill(to.scales[group][own], from.scales[group]);
        std::ranges::fill(to.sums[group][own], from.sums[group]);
      }
    }
  }
};

}  // namespace surefoot::cpu
