// Halves and the conversions. tests/oracles compares each format's decoding with the `gguf` package.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "quant/encode.h"
#include "quant/half.h"

namespace surefoot {
namespace {

TEST(Half, HasTheValuesOfIeee754) {
  for (uint16_t bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = bits >> 10;
    const float expected =
        std::ldexp(static_cast<float>((bits & 1023) + (exponent > 0 ? 1024 : 0)), std::max(exponent, 1) - 25);
    ASSERT_EQ(to_float(Half{bits}), expected);
    ASSERT_EQ(to_float(Half{static_cast<uint16_t>(bits | 0x8000)}), -expected);
  }
  EXPECT_EQ(to_float(Half{0xFC00}), -INFINITY);
  EXPECT_TRUE(std::isnan(to_float(to_half(NAN))));
}

TEST(Half, RoundsToTheNearestAndTiesToEven) {
  for (uint16_t low = 0; low < 0x7C00; ++low) {
    const uint16_t high = low + 1;
    const float tie = (to_float(Half{low}) + std::min(to_float(Half{high}), 65536.0F)) / 2;
    ASSERT_EQ(to_half(to_float(Half{low})).bits, low);
    ASSERT_EQ(to_half(std::nextafter(tie, 0.0F)).bits, low);
    ASSERT_EQ(to_half(tie).bits, low % 2 == 0 ? low : high);
    ASSERT_EQ(to_half(-std::nextafter(tie, INFINITY)).bits, high | 0x8000);
  }
}

std::vector<float> round_trip(Format format, const std::vector<float>& weights) {
  std::vector<std::byte> blocks(info(format).bytes_for(weights.size()));
  encode(format, weights, blocks.data());
  std::vector<float> decoded(weights.size());
  decode(format, blocks.data(), decoded);
  return decoded;
}

TEST(Encode, StaysWithinAStepOfEachWeight) {
  std::mt19937 random(3);
  std::normal_distribution<float> normal;
  for (int block = 0; block < 500; ++block) {
    std::vector<float> weights(32);
    float largest = 0;
    for (float& weight : weights) largest = std::max(largest, std::abs(weight = normal(random)));
    // Q8_0 rounds to half a step. Q4_0 has no code for the negative of its largest weight, and may be a whole step out.
    for (const auto& [format, error] : {std::pair{Format::kQ8_0, 0.5F / 127}, {Format::kQ4_0, 1.0F / 8}}) {
      const std::vector<float> decoded = round_trip(format, weights);
      for (size_t i = 0; i < 32; ++i) ASSERT_NEAR(decoded[i], weights[i], largest * (error + 0x1p-11));
    }
  }
}

TEST(Encode, KeepsZerosAndDoesNotHideNan) {
  for (const Format format : {Format::kQ8_0, Format::kQ4_0}) {
    std::vector<float> weights(32);
    EXPECT_EQ(round_trip(format, weights), weights);
    weights[7] = NAN;
    EXPECT_TRUE(std::isnan(round_trip(format, weights)[7]));
  }
}

}  // namespace
}  // namespace surefoot
