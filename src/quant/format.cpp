#include "quant/format.h"

#include <vector>

#include "base/error.h"
#include "quant/format_list.h"

namespace surefoot {
namespace {

template <BlockFormat Description>
void decode_as(const std::byte* blocks, std::span<float> weights) {
  constexpr BlockShape kShape = Description::kShape;
  const auto* stored = reinterpret_cast<const uint8_t*>(blocks);
  UnpackedBlock<kShape> block{};
  for (size_t first = 0; first < weights.size(); first += kShape.weights, stored += kShape.bytes) {
    Description::unpack(stored, block);
    for (int g = 0; g < kShape.groups(); ++g) {
      float scale = to_float(block.scales[g % kShape.halves()]);
      float offset = to_float(block.offsets[g % kShape.halves()]);
      if constexpr (kShape.group_scale_bits > 0) {
        scale *= static_cast<float>(block.group_scales[g] - kShape.group_scale_zero);
        offset *= static_cast<float>(block.group_offsets[g]);
      }
      for (int i = g * kShape.group_weights; i < (g + 1) * kShape.group_weights; ++i) {
        weights[first + i] = (scale * static_cast<float>(kShape.level(block.codes[i]) - kShape.zero)) - offset;
      }
    }
  }
}

template <typename Weight>
void decode_as(const std::byte* stored, std::span<float> weights) {
  for (size_t i = 0; i < weights.size(); ++i) {
    weights[i] = to_float(load_unaligned<Weight>(stored + (i * sizeof(Weight))));
  }
}

}  // namespace

std::span<const FormatInfo> all_formats() {
  static const std::vector<FormatInfo> formats = [] {
    std::vector<FormatInfo> list;
    for_each_format([&]<typename Description>(Format format, std::string_view name, std::type_identity<Description>) {
      if constexpr (BlockFormat<Description>) {
        list.push_back({format, name, Description::kShape.weights, Description::kShape.bytes});
      } else {
        list.push_back({format, name, 1, sizeof(Description)});
      }
    });
    return list;
  }();
  return formats;
}

const FormatInfo& info(Format format) {
  for (const FormatInfo& known : all_formats()) {
    if (known.format == format) return known;
  }
  fail(SF_ERROR_UNSUPPORTED, "weight format {} is not supported", static_cast<uint32_t>(format));
}

std::optional<Format> format_numbered(uint32_t number) {
  for (const FormatInfo& known : all_formats()) {
    if (known.is_in_gguf() && static_cast<uint32_t>(known.format) == number) return known.format;
  }
  return std::nullopt;
}

void decode(Format format, const std::byte* blocks, std::span<float> weights) {
  with_format(format,
              [&]<typename Description>(std::type_identity<Description>) { decode_as<Description>(blocks, weights); });
}

}  // namespace surefoot
