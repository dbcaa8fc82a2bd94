// The layout of any block format in memory, derived from its BlockShape. It takes as many bytes as the file's does.
//
// A panel is kLanes rows, one in each lane, and holds its blocks one after another. A block is, lane by lane:
//   the scales, and the offsets if there are any, as halves;
//   the groups' multiples of those, as one stream of bits, if there are any. It may end in half a word;
//   for each run of 32 codes, one vector for each bit that a code has.
// A lane of codes holds a quad: four neighbouring codes, one in each byte.
//   8 bits     A quad to a vector, less their zero where the dot product takes them as signed.
//   6 bits     Three vectors hold a quad each, and in their top bits whatever makes top_bits() give a fourth.
//   4, 5 bits  The low nibbles lie in four vectors, two quads in each, and the fifth bits in one after those.
//   3 bits     Two quads to a vector, and the last two in the top bits: their low pairs in a vector each, and their
//              third bits in the third.
//   2 bits     Four quads to a vector.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "cpu/kernels/register_tile.h"
#include "quant/block.h"

namespace surefoot::cpu {

template <typename Description>
class PackedBlock {
  static constexpr BlockShape kShape = Description::kShape;
  static constexpr int kGroups = kShape.groups();
  static constexpr int kBits = kShape.code_bits;
  static constexpr int kFieldBits = kShape.group_scale_bits;
  static constexpr int kFields = kGroups * (kShape.has_offset ? 2 : 1);
  static constexpr int kFieldWords = kFields * kFieldBits / 32;  // Whole ones.
  static constexpr int kHalves = kShape.halves();
  static constexpr size_t kFieldsAt = sizeof(Half) * kLanes * kHalves * (kShape.has_offset ? 2 : 1);
  static constexpr size_t kCodesAt = kFieldsAt + (kFields * kFieldBits / 8 * kLanes);
  // Codes that have no zero are centred too where a dot product's short sums need that.
  static constexpr int kCentre = kShape.has_offset && kBits > 4 ? 1 << (kBits - 1) : kShape.zero;

  using Dot = DotFor<kShape.level_bits()>;

 public:
  static constexpr bool kSigned = kShape.level_bits() == 8 && TakesSignedCodes<Dot>;
  // Whether a shift and a mask are all that an operand takes.
  static constexpr bool kIsPlain = 8 % kBits == 0 && !kShape.has_levels();

  using Use = Recipe<Dot, kShape.group_weights, kSigned ? 0 : kCentre>;

  static constexpr int kColumns = kShape.weights;
  static constexpr int kRuns = kColumns / kRunColumns;
  static constexpr bool kShifted = kShape.has_offset;
  static constexpr size_t kBytes = kCodesAt + (sizeof(Ints) * kRuns * kBits);
  static_assert(kBits >= 2 && kBits <= 8 && kBits != 7);
  static_assert(kBytes == size_t{kLanes} * kShape.bytes);

  using AllFactors = Factors[kGroups];

  // One block of each of a panel's first `rows` rows, which are stored `row_bytes` apart.
  static void pack(const uint8_t* stored, size_t row_bytes, size_t rows, std::byte* packed) {
    Unpacked blocks[kLanes];
    const auto unpack_lane = [&](size_t lane) SUREFOOT_INLINE_LAMBDA {
      // The lanes past the last row repeat it.
      Description::unpack(stored + (std::min(lane, rows - 1) * row_bytes), blocks[lane]);
      for (size_t i = 0; i < kHalves; ++i) {
        std::byte* to = packed + (((i * kLanes) + lane) * sizeof(Half));
        std::memcpy(to, &blocks[lane].scales[i], sizeof(Half));
        if constexpr (kShifted) std::memcpy(to + (kFieldsAt / 2), &blocks[lane].offsets[i], sizeof(Half));
      }
    };
    if constexpr (kRuns == 1) {  // Small blocks then pass through registers.
      SUREFOOT_UNROLL
      for (size_t lane = 0; lane < kLanes; ++lane) unpack_lane(lane);
    } else {
      for (size_t lane = 0; lane < kLanes; ++lane) unpack_lane(lane);
    }
    if constexpr (kFieldBits > 0) pack_fields(blocks, packed + kFieldsAt);
    for (int run = 0; run < kRuns; ++run) {
      pack_codes(&blocks[0].codes[run * kRunColumns], packed + kCodesAt + (run * kBits * sizeof(Ints)));
    }
  }

