// Tolerances against the coarsest arithmetic that a GPU is allowed, which no device here has: it is simulated.

#include "verify/tolerance.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "quant/encode.h"
#include "support/support.h"
#include "verify/comparison.h"

namespace surefoot::test {
namespace {

using verification::compare;
using verification::Comparison;
using verification::Matrix;

// To 11 bits, towards zero, with no subnormals.
double coarsest_half(double value) {
  if (std::abs(value) < 0x1p-14) return 0;
  const int exponent = std::ilogb(value) - 10;
  return std::ldexp(std::trunc(std::ldexp(value, -exponent)), exponent);
}

double dot_in_halves(std::span<const float> x, std::span<const float> weights) {
  float largest = 0;
  for (const float value : x) largest = std::max(largest, std::abs(value));
  const double scale = std::ldexp(1.0, std::ilogb(largest) - 5);
  double total = 0;
  for (size_t first = 0; first < x.size(); first += 16) {
    double sum = 0;
    for (size_t i = first; i < first + 16; ++i) {
      sum = coarsest_half(sum + coarsest_half(coarsest_half(x[i] / scale) * coarsest_half(weights[i])));
    }
    total += sum;
  }
  return total * scale;
}

TEST(Tolerance, HoldsForTruncatedHalvesWithOutliersAndStillTellsZeros) {
  constexpr size_t kRows = 9;
  constexpr size_t kColumns = 1024;
  constexpr size_t kOutputs = 300;
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  Matrix weights = Matrix::zeros(kOutputs, kColumns);
  std::vector<uint16_t> stored;
  for (float& weight : weights.values) {
    stored.push_back(std::bit_cast<uint32_t>(0.02F * normal(random)) >> 16);
    weight = std::bit_cast<float>(uint32_t{stored.back()} << 16);
  }
  Matrix x = Matrix::zeros(kRows, kColumns);
  for (float& value : x.values) value = normal(random);
  x.row(0)[7] = 3000;
  x.row(1)[1000] = -80;
  std::ranges::copy(weights.row(5), x.row(2).begin());  // All the terms of one sum have the same sign.

  const ScratchFolder folder;
  const std::string_view bytes(reinterpret_cast<const char*>(stored.data()), stored.size() * 2);
  Graph graph;
  const WeightId matrix = graph.add_weight(
      {.format = Format::kBF16, .shape = {kOutputs, kColumns}, .file = folder.write("w", bytes)}, Format::kBF16);
  const ValueId linear = graph.linear("linear", graph.input("x", kColumns), matrix);

  Matrix exact = Matrix::zeros(kRows, kOutputs);
  Matrix rounded = exact;
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t output = 0; output < kOutputs; ++output) {
      double sum = 0;
      for (size_t i = 0; i < kColumns; ++i) sum += double{x.row(row)[i]} * weights.row(output)[i];
      exact.row(row)[output] = static_cast<float>(sum);
      rounded.row(row)[output] = static_cast<float>(dot_in_halves(x.row(row), weights.row(output)));
    }
  }

  const auto compared = [&](bool halves, size_t first_row, size_t rows) {
    const auto input = verification::Estimate::exact(x);
    auto result = verification::Estimate::exact(exact);
    add_noise(graph, graph.op(linear), {&input}, {.halves = halves}, {}, result);
    const Matrix tolerances = tolerances_from(result.variances[0], verification::Reach::kOneOp);
    return compare(rounded.part(first_row, rows), exact.part(first_row, rows), tolerances.part(first_row, rows));
  };
  const Comparison allowed = compared(true, 0, kRows - 1);
  EXPECT_EQ(allowed.beyond, 0U);
  EXPECT_GT(allowed.ratio, 0.2) << "the tolerance is wider than the arithmetic needs";
  EXPECT_GT(allowed.coverage, 0.9);
  EXPECT_GT(compared(false, 0, kRows - 1).beyond, kOutputs * 7) << "halves pass for a device that has none";
  EXPECT_GT(compared(true, kRows - 1, 1).beyond, kOutputs / 2) << "halves pass in a decode step";
}

// With one position, attention gives that position's value as the cache holds it.
TEST(Tolerance, ACacheOfBytesMayTakeAnotherCodeOnlyWhereItsInputsAreInexact) {
  Graph graph;
  const ValueId x = graph.input("x", 32);
  graph.kv_write("kv_write", x, x, graph.add_cache_layer(1, 32, Format::kQ8_0));
  const ValueId attention = graph.attention("attention", x, 0, 1, 0);
  const auto stored = [](Matrix row) {
    std::array<std::byte, 34> block{};
    encode(Format::kQ8_0, row.values, block.data());
    decode(Format::kQ8_0, block.data(), row.values);
    return row;
  };
  Matrix below = Matrix::zeros(1, 32);
  below.values[0] = 127;
  Matrix above = below;
  for (size_t i = 1; i < 32; ++i) {
    below.values[i] = static_cast<float>(3 * i) + 0.4999F;
    above.values[i] = static_cast<float>(3 * i) + 0.5001F;
  }

  const auto compared = [&](const Matrix& actual, float input_variance) {
    auto input = verification::Estimate::exact(below);
    std::ranges::fill(input.variances[0].values, input_variance);
    auto result = verification::Estimate::exact(stored(below));
    add_noise(graph, graph.op(attention), {.x = &input, .keys = &input, .values = &input}, {}, {}, result);
    return compare(actual.values, result.values.values,
                   tolerances_from(result.variances[0], verification::Reach::kOneOp).values);
  };
  EXPECT_EQ(compared(stored(above), 0).beyond, 31U);
  EXPECT_EQ(compared(below, 0).beyond, 31U) << "a cache that does not round passes";
  const Comparison inexact = compared(stored(above), 1e-8F);
  EXPECT_EQ(inexact.beyond, 0U);
  EXPECT_GT(inexact.ratio, 0.3) << "the tolerance is wider than the arithmetic needs";
}

TEST(Comparison, TheWorstElementIsTheFurthestPastItsOwnTolerance) {
  const std::vector<float> expected = {100, 1, 0, 0.5F};
  const std::vector<float> tolerances = {8, 0.25F, 0, 1};
  const Comparison found = compare(std::vector<float>{104, 4, 0, 0.5F}, expected, tolerances);
  EXPECT_EQ(found.max_error, 4);
  EXPECT_EQ(found.tolerance, 8);
  EXPECT_EQ(found.rms_error, 2.5);
  EXPECT_EQ(found.worst.index, 1U);
  EXPECT_EQ(found.ratio, 12);
  EXPECT_EQ(found.beyond, 1U);
  EXPECT_DOUBLE_EQ(found.coverage, 2.0 / 3);

  const Comparison broken = compare(std::vector<float>{100, 1, NAN, INFINITY}, expected, tolerances);
  EXPECT_EQ(broken.beyond, 2U);
  EXPECT_EQ(broken.not_finite, 2U);
  EXPECT_EQ(broken.worst.index, 2U);
  EXPECT_EQ(broken.max_error, 0);
}

}  // namespace
}  // namespace surefoot::test
