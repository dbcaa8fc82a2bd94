#include "gpu/matrix_layout.h"

#include <algorithm>
#include <cstring>

#include "quant/format_list.h"

namespace surefoot::gpu {
namespace {

constexpr Scaling scaling_of(BlockShape shape) {
  if (shape.group_scale_bits == 0) return shape.has_offset ? Scaling::kScaleAndOffset : Scaling::kScale;
  return shape.has_offset ? Scaling::kGroupScalesAndOffsets : Scaling::kSignedGroupScales;
}

template <typename Value>
void put(std::byte* base, size_t index, const Value& value) {
  std::memcpy(base + (index * sizeof value), &value, sizeof value);
}

using Quad = std::array<uint32_t, 4>;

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
    if constexpr (kHighWords > 0) {
      std::array<uint32_t, kHighWords> bits = {};
      constexpr uint32_t kMask = ((1U << kHighWords) - 1) * 0x01010101U;
      for (size_t q = 0; q < 8; ++q) bits[q * kHighWords / 8] |= ((words[q] >> 4) & kMask) << (q * kHighWords % 8);
      put(high, (((slice / 2 * kTileRows) + row) * 2) + (slice % 2), bits);
    }
  }

  void put_scales(size_t first_slice, const UnpackedBlock<kShape>& block) const {
    constexpr Scaling kScaling = scaling_of(kShape);
    if constexpr (kScaling == Scaling::kScale) {
      put(scales, (row * 2) + first_slice, block.scale);
    } else if constexpr (kScaling == Scaling::kScaleAndOffset) {
      put(scales, (row * 2) + first_slice, std::array{block.scale, block.offset});
    } else if constexpr (kScaling == Scaling::kGroupScalesAndOffsets) {
      static_assert(kShape.groups() == 8 && kShape.group_scale_bits == 6 && kShape.group_scale_zero == 0);
      Quad runs = {};
      for (size_t g = 0; g < 8; ++g) {
        runs[g / 2] |= (block.group_scales[g] | (uint32_t{block.group_offsets[g]} << 6)) << (g % 2 * 12);
      }
      put(scales, row,
          Quad{block.scale.bits | (uint32_t{block.offset.bits} << 16), runs[0] | (runs[3] << 24),
               runs[1] | (runs[3] >> 8 << 24), runs[2] | (runs[3] >> 16 << 24)});
    } else {
      static_assert(kShape.groups() == 16 && kShape.group_scale_zero == 128);
      for (size_t run = 0; run < 4; ++run) {
        put(scales, (run * kTileRows) + row, load_unaligned<uint32_t>(&block.group_scales[4 * run]) ^ 0x80808080);
      }
      put(scales + (size_t{kTileRows} * kQuadBytes), row, block.scale);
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
      code_bits = Description::kShape.code_bits;
      zero = code_bits == 8 ? 0 : Description::kShape.zero;
      scaling = scaling_of(Description::kShape);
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