  SUREFOOT_INLINE static void read_factors(const std::byte* packed, AllFactors& factors) {
    const auto* halves = reinterpret_cast<const Half*>(packed);
    Floats scale = splat(0);
    Floats shift = splat(0);
    SUREFOOT_UNROLL
    for (int group = 0; group < kGroups; ++group) {
      if (group < kHalves) {
        scale = load(halves + (group * kLanes));
        if constexpr (kShifted) shift = multiply(load(halves + ((kHalves + group) * kLanes)), splat(-1));
      }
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
      return levels(codes, index);
    } else {
      const Ints four = levels(codes, index / 2);
      return index % 2 == 0 ? bit_and(four, splat_int(0x00FF00FF)) : Use::Dot::high_bytes(four);
    }
  }

 private:
  using Unpacked = UnpackedBlock<kShape>;

  static constexpr Levels kOperandLevels = [] {
    Levels table = {};
    for (uint8_t code = 0; code < 16; ++code) table[code] = kShape.level(code) - (kSigned ? kCentre : 0);
    return table;
  }();

  // Four quads of every lane's block: those at `from` in the first.
  SUREFOOT_INLINE static void load_quads(const uint8_t* from, Ints* quads) {
    Ints rows[4];
    SUREFOOT_UNROLL
    for (size_t i = 0; i < 4; ++i) rows[i] = load_pieces(from + (i * sizeof(Unpacked)), 4 * sizeof(Unpacked));
    const Ints low[2] = {interleave_low(rows[0], rows[2]), interleave_low(rows[1], rows[3])};
    const Ints high[2] = {interleave_high(rows[0], rows[2]), interleave_high(rows[1], rows[3])};
    quads[0] = interleave_low(low[0], low[1]);
    quads[1] = interleave_high(low[0], low[1]);
    quads[2] = interleave_low(high[0], high[1]);
    quads[3] = interleave_high(high[0], high[1]);
  }

  static void pack_fields(const Unpacked* blocks, std::byte* to) {
    static_assert(offsetof(Unpacked, group_offsets) == offsetof(Unpacked, group_scales) + kGroups);
    static_assert(kGroups % 8 == 0 && kFields * kFieldBits % 16 == 0);
    const uint8_t* fields = reinterpret_cast<const uint8_t*>(blocks) + offsetof(Unpacked, group_scales);
    Ints quads[kGroups / 2];
    for (int first = 0; first < kFields; first += 16) load_quads(fields + first, quads + (first / 4));
    Ints words[kFieldWords + 1] = {};
    SUREFOOT_UNROLL
    for (int index = 0; index < kFields; ++index) {
      const Ints bits = bit_and(moved(quads[index / 4], index % 4 * -8), splat_int(0xFF));
      const int word = index * kFieldBits / 32;
      const int at = index * kFieldBits % 32;
      words[word] = bit_or(words[word], moved(bits, at));
      if (at + kFieldBits > 32) words[word + 1] = moved(bits, at - 32);
    }
    std::memcpy(to, words, kFieldWords * sizeof(Ints));
    if constexpr (kFields * kFieldBits % 32 != 0) {
      const auto* last = reinterpret_cast<const std::byte*>(&words[kFieldWords]);
      for (size_t lane = 0; lane < kLanes; ++lane) {
        std::memcpy(to + (kFieldWords * sizeof(Ints)) + (lane * 2), last + (lane * 4), 2);
      }
    }
  }

