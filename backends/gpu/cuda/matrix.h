// Reads a matrix of any format, in the layout that matrix_layout.h describes.
//
// Loading is apart from decoding, so that a thread can have many loads under way before it needs the first.
#pragma once

#include "gpu/cuda/common.h"
#include "gpu/matrix_layout.h"

// Each format's code bits, zero and Scaling, as MatrixLayout has them.
#define SUREFOOT_BLOCK_LAYOUTS(X) \
  X(8, 0, 2) X(4, 8, 2) X(4, 0, 3) X(5, 16, 2) X(5, 0, 3) X(4, 0, 4) X(5, 0, 4) X(6, 32, 5)
#define SUREFOOT_SHORT_LAYOUTS(X) X(16, 0, 0) X(16, 0, 1) SUREFOOT_BLOCK_LAYOUTS(X)
#define SUREFOOT_LAYOUTS(X) X(32, 0, 0) SUREFOOT_SHORT_LAYOUTS(X)

namespace surefoot::gpu::cuda {

// Where a record's parts are read from. The index counts values of the type that is read.
struct InWeights {
  Pointer<const Quad> start;

  template <typename Value>
  [[nodiscard]] SUREFOOT_DEVICE auto get(uint32_t index) const {
    return load_weights(as<const Value>(start) + index);
  }
};

struct InShared {
  Pointer<Quad> start;

  template <typename Value>
  [[nodiscard]] SUREFOOT_DEVICE Value get(uint32_t index) const {
    return as<Value>(start)[index];
  }
};

// A slice's weights are scales[group] * (code - zero) - offset, in two groups of 16.
struct Factors {
  float scales[2];
  float offset;
};

// A `place` is a run's within its record, and a `side` a slice's within its run.
template <uint32_t kCodeBits, uint32_t kCodeZero, uint32_t kScalingNumber>
struct Layout {
  static constexpr uint32_t kBits = kCodeBits;
  static constexpr uint32_t kZero = kCodeZero;
  static constexpr Scaling kScaling{kScalingNumber};
  static constexpr bool kIsFloat = kBits >= 16;
  static constexpr bool kHasOffset =
      kScaling == Scaling::kScaleAndOffset || kScaling == Scaling::kGroupScalesAndOffsets;
  static constexpr bool kHasTwoScales = kScaling == Scaling::kSignedGroupScales;  // In a slice.

  static constexpr uint32_t kRuns = kScaling >= Scaling::kGroupScalesAndOffsets ? 4 : 1;  // Of a record.
  static constexpr uint32_t kParts = kBits / 4;      // The quads of a slice's codes.
  static constexpr uint32_t kHighWords = kBits % 4;  // And the words of their high bits.

  // These are in quads.
  static constexpr uint32_t kRunCodes = 2 * kParts * kTileRows;
  static constexpr uint32_t kRunHighBits = 2 * kHighWords * kTileRows / 4;
  static constexpr uint32_t kHighBitsAt = kRuns * kRunCodes;
  static constexpr uint32_t kScalesAt = kHighBitsAt + (kRuns * kRunHighBits);
  static constexpr uint32_t kScales = kIsFloat                               ? 0
                                      : kScaling == Scaling::kScale          ? 4
                                      : kScaling == Scaling::kScaleAndOffset ? 8
                                      : kHasTwoScales                        ? 18
                                                                             : 16;
  static constexpr uint32_t kRecord = kScalesAt + kScales;

  // What a row's slices on one side of a record share.
  template <typename Source>
  SUREFOOT_DEVICE static Quad load_scales(Source scales, uint32_t row, uint32_t side) {
    if constexpr (kIsFloat) {
      return {};
    } else if constexpr (kScaling == Scaling::kScale) {
      return {{scales.template get<uint16_t>((row * 2) + side)}};
    } else if constexpr (kScaling == Scaling::kScaleAndOffset) {
      return {{scales.template get<uint32_t>((row * 2) + side)}};
    } else if constexpr (kHasTwoScales) {
      return {{scales.template get<uint16_t>((8 * kTileRows) + row)}};
    } else {
      return scales.template get<Quad>(row);
    }
  }

  template <typename Source>
  SUREFOOT_DEVICE static uint32_t load_group_scales(Source scales, uint32_t row, uint32_t place, uint32_t side) {
    if constexpr (kHasTwoScales) return scales.template get<uint16_t>((((place * kTileRows) + row) * 2) + side);
    return 0;
  }

  // The slice's multiple of the record's scale in the lowest 6 bits, and of its offset in the next 6.
  SUREFOOT_DEVICE static uint32_t fields_of(const Quad& scales, uint32_t place, uint32_t side) {
    const uint32_t last = choose_bytes(choose_bytes(scales[1], scales[2], 0x73), scales[3], 0x710);
    const uint32_t early = place == 0 ? scales[1] : scales[2];
    const uint32_t late = place == 2 ? scales[3] : last;
    return (place < 2 ? early : late) >> (side * 12);
  }

