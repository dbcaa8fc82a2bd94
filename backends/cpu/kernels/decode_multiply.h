// One token, or a few, times a tile of weights as they lie packed.
//
// The panels advance together, a run at a time, which keeps all four streams moving while the sums are worked out. So
// a step takes about the longer of its reading and its arithmetic, where unpacking first would take both.
#pragma once

#include "cpu/kernels/packed_block.h"

namespace surefoot::cpu {

template <typename Block>
class DecodeMultiply {
  using Use = typename Block::Use;
  using Run = typename Use::Run;
  using TileFactors = typename Block::AllFactors[kTilePanels];

  // In a pass over a block. Further passes find it in the first-level cache.
  static constexpr int kPassTokens = std::min(4, kTileTokens);

 public:
  // One token's totals stay in registers.
  static void one(Tile tile, const Run* runs, size_t columns, float* out) {
    Floats totals[kTilePanels] = {};
    for (size_t k = 0; k < columns; k += Block::kColumns, tile.first_panel += Block::kBytes) {
      TileFactors factors;
      for (int panel = 0; panel < kTilePanels; ++panel) Block::read_factors(tile.panel(panel), factors[panel]);
      for (int run = 0; run < Block::kRuns; ++run, ++runs) {
        SUREFOOT_UNROLL
        for (int panel = 0; panel < kTilePanels; ++panel) {
          totals[panel] = add_run(tile.panel(panel), run, factors[panel], *runs, totals[panel]);
        }
      }
    }
    SUREFOOT_UNROLL
    for (int panel = 0; panel < kTilePanels; ++panel) store(out + (panel * kLanes), totals[panel]);
  }

  // Adds to totals[token * kTileRows + row].
  static void few(Tile tile, const Run* all_runs, size_t columns, size_t tokens, float* totals) {
    for (size_t first = 0; first < columns / kRunColumns; first += Block::kRuns, tile.first_panel += Block::kBytes) {
      const Run* runs = all_runs + Use::index_of(first, 0, tokens);
      TileFactors factors;
      for (int panel = 0; panel < kTilePanels; ++panel) Block::read_factors(tile.panel(panel), factors[panel]);
      for (size_t t = 0; t < tokens; t += kPassTokens) {
        pass<kPassTokens>(tile, factors, runs + (t * kChunkRuns), tokens - t, t == 0, totals + (t * kTileRows));
      }
    }
  }

 private:
  SUREFOOT_INLINE static Floats add_run(const std::byte* block, int run, const typename Block::AllFactors& factors,
                                        const Run& activations, Floats total) {
    // The widest vectors outrun memory, which then serves them better if each panel's requests come by themselves.
    if constexpr (kLanes == 16) read_memory_again();
    Block::prefetch_after(block, run);
    SUREFOOT_UNROLL
    for (int group = 0; group < Use::kGroups; ++group) {
      Sums sums = activations.seed(group);
      SUREFOOT_UNROLL
      for (int step = 0; step < Use::kSteps; ++step) {
        sums = Use::Dot::step(sums, Block::operand(block, run, group, step), activations.operand(group, step));
      }
      total = plus_scaled<Use, Block::kShifted>(total, sums, factors[(run * Use::kGroups) + group], activations, group);
    }
    return total;
  }

  // Takes as many of the tokens as a pass can.
  template <int kTokens>
  SUREFOOT_INLINE static void pass(Tile tile, const TileFactors& factors, const Run* runs, size_t tokens, bool is_first,
                                   float* totals) {
    if constexpr (kTokens > 1) {
      if (tokens < kTokens) return pass<kTokens - 1>(tile, factors, runs, tokens, is_first, totals);
    }
    for (int run = 0; run < Block::kRuns; ++run, ++runs) {
      SUREFOOT_UNROLL
      for (int panel = 0; panel < kTilePanels; panel += kTileVectors) {
        const std::byte* blocks[kTileVectors] = {tile.panel(panel), tile.panel(panel + 1)};
        if (is_first) {
          Block::prefetch_after(blocks[0], run);
          Block::prefetch_after(blocks[1], run);
        }
        read_memory_again();
        SUREFOOT_UNROLL
        for (int group = 0; group < Use::kGroups; ++group) {
          const auto operand = [&](int step, int v)
                                   SUREFOOT_INLINE_LAMBDA { return Block::operand(blocks[v], run, group, step); };
          TileSums<kTokens> sums;
          sum_group<Use, kTokens>(operand, runs, group, sums);
          const int index = (run * Use::kGroups) + group;
          add_scaled<Use, Block::kShifted, kTokens>(sums, {factors[panel][index], factors[panel + 1][index]}, runs,
                                                    group, totals + (panel * kLanes));
        }
      }
    }
  }
};

}  // namespace surefoot::cpu
