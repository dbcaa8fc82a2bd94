// Matrices in any block format.
//
// One token is multiplied straight from the packed blocks, and is bound by memory. For more, a chunk of two panels is
// unpacked into the first-level cache, once for all the tokens.
#pragma once

#include <algorithm>

#include "cpu/kernels/packed_block.h"
#include "cpu/kernels/prefill_multiply.h"

namespace surefoot::cpu {

template <typename Description>
class BlockMatrix {
  using Block = PackedBlock<Description>;
  using Use = typename Block::Use;
  using Dot = typename Use::Dot;
  using Run = typename Use::Run;
  using Group = UnpackedGroup<Use>;

  static_assert(kChunkRuns % Block::kRuns == 0);
  static_assert(kChunkRuns * Use::kGroups * sizeof(Group) <= kMultiplyScratchBytes);

  static size_t panel_bytes(size_t columns) { return columns / Block::kColumns * Block::kBytes; }

  static void pack(const std::byte* stored, size_t rows, size_t columns, Tile tile) {
    const auto* from = reinterpret_cast<const uint8_t*>(stored);
    for (size_t row = 0; row < rows; ++row) {
      std::byte* block = tile.panel(row / kLanes);
      for (size_t k = 0; k < columns; k += Block::kColumns, from += Description::kShape.bytes, block += Block::kBytes) {
        Block::pack(from, row % kLanes, block);
      }
    }
  }

  // Fills vector `v` of the groups of `runs` runs.
  static void unpack(const std::byte* block, size_t runs, Group* groups, int v) {
    for (size_t first = 0; first < runs; first += Block::kRuns, block += Block::kBytes) {
      typename Block::Factors factors;
      Block::read_factors(block, factors);
      for (int run = 0; run < Block::kRuns; ++run) {
        Block::prefetch_after(block, run);
        SUREFOOT_UNROLL
        for (int group = 0; group < Use::kGroups; ++group, ++groups) {
          SUREFOOT_UNROLL
          for (int step = 0; step < Use::kSteps; ++step)
            groups->operands[step][v] = Block::operand(block, run, group, step);
          groups->scales[v] = factors.scales[(run * Use::kGroups) + group];
          groups->shifts[v] = factors.shifts[(run * Use::kGroups) + group];
        }
      }
    }
  }

  static void decode_row(Tile tile, size_t row, size_t columns, float* weights) {
    using Code = std::make_unsigned_t<typename Use::Activation>;
    const std::byte* block = tile.panel(row / kLanes);
    const auto lane = [&](const auto& vector) {
      return reinterpret_cast<const std::byte*>(&vector) + (row % kLanes * 4);
    };
    for (const float* end = weights + columns; weights != end; block += Block::kBytes) {
      Group groups[Block::kRuns * Use::kGroups];
      unpack(block, Block::kRuns, groups, 0);
      for (const Group& group : groups) {
        const auto scale = load_unaligned<float>(lane(group.scales[0]));
        const auto shift = load_unaligned<float>(lane(group.shifts[0]));
        for (const auto& operands : group.operands) {
          for (const Code code : load_unaligned<std::array<Code, Use::kStepColumns>>(lane(operands[0]))) {
            *weights++ = (scale * static_cast<float>(code - Use::kCentre)) + shift;
          }
        }
      }
    }
  }

  SUREFOOT_INLINE static Floats add_run(const std::byte* block, int run, const typename Block::Factors& factors,
                                        const Run& activations, Floats total) {
    Block::prefetch_after(block, run);
    SUREFOOT_UNROLL
    for (int group = 0; group < Use::kGroups; ++group) {
      Ints sums = activations.seed(group);
      SUREFOOT_UNROLL
      for (int step = 0; step < Use::kSteps; ++step) {
        sums = Dot::step(sums, Block::operand(block, run, group, step), activations.operand(group, step));
      }
      const int index = (run * Use::kGroups) + group;
      const Floats scale = cpu::multiply(factors.scales[index], splat(activations.scales[group]));
      if constexpr (Block::kShifted) total = multiply_add(factors.shifts[index], splat(activations.sums[group]), total);
      total = multiply_add(to_floats(Dot::finish(sums)), scale, total);
    }
    return total;
  }

  // The panels advance together, a run at a time, which keeps all four streams moving.
  static void multiply_one(Tile tile, const Run* runs, size_t columns, float* out) {
    Floats totals[kTilePanels] = {};
    for (size_t k = 0; k < columns; k += Block::kColumns, tile.first_panel += Block::kBytes) {
      typename Block::Factors factors[kTilePanels];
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

  static void multiply(Tile tile, const Activations& x, float* totals, std::byte* scratch) {
    const auto* runs = reinterpret_cast<const Run*>(x.quantized);
    if (x.tokens == 1) {
      multiply_one(tile, runs, x.columns, totals);
      return;
    }
    std::fill_n(totals, x.tokens * kTileRows, 0.0F);
    auto* groups = reinterpret_cast<Group*>(scratch);
    const size_t all_runs = x.columns / kRunColumns;
    for (size_t first = 0; first < all_runs; first += kChunkRuns) {
      const size_t count = std::min(kChunkRuns, all_runs - first);
      const size_t skipped = panel_bytes(first * kRunColumns);
      for (size_t panel = 0; panel < kTilePanels; panel += kPrefillVectors) {
        for (int v = 0; v < kPrefillVectors; ++v) unpack(tile.panel(panel + v) + skipped, count, groups, v);
        multiply_chunk<Use, Block::kShifted>(groups, runs + (first * x.tokens), count, x.tokens,
                                             totals + (panel * kLanes));
      }
    }
  }

 public:
  static constexpr MatrixKernels kKernels{panel_bytes, pack, decode_row, Use::quantize, Use::bytes, multiply};
};

}  // namespace surefoot::cpu
