#include "gpu/matrix_layout.h"

#include <algorithm>
#include <cstring>

#include "quant/format_list.h"

namespace surefoot::gpu {
namespace {

constexpr Scaling scaling_of(BlockShape shape) {
  using enum Scaling;
  if (shape.group_weights == kSliceColumns) {
    if (shape.group_scale_bits == 0) return shape.has_offset ? kScaleAndOffset : kScale;
    return shape.has_offset ? kGroupScalesAndOffsets : kSliceScales;
  }
  if (shape.group_scale_bits == 0) return shape.has_offset ? kTwoScalesAndOffsets : kTwoScales;
  if (shape.has_offset) return kGroupNibbles;
  return shape.group_scale_bits == 8 ? kSignedGroupScales : kShortGroupScales;
}

template <typename Value>
void put(std::byte* base, size_t index, const Value& value) {
  std::memcpy(base + (index * sizeof value), &value, sizeof value);
}

using Quad = std::array<uint32_t, 4>;

uint32_t word_of(Half low, Half high) { return low.bits | (uint32_t{high.bits} << 16); }

// Two fields of 6 bits for each of 8 slices.
template <typename Field>
std::array<uint32_t, 3> three_words(Field field) {
  Quad runs = {};
  for (size_t i = 0; i < 16; ++i) runs[i / 4] |= uint32_t{field(i / 2, i % 2)} << (i % 4 * 6);
  return {runs[0] | (runs[3] << 24), runs[1] | (runs[3] >> 8 << 24), runs[2] | (runs[3] >> 16 << 24)};
}

template <BlockShape kShape>
struct Record {
  static constexpr size_t kSlices = std::max<size_t>(2, kShape.weights / kSliceColumns);
  static constexpr size_t kParts = kShape.code_bits / 4;
  static constexpr size_t kHighWords = kShape.code_bits % 4;  // Of a slice.
  static constexpr size_t kBytes = kTileRows * kSlices * kSliceColumns / kShape.weights * kShape.bytes;

  std::byte* codes;
  size_t row;
  std::byte* high = codes + (kSlices * kParts * kTileRows * kQuadBytes);
  std::byte* scales = high + (kSlices * kHighWords * kTileRows * 4);

  void put_codes(size_t slice, const uint8_t* from) const {
    const auto words = load_unaligned<std::array<uint32_t, 8>>(from);
    for (size_t part = 0; part < kParts; ++part) {
      Quad quad;
      for (size_t i = 0; i < 4; ++i) {
        quad[i] = kShape.code_bits == 8 ? words[(4 * part) + i] ^ 0x80808080
                                        : (words[i] & 0x0F0F0F0F) | ((words[4 + i] & 0x0F0F0F0F) << 4);
      }
      put(codes, (((slice * kParts) + part) * kTileRows) + row, quad);
    }
    std::byte* run = high + (slice / 2 * 2 * kHighWords * kTileRows * 4);
    const size_t index = (row * 2) + (slice % 2);
    if constexpr ((kHighWords & 2) != 0) put(run, index, high_bits<2>(words, kShape.code_bits & 4));
    if constexpr ((kHighWords & 1) != 0) {
      put(run + (2 * (kHighWords & 2) * kTileRows * 4), index, high_bits<1>(words, kShape.code_bits - 1));
    }
  }

  template <size_t kCount>
  static std::array<uint32_t, kCount> high_bits(const std::array<uint32_t, 8>& words, int lowest) {
    constexpr uint32_t kMask = ((1U << kCount) - 1) * 0x01010101U;
    std::array<uint32_t, kCount> bits = {};
    for (size_t q = 0; q < 8; ++q) bits[q * kCount / 8] |= ((words[q] >> lowest) & kMask) << (q * kCount % 8);
    return bits;
  }

  void put_scales(size_t first_slice, const UnpackedBlock<kShape>& block) const {
    if constexpr (kShape.group_scale_bits > 0) {
      put_group_scales(block);
    } else {
      for (size_t g = 0; g < kShape.groups(); ++g) {
        const size_t index = (((row * 2) + first_slice) * kShape.groups()) + g;
        if constexpr (kShape.has_offset) {
          put(scales, index, word_of(block.scales[g], block.offsets[g]));
        } else {
          put(scales, index, block.scales[g]);
        }
      }
    }
  }

