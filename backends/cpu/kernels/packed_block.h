// The layout of any block format in memory, derived from its BlockShape. It takes as many bytes as the file's does.
//
// A panel is kLanes rows, one in each lane, and holds its blocks one after another. A block is, lane by lane:
//   the scale, and the offset if there is one, as halves;
//   the groups' scales and then their offsets, as one stream of bits, if there are any;
//   for each run of 32 codes, one vector for each bit that a code has.
// A lane of codes holds a quad: four neighbouring codes, one in each byte. 8-bit codes lie a quad to a vector. Shorter
// ones have their low nibbles in four vectors, two quads in each, and their remaining bits in the vectors after those.
#pragma once

#include <cstring>

#include "cpu/kernels/register_tile.h"
#include "quant/block.h"

namespace surefoot::cpu {

template <typename Description>
class PackedBlock {
  static constexpr BlockShape kShape = Description::kShape;
  static constexpr int kGroups = kShape.groups();
  static constexpr int kBits = kShape.code_bits;
  static constexpr int kHighBits = kBits - 4;
  static constexpr int kFieldBits = kShape.group_scale_bits;
  static constexpr int kFields = kGroups * (kShape.has_offset ? 2 : 1);
  static constexpr int kFieldVectors = divided_up(kFields * kFieldBits, 32);
  static constexpr size_t kFieldsAt = sizeof(Half) * kLanes * (kShape.has_offset ? 2 : 1);
  static constexpr size_t kCodesAt = kFieldsAt + (kFieldVectors * sizeof(Ints));
  // Codes that have no zero are centred too where a dot product's short sums need that.
  static constexpr int kCentre = kShape.has_offset && kBits > 4 ? 1 << (kBits - 1) : kShape.zero;

 public:
  using Use = Recipe<DotFor<kBits>, kShape.group_weights, kCentre>;

  static constexpr int kColumns = kShape.weights;
  static constexpr int kRuns = kColumns / kRunColumns;
  static constexpr bool kShifted = kShape.has_offset;
  static constexpr size_t kBytes = kCodesAt + (sizeof(Ints) * kRuns * kBits);
  static_assert(kBytes == size_t{kLanes} * kShape.bytes);

  using AllFactors = Factors[kGroups];

  static void pack(const uint8_t* stored, size_t lane, std::byte* packed) {
    UnpackedBlock<kShape> block;
    Description::unpack(stored, block);
    std::memcpy(packed + (lane * sizeof(Half)), &block.scale, sizeof(Half));
    if constexpr (kShifted) std::memcpy(packed + ((kLanes + lane) * sizeof(Half)), &block.offset, sizeof(Half));
    std::byte* to = packed + kFieldsAt + (lane * sizeof(uint32_t));
    const auto put = [&](uint32_t word) {
      std::memcpy(to, &word, sizeof word);
      to += sizeof(Ints);
    };

    if constexpr (kFieldBits > 0) {
      uint64_t pending = 0;
      SUREFOOT_UNROLL
      for (int field = 0; field < kFields; ++field) {
        const int at = field * kFieldBits % 32;
        const int group = field % kGroups;
        pending |= uint64_t{field == group ? block.group_scales[group] : block.group_offsets[group]} << at;
        if (at + kFieldBits < 32 && field + 1 < kFields) continue;
        put(static_cast<uint32_t>(pending));
        pending >>= 32;
      }
    }
    for (int run = 0; run < kRuns; ++run) {
      uint32_t words[kBits] = {};
      SUREFOOT_UNROLL
      for (int i = 0; i < 8; ++i) {
        const uint32_t quad = in_operand_order(load_unaligned<uint32_t>(&block.codes[(run * kRunColumns) + (4 * i)]));
        if constexpr (kBits == 8) {
          words[i] = quad;
        } else {
          words[i / 2] |= (quad & 0x0F0F0F0F) << (i % 2 * 4);
          if constexpr (kHighBits > 0)
            words[4 + (i * kHighBits / 8)] |= ((quad >> 4) & 0x0F0F0F0F) << (i * kHighBits % 8);
        }
      }
      SUREFOOT_UNROLL
      for (int i = 0; i < kBits; ++i) put(words[i]);
    }
  }

