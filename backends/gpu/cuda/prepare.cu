// Lays rows out as tiles.h says, with the norm before the multiply. A block takes a row.

#include "gpu/cuda/tiles.h"

namespace surefoot::gpu::cuda {

// Each of these writes a row's slices, adds to its squares, and returns the scale that it has taken out.

struct ToFloats {
  static constexpr uint32_t kSliceQuads = kFloatSliceQuads;

  SUREFOOT_DEVICE static float write(const NormedRow& x, uint32_t slices, Pointer<Quad> tile, uint32_t row,
                                     float& squares, WarpShares<kMultiplyThreads>& /*shares*/) {
    for (uint32_t quad = thread(); quad < slices * 8; quad += kMultiplyThreads) {
      as<Floats>(tile)[(quad * kTileTokens) + row] = x.read(quad, squares);
    }
    return 1;
  }
};

struct ToBytes {
  static constexpr uint32_t kSliceQuads = kByteSliceQuads;

  SUREFOOT_DEVICE static float write(const NormedRow& x, uint32_t slices, Pointer<Quad> tile, uint32_t row,
                                     float& squares, WarpShares<kMultiplyThreads>& /*shares*/) {
    for (uint32_t slice = thread(); slice < slices; slice += kMultiplyThreads) {
      Floats values[8];
      uint32_t peak = 0;
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < 8; ++i) {
        values[i] = x.read((slice * 8) + i, squares);
        peak = greater(peak, peak_bits(values[i]));
      }
      const ByteRounding rounding(float_of(peak));
      const Pointer<Quad> parts = tile + ((slice * kSliceQuads) + row);
      Floats scales = {{rounding.scale}};
      SUREFOOT_UNROLL
      for (uint32_t group = 0; group < 2; ++group) {
        Quad bytes;
        SUREFOOT_UNROLL
        for (uint32_t i = 0; i < 4; ++i) bytes[i] = rounding.bytes_of(values[(4 * group) + i]);
        parts[group * kTileTokens] = bytes;
        const Quad ones = {{kFourOnes, kFourOnes, kFourOnes, kFourOnes}};
        scales[1 + group] = rounding.scale * static_cast<float>(add_dot(0, bytes, ones));
      }
      as<Floats>(parts)[2 * kTileTokens] = scales;
    }
    return 1;
  }
};

// A power of two brings the row's largest value to between 2^12 and 2^13, since activations can overflow a half.
struct ToHalves {
  static constexpr uint32_t kSliceQuads = kHalfSliceQuads;

  SUREFOOT_DEVICE static float write(const NormedRow& x, uint32_t slices, Pointer<Quad> tile, uint32_t row,
                                     float& squares, WarpShares<kMultiplyThreads>& shares) {
    uint32_t peak = 0;
    for (uint32_t quad = thread(); quad < slices * 8; quad += kMultiplyThreads) {
      peak = greater(peak, peak_bits(x.read(quad, squares)));
    }
    const uint32_t exponent =
        lesser(greater(bits_of(across_threads(float_of(peak), Largest(), shares)) >> 23, 16), 254);
    const float multiplier = float_of((254 + 12 - exponent) << 23);
    float counted = 0;
    for (uint32_t index = thread(); index < slices * 4; index += kMultiplyThreads) {
      Quad halves;
      SUREFOOT_UNROLL
      for (uint32_t group = 0; group < 2; ++group) {
        const Floats values = x.read((index / 4 * 8) + (group * 4) + (index % 4), counted);
        halves[2 * group] = halves_of(values[0] * multiplier, values[1] * multiplier);
        halves[(2 * group) + 1] = halves_of(values[2] * multiplier, values[3] * multiplier);
      }
      tile[(index / 4 * kSliceQuads) + (row * 4) + (index % 4)] = halves;
    }
    return float_of((exponent - 12) << 23);
  }
};

template <typename Form>
struct Prepare {
  static constexpr uint32_t kThreads = kMultiplyThreads;

  struct Arguments {
    Header header;
    Pointer<const float> x;
    Pointer<const float> vectors;
    Pointer<Quad> prepared;
    uint32_t first_group;
    uint32_t rows;
    uint32_t columns;
    uint32_t slices;
    uint32_t gains;
    float epsilon;
    uint32_t row_scales;
  };

  using Shared = WarpShares<kThreads>;

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shares) {
    await_earlier_kernels();
    const uint32_t row = a.first_group + block_x();
    if (row >= a.header.count(a.rows)) return;
    const NormedRow x(a.x, row, a.columns, a.vectors, a.gains);
    const Pointer<Quad> tile = a.prepared + (row / kTileTokens * a.slices * Form::kSliceQuads);
    float squares = 0;
    float scale = Form::write(x, a.slices, tile, row % kTileTokens, squares, shares);
    if (x.has_norm()) scale *= x.scale(across_threads(squares, Sum(), shares), a.epsilon);
    if (thread() == 0) as<float>(a.prepared + (a.row_scales + row))[0] = scale;
  }
};

SUREFOOT_KERNEL(prepare, 1, Prepare<ToFloats>)
SUREFOOT_KERNEL(prepare_bytes, 1, Prepare<ToBytes>)
SUREFOOT_KERNEL(prepare_halves, 1, Prepare<ToHalves>)

}  // namespace surefoot::gpu::cuda
