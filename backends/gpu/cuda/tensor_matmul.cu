// Many rows times a matrix on the tensor cores, in halves with sums in floats.
//
// Runs of rows and of packed weights stream into shared memory, as many ahead as fit. A warp takes 32 outputs, all 64
// rows and one side of each run, so it decodes each weight once, in registers, for 8 instructions to use. A product
// does not depend on the order of its columns, so a lane takes the four that lie in one word. The second-level cache's
// bandwidth is the nearest bound, and shared memory's the next.

#include "gpu/cuda/matrix.h"
#include "gpu/cuda/tiles.h"

#ifdef SUREFOOT_TENSOR_CORES
namespace surefoot::gpu::cuda {

// Makes a slice's weights from pairs of halves that are each 1,024 plus a code. A byte in the last place of that number
// needs no conversion.
template <typename Matrix>
class HalfDecoder {
 public:
  SUREFOOT_DEVICE HalfDecoder(const Quad& scales, uint32_t group_scales, uint32_t place, uint32_t side)
      : factors_(Matrix::factors_of(scales, group_scales, place, side)), record_scale_(low_half(scales[0])) {
    if constexpr (kHasLongFactors) multiples_ = Matrix::multiples_of(scales, group_scales, place, side);
  }

  [[nodiscard]] SUREFOOT_DEVICE uint32_t weights(uint32_t biased, uint32_t group) const {
    const uint32_t shift = Matrix::kHasOffset ? twice(-factors_.offsets[group]) : 0;
    if constexpr (kHasLongFactors) {
      const float multiple = multiples_.scales[group];
      const uint32_t steps = multiply_add_halves(biased, twice(multiple), twice(-1024 * multiple));
      const uint32_t rest = twice(factors_.offsets[group] + low_half(shift));
      return subtract_halves(multiply_add_halves(steps, twice(record_scale_), shift), rest);
    } else {
      constexpr uint32_t kZero = 0x6400 + (Matrix::kIsSigned ? 128 : Matrix::kZero);
      return multiply_add_halves(subtract_halves(biased, kZero * 0x10001), twice(factors_.scales[group]), shift);
    }
  }

 private:
  // The slice's scale and offset have more bits than a half, and rounding them would spoil the weights in which they
  // nearly cancel. But a code times the scale's multiple is exact, and the offset can be taken away in two parts.
  static constexpr bool kHasLongFactors = Matrix::kHasOffset && Matrix::kRuns > 1;

  SUREFOOT_DEVICE static uint32_t twice(float value) { return halves_of(value, value); }

  Factors factors_;
  float record_scale_;
  Factors multiples_ = {};
};

template <typename Matrix>
struct TensorMatmul {
  static constexpr uint32_t kThreads = kMultiplyThreads;
  static constexpr uint32_t kTiles = kTileOutputs / kTileRows;
  static_assert(kTiles == kThreads / kLanes, "a warp copies one tile of weights");

  // These are in quads.
  static constexpr uint32_t kRunRows = 2 * kHalfSliceQuads;
  static constexpr uint32_t kRunWeights = Matrix::kRunCodes + Matrix::kRunHighBits;  // Of a tile.
  static constexpr uint32_t kStage = kRunRows + (kTiles * kRunWeights);
  static constexpr uint32_t kRoom = (48 << 10) / sizeof(Quad);

  static constexpr uint32_t kStages = 3 * (kStage + (kTiles * Matrix::kScales)) <= kRoom ? 3 : 2;
  // Scales come once for a record.
  static constexpr uint32_t kScaleSlots = Matrix::kRuns == 1 ? kStages : 2;
  static_assert(kStages <= 4);

  using Arguments = TileArguments;
  using Sums = Floats[2][kTileTokens / 8];

  union Shared {
    Array<Quad, (kStages * kStage) + (kScaleSlots * kTiles * Matrix::kScales)> quads;
    TileSums sums;

    SUREFOOT_DEVICE Pointer<Quad> rows(uint32_t run) { return quads.data() + (run % kStages * kStage); }
    SUREFOOT_DEVICE Pointer<Quad> weights(uint32_t run, uint32_t tile) {
      return rows(run) + (kRunRows + (tile * kRunWeights));
    }
    SUREFOOT_DEVICE Pointer<Quad> scales(uint32_t run, uint32_t tile) {
      return quads.data() +
             ((kStages * kStage) + (((run / Matrix::kRuns % kScaleSlots * kTiles) + tile) * Matrix::kScales));
    }
  };