  SUREFOOT_INLINE static void read_factors(const std::byte* packed, AllFactors& factors) {
    const auto* halves = reinterpret_cast<const Half*>(packed);
    const Floats scale = load(halves);
    const Floats shift = kShifted ? multiply(load(halves + kLanes), splat(-1)) : splat(0);
    SUREFOOT_UNROLL
    for (int group = 0; group < kGroups; ++group) {
      factors[group].scale = scale;
      factors[group].shift = shift;
      if constexpr (kFieldBits > 0) {
        const Ints group_scale = add(field(packed, group), splat_int(-kShape.group_scale_zero));
        factors[group].scale = multiply(scale, to_floats(group_scale));
        if constexpr (kShifted) factors[group].shift = multiply(shift, to_floats(field(packed, kGroups + group)));
      }
      if constexpr (kCentre != kShape.zero) {
        factors[group].shift = multiply_add(factors[group].scale, splat(kCentre), factors[group].shift);
      }
    }
  }

  // Asks for a run's worth of what lies a little further on. Decode has too much arithmetic between its loads for the
  // processor to look far enough ahead by itself.
  SUREFOOT_INLINE static void prefetch_after(const std::byte* packed, int run) {
    constexpr size_t kAhead = 128 * kLanes;
    constexpr size_t kRunBytes = kBytes / kRuns;
    SUREFOOT_UNROLL
    for (size_t line = 0; line < kRunBytes; line += 64) prefetch(packed + (run * kRunBytes), kAhead + line);
  }

  // The codes for one step of the dot product.
  SUREFOOT_INLINE static Ints operand(const std::byte* packed, int run, int group, int step) {
    const std::byte* codes = packed + kCodesAt + (run * kBits * sizeof(Ints));
    const int index = (group * Use::kSteps) + step;
    if constexpr (Use::kStepColumns == 4) {
      return quad(codes, index);
    } else {
      const Ints four = quad(codes, index / 2);
      return index % 2 == 0 ? bit_and(four, splat_int(0x00FF00FF)) : high_bytes(four);
    }
  }

 private:
  // A dot product of 16-bit numbers takes a quad's even bytes and then its odd ones, so the middle two trade places.
  static uint32_t in_operand_order(uint32_t quad) {
    if (Use::kStepColumns == 4) return quad;
    return (quad & 0xFF0000FF) | ((quad >> 8) & 0xFF00) | ((quad << 8) & 0xFF0000);
  }

  SUREFOOT_INLINE static Ints moved(Ints bits, int left) {
    if (left == 0) return bits;
    return left > 0 ? shift_left(bits, left) : shift_right(bits, -left);
  }

  SUREFOOT_INLINE static Ints field(const std::byte* packed, int index) {
    const std::byte* word = packed + kFieldsAt + (index * kFieldBits / 32 * sizeof(Ints));
    const int at = index * kFieldBits % 32;
    Ints bits = moved(load_ints(word), -at);
    if (at + kFieldBits > 32) bits = bit_or(bits, shift_left(load_ints(word + sizeof(Ints)), 32 - at));
    return bit_and(bits, splat_int((1 << kFieldBits) - 1));
  }

  SUREFOOT_INLINE static Ints quad(const std::byte* codes, int index) {
    const auto vector = [&](int at) { return load_ints(codes + (at * sizeof(Ints))); };
    if constexpr (kBits == 8) {
      return vector(index);
    } else {
      const Ints low = bit_and(moved(vector(index / 2), index % 2 * -4), splat_int(0x0F0F0F0F));
      if constexpr (kHighBits == 0) return low;
      const Ints high = moved(vector(4 + (index * kHighBits / 8)), 4 - (index * kHighBits % 8));
      return bit_or(low, bit_and(high, splat_int(((1 << kHighBits) - 1) * 0x10101010)));
    }
  }
};

}  // namespace surefoot::cpu
