// Reads a matrix of any format, in the layout that matrix_layout.h describes.
//
// Loading is apart from decoding, so that a thread can have many loads under way before it needs the first.
#pragma once

#include "gpu/cuda/common.h"
#include "gpu/matrix_layout.h"
#include "quant/iq4_levels.h"

// Each format's code bits, zero and Scaling, as MatrixLayout has them.
#define SUREFOOT_BLOCK_LAYOUTS(X) \
  X(8, 0, 2)                      \
  X(4, 8, 2)                      \
  X(4, 0, 3)                      \
  X(5, 16, 2)                     \
  X(5, 0, 3)                      \
  X(4, 0, 4)                      \
  X(5, 0, 4) X(6, 32, 5) X(2, 0, 6) X(3, 4, 7) X(4, 128, 2) X(4, 128, 8) X(8, 0, 3) X(8, 0, 10) X(4, 8, 9) X(4, 0, 10)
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

// A slice's weights are scales[group] * (code - zero) - offsets[group], in two groups of 16.
struct Factors {
  float scales[2];
  float offsets[2];
};

// A word of kIq4Levels, as signed bytes.
template <size_t kFirst>
inline constexpr uint32_t kFourLevels = (kIq4Levels[kFirst] | (kIq4Levels[kFirst + 1] << 8) |
                                         (kIq4Levels[kFirst + 2] << 16) | (uint32_t{kIq4Levels[kFirst + 3]} << 24)) ^
                                        0x80808080;

// The levels of the four lowest nibbles.
SUREFOOT_DEVICE uint32_t levels_of(uint32_t nibbles) {
  return choose_bytes(choose_bytes(kFourLevels<0>, kFourLevels<4>, nibbles),
                      choose_bytes(kFourLevels<8>, kFourLevels<12>, nibbles), 0x3210 | ((nibbles & 0x8888) >> 1));
}

// A `place` is a run's within its record, and a `side` a slice's within its run.
template <uint32_t kCodeBits, uint32_t kCodeZero, uint32_t kScalingNumber>
struct Layout {
  static constexpr uint32_t kBits = kCodeBits;
  static constexpr bool kHasLevels = kCodeZero == kByLevels;
  static constexpr bool kIsSigned = kBits == 8 || kHasLevels;
  static constexpr uint32_t kZero = kHasLevels ? 0 : kCodeZero;
  static constexpr Scaling kScaling{kScalingNumber};
  static constexpr bool kIsFloat = kBits >= 16;

  template <Scaling... kOneOf>
  static constexpr bool kIs = ((kScaling == kOneOf) || ...);

  static constexpr bool kHasOffset = kIs<Scaling::kScaleAndOffset, Scaling::kGroupScalesAndOffsets,
                                         Scaling::kGroupNibbles, Scaling::kTwoScalesAndOffsets>;
  // In their scales and offsets.
  static constexpr bool kGroupsDiffer = kScaling >= Scaling::kSignedGroupScales && !kIs<Scaling::kSliceScales>;
  static constexpr bool kHasGroupBytes = kIs<Scaling::kSignedGroupScales, Scaling::kGroupNibbles>;

  // Of a record.
  static constexpr uint32_t kRuns =
      kScaling >= Scaling::kGroupScalesAndOffsets && kScaling <= Scaling::kSliceScales ? 4 : 1;
  static constexpr uint32_t kParts = kBits / 4;  // The quads of a slice's codes.

  // These are in quads.
  static constexpr uint32_t kRunCodes = 2 * kParts * kTileRows;
  static constexpr uint32_t kRunHighBits = 2 * (kBits % 4) * kTileRows / 4;
  static constexpr uint32_t kHighBitsAt = kRuns * kRunCodes;
  static constexpr uint32_t kScalesAt = kHighBitsAt + (kRuns * kRunHighBits);
  static constexpr uint32_t kScales = kIsFloat                                                                    ? 0
                                      : kIs<Scaling::kScale>                                                      ? 4
                                      : kIs<Scaling::kScaleAndOffset, Scaling::kSliceScales, Scaling::kTwoScales> ? 8
                                      : kIs<Scaling::kShortGroupScales>                                           ? 14
                                      : kIs<Scaling::kSignedGroupScales>                                          ? 18
                                      : kIs<Scaling::kGroupNibbles>                                               ? 20
                                                                                                                  : 16;
  static constexpr uint32_t kRecord = kScalesAt + kScales;

