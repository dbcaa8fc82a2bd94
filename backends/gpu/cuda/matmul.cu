// Many rows times a matrix without tensor cores: in bytes where the chip has dp4a, and otherwise in floats.
//
// The rows go through shared memory a run at a time. A thread keeps 2 outputs of 16 rows in registers, and a warp's
// lanes all take the same rows, so that each read of shared memory is a broadcast. Arithmetic bounds the speed.

#include "gpu/cuda/matrix.h"
#include "gpu/cuda/tiles.h"

namespace surefoot::gpu::cuda {

template <typename Matrix, bool kInBytes>
struct Matmul {
  static constexpr uint32_t kThreads = kMultiplyThreads;
  static constexpr uint32_t kOwnRows = 16;
  static constexpr uint32_t kSliceQuads = kInBytes ? kByteSliceQuads : kFloatSliceQuads;

  using Arguments = TileArguments;
  using Sums = float[2][kOwnRows];
  using Slices = ScaledSlice<Matrix>[2];

  union Shared {
    Array<Quad, 2 * kSliceQuads> run;
    TileSums sums;
  };

  SUREFOOT_DEVICE static void add_in_floats(Sums& sums, const Slices& slices, Pointer<Quad> rows) {
    SUREFOOT_UNROLL
    for (uint32_t quarter = 0; quarter < 8; ++quarter) {
      const Floats weights[2] = {slices[0].weights(slices[0].factors, quarter),
                                 slices[1].weights(slices[1].factors, quarter)};
      SUREFOOT_UNROLL
      for (uint32_t row = 0; row < kOwnRows; ++row) {
        const Floats x = as<Floats>(rows)[(quarter * kTileTokens) + row];
        sums[0][row] = add_dot(sums[0][row], weights[0], x);
        sums[1][row] = add_dot(sums[1][row], weights[1], x);
      }
    }
  }

  SUREFOOT_DEVICE static float product_in_bytes(const Quad (&codes)[2], const Factors& factors, const Quad (&x)[2],
                                                const Floats& scales) {
    const auto centred = [&](int32_t dot, float sum) {
      return Matrix::kZero == 0 ? static_cast<float>(dot) * scales[0]
                                : (static_cast<float>(dot) * scales[0]) - (Matrix::kZero * sum);
    };
    const int32_t first = add_dot(0, codes[0], x[0]);
    const float product = Matrix::kGroupsDiffer
                              ? (factors.scales[0] * centred(first, scales[1])) +
                                    (factors.scales[1] * centred(add_dot(0, codes[1], x[1]), scales[2]))
                              : factors.scales[0] * centred(add_dot(first, codes[1], x[1]), scales[1] + scales[2]);
    return Matrix::kHasOffset ? product - Matrix::offsets_times(factors, scales[1], scales[2]) : product;
  }

  SUREFOOT_DEVICE static void add_in_bytes(Sums& sums, const Slices& slices, Pointer<Quad> rows) {
    const Quad codes[2][2] = {{slices[0].codes(0), slices[0].codes(1)}, {slices[1].codes(0), slices[1].codes(1)}};
    SUREFOOT_UNROLL
    for (uint32_t row = 0; row < kOwnRows; ++row) {
      const Quad x[2] = {rows[row], rows[kTileTokens + row]};
      const Floats scales = as<Floats>(rows)[(2 * kTileTokens) + row];
      sums[0][row] += product_in_bytes(codes[0], slices[0].factors, x, scales);
      sums[1][row] += product_in_bytes(codes[1], slices[1].factors, x, scales);
    }
  }

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shared) {
    await_earlier_kernels();
    const Tile tile(a);
    if (tile.is_empty()) return;
    const uint32_t first_row = warp() / 2 * kOwnRows;
    const uint32_t output = (warp() % 2 * 2 * kLanes) + lane();  // The thread's other one is a warp's width on.
    const Pointer<const Quad> weights[2] = {tile.weights(output / kTileRows),
                                            tile.weights((output + kLanes) / kTileRows)};
    Sums sums = {};
    SUREFOOT_ROLLED
    for (uint32_t slice = 0; slice < a.slices; ++slice) {
      Slices slices;
      slices[0].load(weights[0], output % kTileRows, slice);
      slices[1].load(weights[1], output % kTileRows, slice);
      if (slice % 2 == 0) {
        sync_block();
        const Pointer<const Quad> from = tile.rows(kSliceQuads) + (slice * kSliceQuads);
        for (uint32_t i = thread(); i < 2 * kSliceQuads; i += kThreads) shared.run[i] = from[i];
        sync_block();
      }
      const Pointer<Quad> rows = shared.run.data() + ((slice % 2 * kSliceQuads) + first_row);
      if constexpr (kInBytes) {
        add_in_bytes(sums, slices, rows);
      } else {
        add_in_floats(sums, slices, rows);
      }
    }

    sync_block();
    SUREFOOT_UNROLL
    for (uint32_t row = 0; row < kOwnRows; ++row) {
      shared.sums.at(first_row + row, output) = sums[0][row];
      shared.sums.at(first_row + row, output + kLanes) = sums[1][row];
    }
    sync_block();
    tile.store(shared.sums);
  }
};

#define SUREFOOT_IN_FLOATS(bits, zero, scaling) \
  SUREFOOT_KERNEL(matmul_##bits##_##zero##_##scaling, 1, Matmul<Layout<bits, zero, scaling>, false>)
#define SUREFOOT_IN_BYTES(bits, zero, scaling) \
  SUREFOOT_KERNEL(matmul_bytes_##bits##_##zero##_##scaling, 2, Matmul<Layout<bits, zero, scaling>, true>)
SUREFOOT_LAYOUTS(SUREFOOT_IN_FLOATS)
SUREFOOT_BLOCK_LAYOUTS(SUREFOOT_IN_BYTES)
#undef SUREFOOT_IN_FLOATS
#undef SUREFOOT_IN_BYTES

}  // namespace surefoot::gpu::cuda
