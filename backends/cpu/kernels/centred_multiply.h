// Prefill where the dot product takes signed bytes into BiasedSums, as Arm's SDOT and SMMLA do. A chunk of a whole tile
// is unpacked into the first-level cache, and a few tokens at a time pass over all of it.
//
// The bound is the vector pipes, which copies between registers take as well as arithmetic does, and every multiply-add
// overwrites its addend. So all that an addend starts from is loaded: the codes are centred as they are unpacked, which
// makes the seed a constant, and the bias is worked out then too. That leaves two instructions to scale a register of
// sums, or three with a shift.
#pragma once

#include "cpu/kernels/paired_activations.h"
#include "cpu/kernels/prefill_multiply.h"

namespace surefoot::cpu {

// `Use` is a Recipe or a PairedRecipe. A set is the rows that two vectors of sums cover.
template <typename Use, bool kShifted>
class CentredMultiply {
  using Run = typename Use::Run;
  using Dot = typename Use::Dot;

  static constexpr int kRunTokens = Use::kRunTokens;
  static constexpr size_t kVectorRows = kLanes / kRunTokens;
  static constexpr size_t kSets = kTileRows / (kTileVectors * kVectorRows);
  static constexpr size_t kSetGroups = kChunkRuns * Use::kGroups;

  struct Group {
    Ints seed;
    Ints operands[Use::kSteps][kTileVectors];
    Floats scales[kTileVectors];
    Floats biases[kTileVectors];
    Floats shifts[kShifted ? kTileVectors : 1];
  };
  static_assert(kSets * kSetGroups * sizeof(Group) <= kMultiplyScratchBytes);

 public:
  // Adds to totals[token * kTileRows + row], and to a token more if pairs leave one over.
  template <typename Block>
  static void multiply(Tile tile, const Activations& x, float* totals, std::byte* scratch) {
    auto* groups = reinterpret_cast<Group*>(scratch);
    const size_t all_runs = x.columns / kRunColumns;
    const size_t height = divided_up(x.tokens, kRunTokens);
    for (size_t first = 0; first < all_runs; first += kChunkRuns) {
      const size_t count = std::min(kChunkRuns, all_runs - first);
      for (size_t panel = 0; panel < kTilePanels; ++panel) unpack<Block>(tile.panel(panel), count, panel, groups);
      tile.first_panel += count / Block::kRuns * Block::kBytes;
      // After the last chunk comes the next tile's first.
      Upcoming<kTilePanels> upcoming(tile, kChunkRuns / Block::kRuns * Block::kBytes, divided_up(height, kTileTokens));
      multiply_chunk(groups, reinterpret_cast<const Run*>(x.quantized) + (first * height), count, height, totals,
                     upcoming);
    }
  }

 private:
  template <typename Block>
  static void unpack(const std::byte* block, size_t runs, size_t panel, Group* groups) {
    groups += panel * kRunTokens / kTileVectors * kSetGroups;
    for (size_t first = 0; first < runs; first += Block::kRuns, block += Block::kBytes) {
      typename Block::AllFactors factors;
      Block::read_factors(block, factors);
      for (int run = 0; run < Block::kRuns; ++run) {
        SUREFOOT_UNROLL
        for (int group = 0; group < Use::kGroups; ++group, ++groups) {
          const auto quad = [&](int step) SUREFOOT_INLINE_LAMBDA {
            return Block::Use::Dot::centred(Block::operand(block, run, group, step), Block::Use::kCentre);
          };
          fill(*groups, panel % kTileVectors, quad, factors[(run * Use::kGroups) + group]);
        }
      }
    }
  }

  // A panel is vector `v` of a group, or with pairs both.
  template <typename Quad>
  SUREFOOT_INLINE static void fill(Group& group, size_t v, Quad quad, Factors factors) {
    const auto set_factors = [&](size_t vector, Floats scale, Floats shift) SUREFOOT_INLINE_LAMBDA {
      group.scales[vector] = scale;
      group.biases[vector] = bias_for(scale);
      if constexpr (kShifted) group.shifts[vector] = shift;
    };
    group.seed = splat_int(Dot::seed(0, 0));
    if constexpr (kRunTokens == 1) {
      SUREFOOT_UNROLL
      for (int step = 0; step < Use::kSteps; ++step) group.operands[step][v] = quad(step);
      set_factors(v, factors.scale, factors.shift);
    } else {
      SUREFOOT_UNROLL
      for (int step = 0; step < Use::kSteps; ++step) {
        const Ints quads[2] = {quad(2 * step), quad((2 * step) + 1)};
        group.operands[step][0] = Dot::codes(quads[0], quads[1], 0);
        group.operands[step][1] = Dot::codes(quads[0], quads[1], 1);
      }
      set_factors(0, Dot::by_row(factors.scale, 0), Dot::by_row(factors.shift, 0));
      set_factors(1, Dot::by_row(factors.scale, 1), Dot::by_row(factors.shift, 1));
    }
  }

