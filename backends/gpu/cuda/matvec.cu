// One row times up to three matrices, with the norm before it and the bias, gate or residual after it.
//
// A block takes a tile of 16 matrix rows. A warp's lanes are the rows' two sides of a run, so that it loads 512
// consecutive bytes at once, and the warps share out the columns. Memory bandwidth bounds the speed. So a thread asks
// for 128 bytes of codes before it even waits for the kernel that makes its input, and asks again as it uses each.

#include <type_traits>

#include "gpu/cuda/matrix.h"
#include "gpu/cuda/product.h"

namespace surefoot::gpu::cuda {

// Some runs of the row in shared memory, as bytes with a scale for each group of 16.
template <uint32_t kRuns>
struct StagedBytes {
  Array<Quad, kRuns * 4> codes;
  Array<Floats, kRuns * 2> scales;  // For each slice: a group's scale and the sum of its values, twice.

  // The whole warp takes part.
  SUREFOOT_DEVICE void put(uint32_t quad, const Floats& values) {
    uint32_t peak = peak_bits(values);
    peak = greater(peak, exchange(peak, 1));
    peak = greater(peak, exchange(peak, 2));
    const ByteRounding rounding(float_of(peak));
    const uint32_t bytes = rounding.bytes_of(values);
    const float sum = across_lanes(static_cast<float>(add_dot(0, bytes, kFourOnes)), Sum(), 4);
    as<uint32_t>(codes.data())[quad] = bytes;
    if (quad % 4 < 2)
      as<float>(scales.data())[(quad / 4 * 2) + (quad % 4)] = rounding.scale * (quad % 4 == 0 ? 1 : sum);
  }

  template <typename Matrix>
  SUREFOOT_DEVICE float add_product(float sum, uint32_t index, const Slice<Matrix>& slice, const Factors& factors) {
    const Floats own = scales[index];
    SUREFOOT_UNROLL
    for (uint32_t group = 0; group < 2; ++group) {
      float dot = static_cast<float>(add_dot(0, slice.codes(group), Quad(codes[(2 * index) + group]))) * own[2 * group];
      if constexpr (Matrix::kZero != 0) dot -= Matrix::kZero * own[(2 * group) + 1];
      sum += factors.scales[group] * dot;
    }
    return Matrix::kHasOffset ? sum - Matrix::offsets_times(factors, own[1], own[3]) : sum;
  }
};

template <uint32_t kRuns>
struct StagedFloats {
  Array<Floats, kRuns * 16> quads;

  SUREFOOT_DEVICE void put(uint32_t quad, const Floats& values) { quads[quad] = values; }

  template <typename Matrix>
  SUREFOOT_DEVICE float add_product(float sum, uint32_t index, const Slice<Matrix>& slice, const Factors& factors) {
    float own = 0;
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 8; ++i) own = add_dot(own, slice.weights(factors, i), Floats(quads[(8 * index) + i]));
    return sum + own;
  }
};

template <typename Matrix, bool kInBytes>
struct Matvec {
  static constexpr uint32_t kThreads = kMultiplyThreads;
  static constexpr uint32_t kWarps = kThreads / kLanes;
  // The records that a thread has asked for at a time. Decoding codes into floats needs registers of its own, and so
  // does a second word of scales.
  static constexpr uint32_t kLeastWords = Matrix::kScaling == Scaling::kTwoScalesAndOffsets ? 5 : 4;
  static constexpr uint32_t kHeld =
      std::max((kInBytes || Matrix::kIsFloat ? 32U : 16U) / (Matrix::kRuns * std::max(Matrix::kBits, kLeastWords)), 1U);
  static constexpr uint32_t kMostChunkRuns = kWarps * kHeld * Matrix::kRuns;

  using Staged = std::conditional_t<kInBytes, StagedBytes<kMostChunkRuns>, StagedFloats<kMostChunkRuns>>;

  struct Arguments {
    Header header;
    Pointer<const float> x;
    Pointer<const float> y;
    Pointer<const float> vectors;
    Pointer<const Quad> weights[3];
    Pointer<float> result;
    uint32_t matrices;  // Whose tiles follow each other along the grid.
    uint32_t gated;     // Matrix 0 gates matrix 1 instead, and each has half of the warps.
    uint32_t first_group;
    uint32_t columns;
    uint32_t runs;
    uint32_t tile_quads;
    uint32_t gains;
    float epsilon;
    Combine combine;
    uint32_t rows;
    Target targets[3];
    float cap;
    uint32_t gating;
  };

  struct Shared {
    Array<Staged, 2> chunks;  // One is filled while slower warps still read the other.
    Array<float, kWarps * kTileRows> sums;
    WarpShares<kThreads> squares;
  };

  // A lane's share of a record.
  struct Held {
    Slice<Matrix> slices[Matrix::kRuns];
    Quad scales;

    SUREFOOT_DEVICE void load(Pointer<const Quad> record) {
      SUREFOOT_UNROLL
      for (uint32_t place = 0; place < Matrix::kRuns; ++place) slices[place].load(record, row(), place, side());
      scales = Matrix::load_scales(InWeights{record + Matrix::kScalesAt}, row(), side());
    }