  // What a row's slices on one side of a record share. It starts with a scale, and then the offset if there is one.
  template <typename Source>
  SUREFOOT_DEVICE static Quad load_scales(Source scales, uint32_t row, uint32_t side) {
    const auto half = [&](uint32_t index) -> uint32_t { return scales.template get<uint16_t>(index); };
    const auto word = [&](uint32_t index) -> uint32_t { return scales.template get<uint32_t>(index); };
    const uint32_t slice = (row * 2) + side;
    if constexpr (kIsFloat) {
      return {};
    } else if constexpr (kIs<Scaling::kScale>) {
      return {{half(slice)}};
    } else if constexpr (kIs<Scaling::kScaleAndOffset, Scaling::kTwoScales>) {
      return {{word(slice)}};
    } else if constexpr (kIs<Scaling::kTwoScalesAndOffsets>) {
      return {{word(2 * slice), word((2 * slice) + 1)}};
    } else if constexpr (kIs<Scaling::kSignedGroupScales>) {
      return {{half((8 * kTileRows) + row)}};
    } else if constexpr (kIs<Scaling::kGroupNibbles>) {
      return {{word((4 * kTileRows) + row)}};
    } else if constexpr (kIs<Scaling::kShortGroupScales>) {
      return {{half((6 * kTileRows) + row), word(row), word(kTileRows + row), word((2 * kTileRows) + row)}};
    } else if constexpr (kIs<Scaling::kSliceScales>) {
      return {{word(2 * row), word((2 * row) + 1)}};
    } else {
      return scales.template get<Quad>(row);
    }
  }

  template <typename Source>
  SUREFOOT_DEVICE static uint32_t load_group_scales(Source scales, uint32_t row, uint32_t place, uint32_t side) {
    if constexpr (kHasGroupBytes) return scales.template get<uint16_t>((((place * kTileRows) + row) * 2) + side);
    return 0;
  }

  // Where a record has four runs: a slice's multiples of its scale and of its offset.
  SUREFOOT_DEVICE static Factors multiples_of(const Quad& scales, uint32_t group_scales, uint32_t place,
                                              uint32_t side) {
    const auto field = [](uint32_t bits, uint32_t mask) { return static_cast<float>(bits & mask); };
    if constexpr (kIs<Scaling::kSignedGroupScales>) {
      const auto byte = [](uint32_t bits) { return static_cast<float>(static_cast<int8_t>(bits)); };
      return {{byte(group_scales), byte(group_scales >> 8)}, {}};
    } else if constexpr (kIs<Scaling::kGroupNibbles>) {
      return {{field(group_scales, 15), field(group_scales >> 8, 15)},
              {field(group_scales >> 4, 15), field(group_scales >> 12, 15)}};
    } else if constexpr (kIs<Scaling::kSliceScales>) {
      const uint32_t slice = (place * 2) + side;
      const float multiple =
          field(((scales[0] >> (12 + (2 * slice))) & 48) | ((scales[1] >> (4 * slice)) & 15), 63) - 32;
      return {{multiple, multiple}, {}};
    } else {
      const uint32_t last = choose_bytes(choose_bytes(scales[1], scales[2], 0x73), scales[3], 0x710);
      const uint32_t early = place == 0 ? scales[1] : scales[2];
      const uint32_t late = place == 2 ? scales[3] : last;
      const uint32_t fields = (place < 2 ? early : late) >> (side * 12);
      const float first = field(fields, 63);
      const float second = field(fields >> 6, 63);
      return kHasOffset ? Factors{{first, first}, {second, second}} : Factors{{first - 32, second - 32}, {}};
    }
  }

  SUREFOOT_DEVICE static Factors factors_of(const Quad& scales, uint32_t group_scales, uint32_t place, uint32_t side) {
    const float scale = kIsFloat ? 0 : low_half(scales[0]);
    const float offset = kHasOffset ? high_half(scales[0]) : 0;
    if constexpr (kIs<Scaling::kTwoScales>) {
      return {{scale, high_half(scales[0])}, {}};
    } else if constexpr (kIs<Scaling::kTwoScalesAndOffsets>) {
      return {{scale, low_half(scales[1])}, {offset, high_half(scales[1])}};
    } else if constexpr (kRuns == 1) {
      return {{scale, scale}, {offset, offset}};
    } else {
      const Factors times = multiples_of(scales, group_scales, place, side);
      return {{scale * times.scales[0], scale * times.scales[1]},
              {offset * times.offsets[0], offset * times.offsets[1]}};
    }
  }