  template <uint32_t kCount, uint32_t kWidth>
  SUREFOOT_DEVICE static void copy(Pointer<Quad> to, Pointer<const Quad> from, uint32_t own) {
    SUREFOOT_UNROLL
    for (uint32_t first = 0; first != (kCount + kWidth - 1) / kWidth * kWidth; first += kWidth) {
      if (first + kWidth <= kCount || first + own + 1 <= kCount) start_copy(to + (first + own), from + (first + own));
    }
  }

  SUREFOOT_DEVICE static void request(Shared& shared, Pointer<const Quad> rows, Pointer<const Quad> tile,
                                      uint32_t run) {
    copy<kRunRows, kThreads>(shared.rows(run), rows + (run * kRunRows), thread());
    const Pointer<const Quad> record = tile + (run / Matrix::kRuns * Matrix::kRecord);
    const uint32_t place = run % Matrix::kRuns;
    const Pointer<Quad> weights = shared.weights(run, warp());
    copy<Matrix::kRunCodes, kLanes>(weights, record + (place * Matrix::kRunCodes), lane());
    copy<Matrix::kRunHighBits, kLanes>(weights + Matrix::kRunCodes,
                                       record + (Matrix::kHighBitsAt + (place * Matrix::kRunHighBits)), lane());
    if (place == 0) copy<Matrix::kScales, kLanes>(shared.scales(run, warp()), record + Matrix::kScalesAt, lane());
  }

  // With t = lane % 4, columns 4t to 4t + 3 of each of a slice's two groups.
  SUREFOOT_DEVICE static Quad float_weights(InShared run, uint32_t row, uint32_t side) {
    struct alignas(8) Pair {
      uint32_t words[2];
    };
    const uint32_t t = lane() % 4;
    Quad halves;
    SUREFOOT_UNROLL
    for (uint32_t group = 0; group < 2; ++group) {
      const auto [words] = run.get<Pair>((((((side * 4) + (group * 2) + (t / 2)) * kTileRows) + row) * 2) + (t % 2));
      const Floats values = Matrix::from_short_floats(words[0], words[1]);
      const bool is_half = Matrix::kScaling == Scaling::kIeee;
      halves[2 * group] = is_half ? words[0] : halves_of(values[0], values[1]);
      halves[(2 * group) + 1] = is_half ? words[1] : halves_of(values[2], values[3]);
    }
    return halves;
  }

  // Likewise.
  SUREFOOT_DEVICE static Quad block_weights(InShared run, InShared scales, uint32_t row, uint32_t place,
                                            uint32_t side) {
    const HalfDecoder<Matrix> decoder(Matrix::load_scales(scales, row, side),
                                      Matrix::load_group_scales(scales, row, place, side), place, side);
    const InShared high_bits{run.start + Matrix::kRunCodes};
    const uint32_t t = lane() % 4;
    Quad halves;
    SUREFOOT_UNROLL
    for (uint32_t group = 0; group < 2; ++group) {
      const uint32_t part = Matrix::kParts == 2 ? (side * 2) + group : side;
      const uint32_t low = Matrix::kParts == 0 ? 0 : run.get<uint32_t>((((part * kTileRows) + row) * 4) + t);
      const typename Matrix::HighBits high = {Matrix::load_pairs(high_bits, row, side, group),
                                              Matrix::load_singles(high_bits, row, side)};
      const uint32_t bytes = Matrix::four_codes(low, high, group, t) ^ (Matrix::kIsSigned ? 0x80808080 : 0);
      halves[2 * group] = decoder.weights(choose_bytes(bytes, 0x64, 0x4140), group);
      halves[(2 * group) + 1] = decoder.weights(choose_bytes(bytes, 0x64, 0x4342), group);
    }
    return halves;
  }

  // `weights` is for each tile and group.
  SUREFOOT_DEVICE static void decode(Quad (&weights)[2][2], Shared& shared, uint32_t run, uint32_t place,
                                     uint32_t first_tile, uint32_t side) {
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      const uint32_t tile = i / 2;
      const uint32_t row = (i % 2 * 8) + (lane() / 4);
      const InShared codes{shared.weights(run, first_tile + tile)};
      Quad halves;
      if constexpr (Matrix::kIsFloat) {
        halves = float_weights(codes, row, side);
      } else {
        halves = block_weights(codes, {shared.scales(run, first_tile + tile)}, row, place, side);
      }
      SUREFOOT_UNROLL
      for (uint32_t word = 0; word < 4; ++word) weights[tile][word / 2][(word % 2 * 2) + (i % 2)] = halves[word];
    }
  }