    // `record` counts from the start of the chunk.
    SUREFOOT_DEVICE float add_product(float sum, Staged& chunk, uint32_t record) const {
      SUREFOOT_UNROLL
      for (uint32_t place = 0; place < Matrix::kRuns; ++place) {
        const Factors factors = Matrix::factors_of(scales, slices[place].group_scales, place, side());
        sum = chunk.add_product(sum, (((record * Matrix::kRuns) + place) * 2) + side(), slices[place], factors);
      }
      return sum;
    }

    SUREFOOT_DEVICE static uint32_t row() { return lane() % kTileRows; }
    SUREFOOT_DEVICE static uint32_t side() { return lane() / kTileRows; }
  };

  // All of a thread's loads are under way together.
  SUREFOOT_DEVICE static void stage(Staged& chunk, const NormedRow& x, uint32_t first_run, uint32_t runs,
                                    float& squares) {
    constexpr uint32_t kEach = ((kMostChunkRuns * 16) + kThreads - 1) / kThreads;
    const auto is_needed = [&](uint32_t i) { return (i * kThreads) + (warp() * kLanes) < runs * 16; };
    Floats values[kEach];
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < kEach; ++i) {
      values[i] = x.read(is_needed(i) ? (first_run * 16) + (i * kThreads) + thread() : UINT32_MAX / 4, squares);
    }
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < kEach; ++i) {
      if (is_needed(i)) chunk.put((i * kThreads) + thread(), values[i]);
    }
  }

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shared) {
    // Rows run fastest along the grid, so that the blocks which share a tile find it in the cache.
    const uint32_t row = (a.first_group + block_x()) % a.rows;
    uint32_t tile = (a.first_group + block_x()) / a.rows;
    Pointer<const Quad> weights = a.weights[0];
    Target target = a.targets[0];
    SUREFOOT_UNROLL
    for (uint32_t matrix = 1; matrix < 3; ++matrix) {
      const uint32_t tiles = parts_of(target.outputs, kTileRows);
      if (matrix >= a.matrices || tile < tiles) break;
      tile -= tiles;
      weights = a.weights[matrix];
      target = a.targets[matrix];
    }
    const uint32_t splits = a.gated != 0 ? kWarps / 2 : kWarps;
    const uint32_t split = warp() & (splits - 1);
    if (warp() >= splits) weights = a.weights[1];
    weights = weights + (tile * a.tile_quads);

    const uint32_t records = a.runs / Matrix::kRuns;
    const uint32_t chunk_records = splits * kHeld;
    Held held[kHeld];
    const auto request = [&](uint32_t i, uint32_t first) {
      const uint32_t record = first + (i * splits) + split;
      if (record < records) held[i].load(weights + (record * Matrix::kRecord));
    };
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < kHeld; ++i) request(i, 0);
    await_earlier_kernels();

    Destination destination;
    destination.load(a, target, row, thread() < kTileRows ? (tile * kTileRows) + thread() : target.outputs);
    const NormedRow x(a.x, row, a.columns, a.vectors, a.gains);
    float squares = 0;
    float sum = 0;
    SUREFOOT_ROLLED
    for (uint32_t first = 0, turn = 0; first < records; first += chunk_records, turn ^= 1) {
      Staged& chunk = shared.chunks[turn];
      stage(chunk, x, first * Matrix::kRuns, lesser(chunk_records, records - first) * Matrix::kRuns, squares);
      sync_block();
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < kHeld; ++i) {
        const uint32_t record = (i * splits) + split;
        if (first + record < records) sum = held[i].add_product(sum, chunk, record);
        request(i, first + chunk_records);
      }
    }

    sum += float_of(exchange(bits_of(sum), kTileRows));
    if (lane() < kTileRows) shared.sums[(warp() * kTileRows) + lane()] = sum;
    if (x.has_norm()) squares = across_lanes(squares, Sum());
    if (lane() == 0) shared.squares[warp()] = squares;
    sync_block();
    if (thread() < kTileRows) destination.store(a, total(a, shared, x));
  }

  SUREFOOT_DEVICE static float total(const Arguments& a, Shared& shared, const NormedRow& x) {
    float squares = 0;
    float halves[2] = {};
    SUREFOOT_UNROLL
    for (uint32_t other = 0; other < kWarps; ++other) {
      squares += shared.squares[other];
      halves[other / (kWarps / 2)] += shared.sums[(other * kTileRows) + thread()];
    }
    const float scale = x.scale(squares, a.epsilon);
    if (a.gated == 0) return (halves[0] + halves[1]) * scale;
    return opened(halves[0] * scale, a.gating == SFP_GATING_TANH_GELU) * (halves[1] * scale);
  }
};

#define SUREFOOT_IN_FLOATS(bits, zero, scaling) \
  SUREFOOT_KERNEL(matvec_##bits##_##zero##_##scaling, 2, Matvec<Layout<bits, zero, scaling>, false>)
#define SUREFOOT_IN_BYTES(bits, zero, scaling) \
  SUREFOOT_KERNEL(matvec_bytes_##bits##_##zero##_##scaling, 2, Matvec<Layout<bits, zero, scaling>, true>)
SUREFOOT_LAYOUTS(SUREFOOT_IN_FLOATS)
SUREFOOT_BLOCK_LAYOUTS(SUREFOOT_IN_BYTES)
#undef SUREFOOT_IN_FLOATS
#undef SUREFOOT_IN_BYTES

}  // namespace surefoot::gpu::cuda