  SUREFOOT_INLINE static void pack_codes(const uint8_t* codes, std::byte* to) {
    Ints quads[8];
    load_quads(codes, quads);
    load_quads(codes + 16, quads + 4);
    SUREFOOT_UNROLL
    for (Ints& quad : quads) quad = in_operand_order(quad);
    Ints words[kBits] = {};
    SUREFOOT_UNROLL
    for (int i = 0; i < 8; ++i) {
      const Ints quad = quads[i];
      if constexpr (kBits == 8 && kSigned) {
        words[i] = Use::Dot::centred(quad, kCentre);
      } else if constexpr (kBits == 8) {
        words[i] = quad;
      } else if constexpr (kBits == 2) {
        words[i / 4] = bit_or(words[i / 4], moved(quad, i % 4 * 2));
      } else if constexpr (kBits == 3) {
        if (i < 6) {
          words[i / 2] = bit_or(words[i / 2], moved(quad, i % 2 * 3));
        } else {
          words[i - 6] = with_bits(words[i - 6], moved(quad, 6), ~0x3F3F3F3F);
          words[2] = bit_or(words[2], moved(bit_and(quad, splat_int(0x04040404)), i - 2));
        }
      } else if constexpr (kBits == 6) {
        if (i % 4 == 3) continue;
        const Ints* four = quads + (i / 4 * 4);
        const Ints fourth = bit_xor(four[3], top_bits(four[0], four[1], four[2]));
        words[i - (i / 4)] = with_bits(quad, moved(fourth, 6 - (2 * (i % 4))), ~0x3F3F3F3F);
      } else {
        words[i / 2] = bit_or(words[i / 2], moved(bit_and(quad, splat_int(0x0F0F0F0F)), i % 2 * 4));
        if constexpr (kBits == 5) words[4] = bit_or(words[4], moved(bit_and(quad, splat_int(0x10101010)), i - 4));
      }
    }
    SUREFOOT_UNROLL
    for (int i = 0; i < kBits; ++i) store(reinterpret_cast<float*>(to) + (i * kLanes), as_floats(words[i]));
  }

  // A dot product of 16-bit numbers takes a quad's even bytes and then its odd ones, so the middle two trade places.
  SUREFOOT_INLINE static Ints in_operand_order(Ints quad) {
    if constexpr (Use::kStepColumns == 4) return quad;
    const Ints middle =
        bit_or(bit_and(shift_right(quad, 8), splat_int(0xFF00)), bit_and(shift_left(quad, 8), splat_int(0xFF0000)));
    return bit_or(bit_and(quad, splat_int(~0x00FFFF00)), middle);
  }

  SUREFOOT_INLINE static Ints moved(Ints bits, int left) {
    if (left == 0) return bits;
    return left > 0 ? shift_left(bits, left) : shift_right(bits, -left);
  }

  SUREFOOT_INLINE static Ints field(const std::byte* packed, int index) {
    const auto word = [&](int which) SUREFOOT_INLINE_LAMBDA {
      const std::byte* from = packed + kFieldsAt + (which * sizeof(Ints));
      return which < kFieldWords ? load_ints(from)
                                 : shift_right(as_ints(load(reinterpret_cast<const BFloat16*>(from))), 16);
    };
    const int first = index * kFieldBits / 32;
    const int at = index * kFieldBits % 32;
    Ints bits = moved(word(first), -at);
    if (at + kFieldBits > 32) bits = bit_or(bits, shift_left(word(first + 1), 32 - at));
    return bit_and(bits, splat_int((1 << kFieldBits) - 1));
  }

  SUREFOOT_INLINE static Ints levels(const std::byte* codes, int index) {
    if constexpr (kShape.has_levels()) return look_up<kOperandLevels>(quad(codes, index));
    return quad(codes, index);
  }

  SUREFOOT_INLINE static Ints quad(const std::byte* codes, int index) {
    const auto vector = [&](int at) { return load_ints(codes + (at * sizeof(Ints))); };
    if constexpr (kBits == 8) {
      return vector(index);
    } else if constexpr (kBits == 2) {
      return bit_and(moved(vector(index / 4), index % 4 * -2), splat_int(0x03030303));
    } else if constexpr (kBits == 3) {
      if (index < 6) return bit_and(moved(vector(index / 2), index % 2 * -3), splat_int(0x07070707));
      return with_bits(bit_and(moved(vector(index - 6), -6), splat_int(0x03030303)), moved(vector(2), 2 - index),
                       0x04040404);
    } else if constexpr (kBits == 6) {
      const int at = index - (index / 4);
      if (index % 4 == 3) return top_bits(vector(at - 3), vector(at - 2), vector(at - 1));
      return bit_and(vector(at), splat_int(0x3F3F3F3F));
    } else {
      const Ints both = vector(index / 2);
      const Ints low = index % 2 == 0 ? bit_and(both, splat_int(0x0F0F0F0F)) : high_nibbles(both);
      if constexpr (kBits == 4) return low;
      return with_bits(low, moved(vector(4), 4 - index), 0x10101010);
    }
  }
};

}  // namespace surefoot::cpu
