#include "quant/encode.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "quant/simple_blocks.h"

namespace surefoot {
namespace {

using Weights = std::span<const float, 32>;

// Magnitudes order as their bits do, and NaN comes above them all.
int32_t magnitude_bits(float value) { return std::bit_cast<int32_t>(value) & 0x7FFFFFFF; }

int32_t largest_magnitude_bits(Weights weights) {
  int32_t largest = 0;
  for (const float weight : weights) largest = std::max(largest, magnitude_bits(weight));
  return largest;
}

// Stores a block's scale. Returns false if that scale, being zero or not finite, leaves the codes no meaning.
bool store_scale(float scale, std::byte* block) {
  const Half half = to_half(scale);
  std::memcpy(block, &half, sizeof half);
  return magnitude_bits(scale) >= magnitude_bits(0x1p-126F) && magnitude_bits(scale) < 0x7F800000;
}

// The largest magnitude becomes 127, and halves round away from zero.
void encode_q8_0(Weights weights, std::byte* block) {
  const float scale = std::bit_cast<float>(largest_magnitude_bits(weights)) / 127;
  std::array<int8_t, 32> codes{};
  if (store_scale(scale, block)) {
    const float inverse = 1 / scale;
    for (size_t i = 0; i < codes.size(); ++i) {
      const float exact = weights[i] * inverse;
      codes[i] = static_cast<int8_t>(static_cast<int>(2 * exact) - static_cast<int>(exact));
    }
  }
  std::memcpy(block + 2, codes.data(), codes.size());
}

// The first weight of the largest magnitude becomes -8, whatever its sign.
void encode_q4_0(Weights weights, std::byte* block) {
  const float scale = *std::ranges::find(weights, largest_magnitude_bits(weights), magnitude_bits) / -8;
  std::array<uint8_t, 32> codes{};
  codes.fill(8);
  if (store_scale(scale, block)) {
    const float inverse = 1 / scale;
    for (size_t i = 0; i < codes.size(); ++i) codes[i] = std::min(15, static_cast<int>((weights[i] * inverse) + 8.5F));
  }
  for (size_t i = 0; i < 16; ++i) block[2 + i] = static_cast<std::byte>(codes[i] | (codes[16 + i] << 4));
}

}  // namespace

void encode(Format format, std::span<const float> weights, std::byte* blocks) {
  if (format != Format::kQ8_0 && format != Format::kQ4_0) {
    fail(SF_ERROR_UNSUPPORTED, "weights cannot be converted to {}", info(format).name);
  }
  const auto encode_block = format == Format::kQ8_0 ? encode_q8_0 : encode_q4_0;
  const size_t block_bytes = info(format).block_bytes;
  for (size_t first = 0; first < weights.size(); first += 32, blocks += block_bytes) {
    encode_block(weights.subspan(first).first<32>(), blocks);
  }
}

}  // namespace surefoot
