// Activations as integers, with a scale for each of the weights' groups, ready for a dot product with a block format's
// codes.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

#include "cpu/isa/isa.h"
#include "cpu/kernels/kernels.h"

namespace surefoot::cpu {

inline constexpr int kRunColumns = 32;

// Prefill works through the columns a chunk at a time. Activations lie as [chunk][token][run], the order of their use.
inline constexpr size_t kChunkRuns = 16;

// All that the activations, and the multiplication itself, need to know of a format. Weights are taken as
// scale * (code - kCentre) + shift, with one scale and one shift for each group.
template <typename DotType, int kGroupColumns, int kCodeCentre>
struct Recipe {
  using Dot = DotType;
  using Activation = typename Dot::Activation;

  static constexpr int kRunTokens = 1;
  static constexpr int kCentre = kCodeCentre;
  static constexpr int kGroups = kRunColumns / kGroupColumns;  // In a run.
  static constexpr int kStepColumns = 4 / sizeof(Activation);
  static constexpr int kSteps = kGroupColumns / kStepColumns;  // In a group.

  // A dot product that loads sixteen activations at once wants them within a cache line.
  struct alignas(TakesSignedCodes<Dot> ? 16 : 4) Run {
    Activation codes[kRunColumns];
    float scales[kGroups];
    float sums[kGroups];     // Of the values that the codes stand for. They meet the weights' shifts.
    int32_t seeds[kGroups];  // -kCentre times the sum of the codes, which saves centring the weights.

    [[nodiscard]] Sums seed(int group) const {
      return sums_from(splat_int(kCentre != 0 ? seeds[group] : Dot::seed(0, 0)));
    }
    [[nodiscard]] auto operand(int group, int step) const { return step_operand(&codes[group * kGroupColumns], step); }
    [[nodiscard]] Floats scale(int group) const { return splat(scales[group]); }
    [[nodiscard]] Floats sum(int group) const { return splat(sums[group]); }
  };

  static size_t bytes(size_t columns, size_t tokens) {
    return rounded_up(columns / kRunColumns, kChunkRuns) * tokens * sizeof(Run);
  }

  static size_t index_of(size_t run, size_t token, size_t tokens) {
    return (((run / kChunkRuns * tokens) + token) * kChunkRuns) + (run % kChunkRuns);
  }

  static void quantize(const float* row, size_t columns, size_t token, size_t tokens, std::byte* quantized) {
    for (size_t run = 0; run < columns / kRunColumns; ++run) {
      Run& to = reinterpret_cast<Run*>(quantized)[index_of(run, token, tokens)];
      for (int group = 0; group < kGroups; ++group, row += kGroupColumns) quantize_group(row, to, group);
    }
  }

  static void quantize_run(const float* values, Run& run) {
    for (int group = 0; group < kGroups; ++group) quantize_group(values + (group * kGroupColumns), run, group);
  }

 private:
  // Loops of a fixed length, which the compiler turns into each tier's vector instructions.
  static void quantize_group(const float* values, Run& run, int group) {
    constexpr float kTop = std::numeric_limits<Activation>::max();
    // Magnitudes order as their bits do. NaN comes above them all, so it reaches the scale and from there the result.
    int32_t top_bits = 0;
    for (int i = 0; i < kGroupColumns; ++i)
      top_bits = std::max(top_bits, std::bit_cast<int32_t>(values[i]) & 0x7FFFFFFF);
    const auto top = std::bit_cast<float>(top_bits);
    const float inverse = top > 0x1p-100F ? kTop / top : 0;

    // Adding 1.5 * 2^23 rounds to an integer and leaves that in the low bits.
    Activation codes[kGroupColumns];
    for (int i = 0; i < kGroupColumns; ++i) {
      codes[i] = static_cast<Activation>(std::bit_cast<int32_t>((values[i] * inverse) + 0x1.8p23F));
    }
    int32_t all = 0;
    int32_t last_two = 0;
    for (int i = 0; i < kGroupColumns; ++i) {
      all += codes[i];
      last_two += codes[i] & -((i >> 1) & 1);
    }
    std::memcpy(&run.codes[group * kGroupColumns], codes, sizeof codes);
    run.scales[group] = top * (1 / kTop);
    run.sums[group] = static_cast<float>(all) * run.scales[group];
    run.seeds[group] = Dot::seed(-kCentre * (all - last_two), -kCentre * last_two);
  }
};

}  // namespace surefoot::cpu