  // `height` and kHeight count tokens, or pairs of them.
  template <int kHeight = kTileTokens>
  static void multiply_chunk(const Group* groups, const Run* runs, size_t run_count, size_t height, float* totals,
                             Upcoming<kTilePanels>& upcoming) {
    for (; height >= kHeight; height -= kHeight) {
      upcoming.fetch_share();
      // The next tokens' activations lie just after these, and each set fetches its share of them.
      const Run* next = runs + (kHeight * kChunkRuns);
      for (size_t set = 0; set < kSets; ++set) {
        multiply_set<kHeight>(groups + (set * kSetGroups), runs, run_count, next + (set * kHeight * kChunkRuns / kSets),
                              totals + (set * kTileVectors * kVectorRows));
      }
      runs = next;
      totals += kHeight * kRunTokens * kTileRows;
    }
    if constexpr (kHeight > 1) {
      if (height > 0) multiply_chunk<kHeight - 1>(groups, runs, run_count, height, totals, upcoming);
    }
  }

  template <int kHeight>
  static void multiply_set(const Group* weights, const Run* runs, size_t run_count, const Run* to_fetch,
                           float* totals) {
    constexpr size_t kPace = kHeight * sizeof(Run) / kSets;
    Floats own[kHeight][kTileVectors];
    for_each_vector<kHeight>([&](int t, int v) SUREFOOT_INLINE_LAMBDA { own[t][v] = load_totals(totals, t, v); });
    const auto* ahead = reinterpret_cast<const std::byte*>(to_fetch);
    for (const Run* end = runs + run_count; runs != end; ++runs, ahead += kPace) {
      SUREFOOT_UNROLL
      for (size_t line = 0; line < kPace; line += 64) prefetch(ahead, line);
      SUREFOOT_UNROLL
      for (int group = 0; group < Use::kGroups; ++group, ++weights) add_group<kHeight>(*weights, runs, group, own);
    }
    for_each_vector<kHeight>([&](int t, int v) SUREFOOT_INLINE_LAMBDA { store_totals(totals, t, v, own[t][v]); });
  }

  // It rounds as plus_scaled does.
  template <int kHeight>
  SUREFOOT_INLINE static void add_group(const Group& weights, const Run* runs, int group,
                                        Floats (&totals)[kHeight][kTileVectors]) {
    if constexpr (kShifted) {
      for_each_vector<kHeight>([&](int t, int v) SUREFOOT_INLINE_LAMBDA {
        totals[t][v] = multiply_add(weights.shifts[v], runs[t * kChunkRuns].sum(group), totals[t][v]);
      });
    }
    TileSums<kHeight> sums;
    for_each_vector<kHeight>([&](int t, int v) SUREFOOT_INLINE_LAMBDA {
      read_memory_again();
      sums[t][v] = weights.seed;
    });
    add_steps<Use, kHeight>([&](int step, int v) SUREFOOT_INLINE_LAMBDA { return weights.operands[step][v]; }, runs,
                            group, sums);
    const Floats scales[kTileVectors] = {weights.scales[0], weights.scales[1]};
    SUREFOOT_UNROLL
    for (int t = 0; t < kHeight; ++t) {
      read_memory_again();
      SUREFOOT_UNROLL
      for (int v = 0; v < kTileVectors; ++v) {
        const Floats products = multiply_add(as_floats(sums[t][v]), scales[v], weights.biases[v]);
        totals[t][v] = multiply_add(products, runs[t * kChunkRuns].scale(group), totals[t][v]);
      }
    }
  }

  template <int kHeight, typename Action>
  SUREFOOT_INLINE static void for_each_vector(Action action) {
    SUREFOOT_UNROLL
    for (int t = 0; t < kHeight; ++t) {
      SUREFOOT_UNROLL
      for (int v = 0; v < kTileVectors; ++v) action(t, v);
    }
  }

  SUREFOOT_INLINE static Floats load_totals(const float* totals, int t, int v) {
    const float* at = totals + (t * kRunTokens * kTileRows) + (v * kVectorRows);
    if constexpr (kRunTokens == 1) {
      return load(at);
    } else {
      return Dot::load(at, at + kTileRows);
    }
  }

  SUREFOOT_INLINE static void store_totals(float* totals, int t, int v, Floats sums) {
    float* at = totals + (t * kRunTokens * kTileRows) + (v * kVectorRows);
    if constexpr (kRunTokens == 1) {
      store(at, sums);
    } else {
      Dot::store(at, at + kTileRows, sums);
    }
  }
};

}  // namespace surefoot::cpu