  SUREFOOT_DEVICE static Factors factors_of(const Quad& scales, uint32_t group_scales, uint32_t place, uint32_t side) {
    if constexpr (kIsFloat) return {};
    float scale = low_half(scales[0]);
    float offset = kHasOffset ? high_half(scales[0]) : 0;
    if constexpr (kHasTwoScales) {
      return {{scale * static_cast<int8_t>(group_scales), scale * static_cast<int8_t>(group_scales >> 8)}, 0};
    } else if constexpr (kRuns > 1) {
      const uint32_t fields = fields_of(scales, place, side);
      scale *= static_cast<float>(fields & 63);
      offset *= static_cast<float>((fields >> 6) & 63);
    }
    return {{scale, scale}, offset};
  }

  // Four codes as bytes: those of `word` in a group. `low` is that word of the slice's part that holds them, and `high`
  // the word with the group's high bits.
  SUREFOOT_DEVICE static uint32_t four_codes(uint32_t low, uint32_t high, uint32_t group, uint32_t word) {
    if constexpr (kBits == 8) return low;
    const uint32_t nibbles = (low >> (4 * group)) & 0x0F0F0F0F;
    if constexpr (kBits == 5) return nibbles | (((high >> ((4 * group) + word)) << 4) & 0x10101010);
    if constexpr (kBits == 6) return nibbles | (((high >> (2 * word)) << 4) & 0x30303030);
    return nibbles;
  }

  SUREFOOT_DEVICE static Floats from_short_floats(uint32_t first, uint32_t second) {
    if constexpr (kScaling == Scaling::kIeee) return from_halves(first, second);
    return {
        {float_of(first << 16), float_of(first & 0xFFFF0000), float_of(second << 16), float_of(second & 0xFFFF0000)}};
  }
};

// 32 weights of one row, as they were loaded.
template <typename Matrix>
struct Slice {
  Quad parts[Matrix::kParts];
  uint32_t high[2];
  uint32_t group_scales;

  SUREFOOT_DEVICE void load(Pointer<const Quad> record, uint32_t row, uint32_t place, uint32_t side) {
    SUREFOOT_UNROLL
    for (uint32_t part = 0; part < Matrix::kParts; ++part) {
      parts[part] = load_weights(record + ((((((place * 2) + side) * Matrix::kParts) + part) * kTileRows) + row));
    }
    const InWeights high_bits{record + Matrix::kHighBitsAt};
    const uint32_t first = ((((place * kTileRows) + row) * 2) + side) * Matrix::kHighWords;
    high[0] = Matrix::kHighWords > 0 ? high_bits.get<uint32_t>(first) : 0;
    high[1] = Matrix::kHighWords > 1 ? high_bits.get<uint32_t>(first + 1) : high[0];
    group_scales = Matrix::load_group_scales(InWeights{record + Matrix::kScalesAt}, row, place, side);
  }

  // A byte for each of the group's weights.
  [[nodiscard]] SUREFOOT_DEVICE Quad codes(uint32_t group) const {
    Quad bytes;
    SUREFOOT_UNROLL
    for (uint32_t word = 0; word < 4; ++word) {
      bytes[word] = Matrix::four_codes(parts[group % Matrix::kParts][word], high[group], group, word);
    }
    return bytes;
  }

  // Columns 4 * quarter and on, of the slice's 32.
  [[nodiscard]] SUREFOOT_DEVICE Floats weights(const Factors& factors, uint32_t quarter) const {
    Floats values;
    if constexpr (Matrix::kBits == 32) {
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < 4; ++i) values[i] = float_of(parts[quarter][i]);
    } else if constexpr (Matrix::kBits == 16) {
      values =
          Matrix::from_short_floats(parts[quarter / 2][quarter % 2 * 2], parts[quarter / 2][(quarter % 2 * 2) + 1]);
    } else {
      // A byte in the last place of 2^23 converts faster than an integer does.
      const uint32_t bytes = codes(quarter / 4)[quarter % 4] ^ (Matrix::kBits == 8 ? 0x80808080 : 0);
      constexpr float kBias = 0x1p23F + (Matrix::kBits == 8 ? 128 : Matrix::kZero);
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < 4; ++i) {
        const float code = float_of(choose_bytes(bytes, 0x4B000000, 0x7440 + i)) - kBias;
        values[i] = (code * factors.scales[quarter / 4]) - factors.offset;
      }
    }
    return values;
  }
};

// A slice with its factors, for a kernel that takes one at a time.
template <typename Matrix>
struct ScaledSlice : Slice<Matrix> {
  Factors factors;

  // `index` counts the slices along the row.
  SUREFOOT_DEVICE void load(Pointer<const Quad> tile, uint32_t row, uint32_t index) {
    const Pointer<const Quad> record = tile + (index / 2 / Matrix::kRuns * Matrix::kRecord);
    const uint32_t place = index / 2 % Matrix::kRuns;
    Slice<Matrix>::load(record, row, place, index % 2);
    const Quad scales = Matrix::load_scales(InWeights{record + Matrix::kScalesAt}, row, index % 2);
    factors = Matrix::factors_of(scales, this->group_scales, place, index % 2);
  }
};

}  // namespace surefoot::gpu::cuda
