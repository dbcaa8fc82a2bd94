// Matrices in any block format.
//
// A few tokens are multiplied straight from the packed blocks. For more, a chunk of the tile is unpacked into the
// first-level cache, once for all the tokens.
#pragma once

#include <algorithm>

#include "cpu/kernels/centred_multiply.h"
#include "cpu/kernels/decode_multiply.h"
#include "cpu/kernels/prefill_multiply.h"

namespace surefoot::cpu {

template <typename Description>
class BlockMatrix {
  using Block = PackedBlock<Description>;
  using Use = typename Block::Use;
  using Run = typename Use::Run;
  using Group = UnpackedGroup<Use>;
  using Dot = typename Use::Dot;
  using PrefillUse = std::conditional_t<TakesPairs<Dot>, PairedRecipe<Use>, Use>;

  // Unpacking pays sooner where a code lies in two places, or is looked up.
  static constexpr size_t kFewTokens = std::min<size_t>(Block::kIsPlain ? 16 : 8, kMostPackedTokens);

  static_assert(kFewTokens >= kTileTokens);
  static_assert(kFewTokens == kMostPackedTokens || !TakesPairs<Dot>);
  static_assert(kChunkRuns % Block::kRuns == 0);
  static_assert(kChunkRuns * Use::kGroups * sizeof(Group) <= kMultiplyScratchBytes);

  static size_t panel_bytes(size_t columns) { return columns / Block::kColumns * Block::kBytes; }

  static void pack(const std::byte* stored, size_t rows, size_t columns, Tile tile) {
    const size_t blocks = columns / Block::kColumns;
    const size_t row_bytes = blocks * Description::kShape.bytes;
    for (size_t row = 0; row < rows; row += kLanes) {
      const auto* from = reinterpret_cast<const uint8_t*>(stored) + (row * row_bytes);
      std::byte* to = tile.panel(row / kLanes);
      for (size_t block = 0; block < blocks; ++block) {
        Block::pack(from + (block * Description::kShape.bytes), row_bytes, rows - row, to + (block * Block::kBytes));
      }
    }
  }

  // Fills vector `v` of the groups of `runs` runs.
  static void unpack(const std::byte* block, size_t runs, Group* groups, int v) {
    for (size_t first = 0; first < runs; first += Block::kRuns, block += Block::kBytes) {
      typename Block::AllFactors factors;
      Block::read_factors(block, factors);
      for (int run = 0; run < Block::kRuns; ++run) {
        SUREFOOT_UNROLL
        for (int group = 0; group < Use::kGroups; ++group, ++groups) {
          SUREFOOT_UNROLL
          for (int step = 0; step < Use::kSteps; ++step)
            groups->operands[step][v] = Block::operand(block, run, group, step);
          groups->factors[v] = factors[(run * Use::kGroups) + group];
        }
      }
    }
  }

  static void decode_row(Tile tile, size_t row, size_t columns, float* weights) {
    using Code = std::conditional_t<Block::kSigned, int8_t, std::make_unsigned_t<typename Use::Activation>>;
    const std::byte* block = tile.panel(row / kLanes);
    const auto lane = [&](const auto& vector) {
      return reinterpret_cast<const std::byte*>(&vector) + (row % kLanes * 4);
    };
    for (const float* end = weights + columns; weights != end; block += Block::kBytes) {
      Group groups[Block::kRuns * Use::kGroups];
      unpack(block, Block::kRuns, groups, 0);
      for (const Group& group : groups) {
        const auto scale = load_unaligned<float>(lane(group.factors[0].scale));
        const auto shift = load_unaligned<float>(lane(group.factors[0].shift));
        for (const auto& operands : group.operands) {
          for (const Code code : load_unaligned<std::array<Code, Use::kStepColumns>>(lane(operands[0]))) {
            *weights++ = (scale * static_cast<float>(code - Use::kCentre)) + shift;
          }
        }
      }
    }
  }

  static void multiply_many(Tile tile, const Run* runs, size_t columns, size_t tokens, float* totals, Group* groups) {
    const size_t all_runs = columns / kRunColumns;
    for (size_t first = 0; first < all_runs; first += kChunkRuns) {
      const size_t count = std::min(kChunkRuns, all_runs - first);
      const size_t skipped = panel_bytes(first * kRunColumns);
      for (size_t panel = 0; panel < kTilePanels; panel += kTileVectors) {
        for (int v = 0; v < kTileVectors; ++v) unpack(tile.panel(panel + v) + skipped, count, groups, v);
        // After the last chunk comes the next tile's first.
        Upcoming<kTileVectors> upcoming(
            {tile.panel(panel) + skipped + panel_bytes(count * kRunColumns), tile.band_bytes},
            panel_bytes(kChunkRuns * kRunColumns), tokens / kTileTokens);
        multiply_chunk<Use, Block::kShifted>(groups, runs + Use::index_of(first, 0, tokens), count, tokens,
                                             totals + (panel * kLanes), upcoming);
      }
    }
  }

  static void multiply(Tile tile, const Activations& x, float* totals, std::byte* scratch) {
    const auto* runs = reinterpret_cast<const Run*>(x.quantized);
    if (x.tokens == 1) return DecodeMultiply<Block>::one(tile, runs, x.columns, totals);
    std::fill_n(totals, x.tokens * kTileRows, 0.0F);
    if (x.tokens <= kFewTokens) return DecodeMultiply<Block>::few(tile, runs, x.columns, x.tokens, totals);
    if constexpr (TakesSignedCodes<Dot> && std::derived_from<Dot, BiasedSums>) {
      CentredMultiply<PrefillUse, Block::kShifted>::template multiply<Block>(tile, x, totals, scratch);
    } else {
      multiply_many(tile, runs, x.columns, x.tokens, totals, reinterpret_cast<Group*>(scratch));
    }
  }

 public:
  static constexpr MatrixKernels kKernels{panel_bytes,       pack,    decode_row, PrefillUse::quantize,
                                          PrefillUse::bytes, multiply};
};

}  // namespace surefoot::cpu
