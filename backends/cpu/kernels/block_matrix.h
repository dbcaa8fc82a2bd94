// Matrices in any block format. A tile is kTileVectors panels, one after another.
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
  static size_t tile_bytes(size_t columns) { return kTileVectors * panel_bytes(columns); }

  static void pack(const std::byte* stored, size_t rows, size_t columns, std::byte* tile) {
    const auto* from = reinterpret_cast<const uint8_t*>(stored);
    for (size_t row = 0; row < rows; ++row) {
      std::byte* block = tile + (row / kLanes * panel_bytes(columns));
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

  static void decode_row(const std::byte* tile, size_t row, size_t columns, float* weights) {
    using Code = std::make_unsigned_t<typename Use::Activation>;
    const std::byte* block = tile + (row / kLanes * panel_bytes(columns));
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

  SUREFOOT_INLINE static Floats multiply_block(const std::byte* block, const Run* runs) {
    typename Block::Factors factors;
    Block::read_factors(block, factors);
    Floats total = splat(0);
    Floats shifted = splat(0);
    for (int run = 0; run < Block::kRuns; ++run) {
      Floats scaled = splat(0);
      SUREFOOT_UNROLL
      for (int group = 0; group < Use::kGroups; ++group) {
        Ints sums = runs[run].seed(group);
        SUREFOOT_UNROLL
        for (int step = 0; step < Use::kSteps; ++step) {
          sums = Dot::step(sums, Block::operand(block, run, group, step), runs[run].operand(group, step));
        }
        scaled = multiply_add(to_floats(Dot::finish(sums)), factors.scales[(run * Use::kGroups) + group], scaled);
      }
      total = multiply_add(scaled, splat(runs[run].scale), total);
      if constexpr (Block::kShifted) shifted = multiply_add(factors.shifts[run], splat(runs[run].sum), shifted);
    }
    return Block::kShifted ? add(total, shifted) : total;
  }

  static void multiply_one(const std::byte* tile, const Run* runs, size_t columns, float* totals) {
    const size_t stride = panel_bytes(columns);
    for (const std::byte* end = tile + stride; tile != end; tile += Block::kBytes, runs += Block::kRuns) {
      for (size_t panel = 0; panel < kTileVectors; ++panel) {
        float* at = totals + (panel * kLanes);
        store(at, add(load(at), multiply_block(tile + (panel * stride), runs)));
      }
    }
  }

  static void multiply(const std::byte* tile, const Activations& x, float* totals, std::byte* scratch) {
    const auto* runs = reinterpret_cast<const Run*>(x.quantized);
    std::fill_n(totals, x.tokens * kTileRows, 0.0F);
    if (x.tokens == 1) {
      multiply_one(tile, runs, x.columns, totals);
      return;
    }
    auto* groups = reinterpret_cast<Group*>(scratch);
    const size_t all_runs = x.columns / kRunColumns;
    for (size_t first = 0; first < all_runs; first += kChunkRuns) {
      const size_t count = std::min(kChunkRuns, all_runs - first);
      const std::byte* blocks = tile + (first / Block::kRuns * Block::kBytes);
      for (size_t panel = 0; panel < kTileVectors; panel += kPrefillVectors) {
        for (int v = 0; v < kPrefillVectors; ++v)
          unpack(blocks + ((panel + v) * panel_bytes(x.columns)), count, groups, v);
        multiply_chunk<Use, Block::kShifted>(groups, runs + (first * x.tokens), count, x.tokens,
                                             totals + (panel * kLanes));
      }
    }
  }

 public:
  static constexpr MatrixKernels kKernels{tile_bytes, pack, decode_row, Use::quantize, Use::bytes, multiply};
};

}  // namespace surefoot::cpu