  SUREFOOT_DEVICE static void add_run(Sums& sums, Shared& shared, uint32_t run, uint32_t first_tile, uint32_t side) {
    Quad weights[2][2];
    // The first two runs of a record need only half of its scales' words. The branch also keeps ptxas from starting on
    // the products while it decodes, for which it lacks the registers.
    if (Matrix::kScaling != Scaling::kGroupScalesAndOffsets) {
      decode(weights, shared, run, run % Matrix::kRuns, first_tile, side);
    } else if (run % 4 < 2) {
      decode(weights, shared, run, run % 2, first_tile, side);
    } else {
      decode(weights, shared, run, 2 + (run % 2), first_tile, side);
    }
    SUREFOOT_UNROLL
    for (uint32_t octet = 0; octet < kTileTokens / 8; ++octet) {
      const Quad x = shared.rows(run)[(side * kHalfSliceQuads) + (octet * kLanes) + lane()];
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < 4; ++i)
        add_product(sums[i % 2][octet], weights[i % 2][i / 2], x[i / 2 * 2], x[(i / 2 * 2) + 1]);
    }
  }

  template <bool kAdds>
  SUREFOOT_DEVICE static void hand_in(const Sums& sums, TileSums& to, uint32_t first_tile) {
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 2 * kTileTokens / 8; ++i) {
      const uint32_t tile = i % 2;
      const uint32_t octet = i / 2;
      SUREFOOT_UNROLL
      for (uint32_t k = 0; k < 4; ++k) {
        float& sum = to.at((octet * 8) + (lane() % 4 * 2) + (k % 2),
                           ((first_tile + tile) * kTileRows) + (k / 2 * 8) + (lane() / 4));
        sum = kAdds ? sum + sums[tile][octet][k] : sums[tile][octet][k];
      }
    }
  }

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shared) {
    await_earlier_kernels();
    const Tile tile(a);
    if (tile.is_empty()) return;
    const uint32_t runs = a.slices / 2;
    const Pointer<const Quad> rows = tile.rows(kHalfSliceQuads);
    const Pointer<const Quad> weights = tile.weights(warp());
    const auto request_run = [&](uint32_t run) {
      if (run < runs) request(shared, rows, weights, run);
      end_batch();
    };
    SUREFOOT_UNROLL
    for (uint32_t run = 0; run + 1 < kStages; ++run) request_run(run);

    const uint32_t first_tile = warp() % 4 * 2;
    const uint32_t side = warp() / 4;
    Sums sums = {};
    SUREFOOT_ROLLED
    for (uint32_t run = 0; run < runs; ++run) {
      await_batches<kStages - 2>();
      sync_block();
      request_run(run + kStages - 1);
      add_run(sums, shared, run, first_tile, side);
    }

    sync_block();
    if (side == 0) hand_in<false>(sums, shared.sums, first_tile);
    sync_block();
    if (side == 1) hand_in<true>(sums, shared.sums, first_tile);
    sync_block();
    tile.store(shared.sums);
  }
};

// Two blocks share a multiprocessor if a thread takes at most 128 registers. ptxas manages that without spills for
// Q4_0, Q8_0, Q4_K and Q5_K, on chips before 12.0.
constexpr uint32_t blocks_for(uint32_t capability, uint32_t bits, uint32_t zero, uint32_t scaling) {
  const bool is_lean = Scaling{scaling} == Scaling::kGroupScalesAndOffsets ||
                       (Scaling{scaling} == Scaling::kScale && bits != 5 && zero != kByLevels);
  return is_lean && capability < 120 ? 2 : 1;
}

#define SUREFOOT_ON_TENSOR_CORES(bits, zero, scaling)                                                              \
  SUREFOOT_KERNEL(tensor_matmul_##bits##_##zero##_##scaling, blocks_for(SUREFOOT_CAPABILITY, bits, zero, scaling), \
                  TensorMatmul<Layout<bits, zero, (scaling)>>)
SUREFOOT_SHORT_LAYOUTS(SUREFOOT_ON_TENSOR_CORES)
#undef SUREFOOT_ON_TENSOR_CORES

}  // namespace surefoot::gpu::cuda
#endif