  // Given the sums of the activations that each group meets.
  SUREFOOT_DEVICE static float offsets_times(const Factors& factors, float first, float second) {
    if constexpr (kGroupsDiffer) return (factors.offsets[0] * first) + (factors.offsets[1] * second);
    return factors.offsets[0] * (first + second);
  }

  // The words of a run's high bits that belong to a group.
  struct HighBits {
    uint32_t pairs;
    uint32_t singles;  // The other group's too.
  };

  template <typename Source>
  SUREFOOT_DEVICE static uint32_t load_pairs(Source run, uint32_t row, uint32_t side, uint32_t group) {
    if constexpr ((kBits & 2) != 0) return run.template get<uint32_t>((((row * 2) + side) * 2) + group);
    return 0;
  }

  template <typename Source>
  SUREFOOT_DEVICE static uint32_t load_singles(Source run, uint32_t row, uint32_t side) {
    if constexpr ((kBits & 1) != 0) return run.template get<uint32_t>((2 * (kBits & 2) * kTileRows) + (row * 2) + side);
    return 0;
  }

  // Four codes as bytes: those of `word` in a group. `low` is that word of the slice's part that holds them.
  SUREFOOT_DEVICE static uint32_t four_codes(uint32_t low, HighBits high, uint32_t group, uint32_t word) {
    if constexpr (kBits == 8) return low;
    if constexpr (kHasLevels) return choose_bytes(levels_of(low), levels_of(low >> 16), 0x6420 + (group * 0x1111));
    uint32_t codes = kParts == 0 ? 0 : (low >> (4 * group)) & 0x0F0F0F0F;
    if constexpr ((kBits & 2) != 0) codes |= ((high.pairs >> (2 * word)) << (kBits & 4)) & (0x03030303U << (kBits & 4));
    if constexpr ((kBits & 1) != 0) {
      codes |= ((high.singles >> ((4 * group) + word)) << (kBits - 1)) & (0x01010101U << (kBits - 1));
    }
    return codes;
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
  static constexpr uint32_t kParts = std::max(Matrix::kParts, 1U);

  Quad parts[kParts];
  uint32_t pairs[2];
  uint32_t singles;
  uint32_t group_scales;

  SUREFOOT_DEVICE void load(Pointer<const Quad> record, uint32_t row, uint32_t place, uint32_t side) {
    SUREFOOT_UNROLL
    for (uint32_t part = 0; part < kParts; ++part) {
      const uint32_t at = (((((place * 2) + side) * kParts) + part) * kTileRows) + row;
      parts[part] = Matrix::kParts == 0 ? Quad{} : load_weights(record + at);
    }
    const InWeights high_bits{record + (Matrix::kHighBitsAt + (place * Matrix::kRunHighBits))};
    pairs[0] = Matrix::load_pairs(high_bits, row, side, 0);
    pairs[1] = Matrix::load_pairs(high_bits, row, side, 1);
    singles = Matrix::load_singles(high_bits, row, side);
    group_scales = Matrix::load_group_scales(InWeights{record + Matrix::kScalesAt}, row, place, side);
  }

  // A byte for each of the group's weights.
  [[nodiscard]] SUREFOOT_DEVICE Quad codes(uint32_t group) const {
    Quad bytes;
    SUREFOOT_UNROLL
    for (uint32_t word = 0; word < 4; ++word) {
      bytes[word] = Matrix::four_codes(parts[group % kParts][word], {pairs[group], singles}, group, word);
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
      const uint32_t bytes = codes(quarter / 4)[quarter % 4] ^ (Matrix::kIsSigned ? 0x80808080 : 0);
      constexpr float kBias = 0x1p23F + (Matrix::kIsSigned ? 128 : Matrix::kZero);
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < 4; ++i) {
        const float code = float_of(choose_bytes(bytes, 0x4B000000, 0x7440 + i)) - kBias;
        values[i] = (code * factors.scales[quarter / 4]) - factors.offsets[quarter / 4];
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