  void put_group_scales(const UnpackedBlock<kShape>& block) const {
    constexpr Scaling kScaling = scaling_of(kShape);
    const Half scale = block.scales[0];
    const auto four = [](const auto& fields, size_t run) { return load_unaligned<uint32_t>(&fields[4 * run]); };
    std::byte* after_runs = scales + (size_t{kTileRows} * kQuadBytes);
    if constexpr (kScaling == Scaling::kGroupScalesAndOffsets) {
      static_assert(kShape.groups() == 8 && kShape.group_scale_bits == 6 && kShape.group_scale_zero == 0);
      const auto words = three_words(
          [&](size_t slice, size_t i) { return (i == 0 ? block.group_scales : block.group_offsets)[slice]; });
      put(scales, row, Quad{word_of(scale, block.offsets[0]), words[0], words[1], words[2]});
    } else if constexpr (kScaling == Scaling::kSignedGroupScales) {
      static_assert(kShape.groups() == 16 && kShape.group_scale_zero == 128);
      for (size_t run = 0; run < 4; ++run)
        put(scales, (run * kTileRows) + row, four(block.group_scales, run) ^ 0x80808080);
      put(after_runs, row, scale);
    } else if constexpr (kScaling == Scaling::kGroupNibbles) {
      static_assert(kShape.groups() == 16 && kShape.group_scale_bits == 4 && kShape.group_scale_zero == 0);
      for (size_t run = 0; run < 4; ++run) {
        put(scales, (run * kTileRows) + row, four(block.group_scales, run) | (four(block.group_offsets, run) << 4));
      }
      put(after_runs, row, word_of(scale, block.offsets[0]));
    } else if constexpr (kScaling == Scaling::kShortGroupScales) {
      static_assert(kShape.groups() == 16 && kShape.group_scale_bits == 6 && kShape.group_scale_zero == 32);
      const auto words = three_words([&](size_t slice, size_t i) { return block.group_scales[(2 * slice) + i]; });
      for (size_t i = 0; i < 3; ++i) put(scales, (i * kTileRows) + row, words[i]);
      put(scales + (kTileRows * sizeof words), row, scale);
    } else {
      static_assert(kShape.groups() == 8 && kShape.group_scale_bits == 6 && kShape.group_scale_zero == 32);
      std::array<uint32_t, 2> words = {scale.bits, 0};
      for (size_t slice = 0; slice < 8; ++slice) {
        const uint32_t multiple = block.group_scales[slice];
        words[0] |= multiple >> 4 << (16 + (2 * slice));
        words[1] |= (multiple & 15) << (4 * slice);
      }
      put(scales, row, words);
    }
  }
};

template <BlockFormat Description>
void pack_row(std::span<const std::byte> from, size_t row, std::byte* tile) {
  constexpr BlockShape kShape = Description::kShape;
  constexpr size_t kBlockSlices = kShape.weights / kSliceColumns;
  using Place = Record<kShape>;
  UnpackedBlock<kShape> block;
  for (size_t at = 0, slice = 0; at < from.size(); at += kShape.bytes, slice += kBlockSlices) {
    Description::unpack(reinterpret_cast<const uint8_t*>(&from[at]), block);
    const Place record{tile + (slice / Place::kSlices * Place::kBytes), row};
    for (size_t i = 0; i < kBlockSlices; ++i)
      record.put_codes((slice % Place::kSlices) + i, &block.codes[i * kSliceColumns]);
    record.put_scales(slice % Place::kSlices, block);
  }
}

template <typename Float>
void pack_row(std::span<const std::byte> from, size_t row, std::byte* tile) {
  const size_t quads = from.size() / kQuadBytes;
  for (size_t i = 0; i < quads; ++i) put(tile, (i * kTileRows) + row, load_unaligned<Quad>(&from[i * kQuadBytes]));
  if (const size_t rest = from.size() % kQuadBytes; rest != 0) {
    std::memcpy(tile + (((quads * kTileRows) + row) * kQuadBytes), &from[quads * kQuadBytes], rest);
  }
}

}  // namespace

MatrixLayout::MatrixLayout(Format weight_format, uint32_t column_count)
    : format(weight_format),
      columns(column_count),
      runs((columns + kRunColumns - 1) / kRunColumns),
      tile_quads(static_cast<uint32_t>(info(format).bytes_for(uint64_t{runs} * kRunColumns))) {
  with_format(format, [this]<typename Description>(std::type_identity<Description>) {
    if constexpr (BlockFormat<Description>) {
      constexpr BlockShape kShape = Description::kShape;
      static_assert(!kShape.has_levels() || (kShape.levels == kIq4Levels && kShape.zero == kByLevels));
      code_bits = kShape.code_bits;
      zero = code_bits == 8 ? 0 : kShape.zero;
      scaling = scaling_of(kShape);
    } else {
      code_bits = 8 * sizeof(Description);
      scaling = std::is_same_v<Description, BFloat16> ? Scaling::kBrain : Scaling::kIeee;
    }
  });
}

void pack_tile(const MatrixLayout& layout, std::span<const std::byte> rows, std::span<std::byte> tile) {
  const size_t row_bytes = info(layout.format).bytes_for(layout.columns);
  if (rows.size() != tile.size()) std::ranges::fill(tile, std::byte{0});
  with_format(layout.format, [&]<typename Description>(std::type_identity<Description>) {
    for (size_t row = 0; row < rows.size() / row_bytes; ++row) {
      pack_row<Description>(rows.subspan(row * row_bytes, row_bytes), row, tile.data());
    }
  });
}

}  // namespace surefoot::gpu
