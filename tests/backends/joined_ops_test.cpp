// Ops as a model has them, side by side and at larger sizes, where a back end fuses, tiles and splits them.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/rig.h"
#include "backends/tolerances.h"

namespace surefoot::test {
namespace {

// Steps of these heights over one input. Returns each row's height.
std::vector<uint32_t> add_steps_over(Case& test, const Rows& x, std::initializer_list<uint32_t> heights) {
  std::vector<uint32_t> of_rows;
  for (const uint32_t height : heights) {
    const float* first = x.at(of_rows.size()).data();
    test.add_step(plain_batch(height), {{first, first + (height * x.columns)}});
    of_rows.resize(of_rows.size() + height, height);
  }
  return of_rows;
}

std::span<const float> row_of(const Case::Weight& matrix, size_t row, size_t columns) {
  return std::span(matrix.values).subspan(row * columns, columns);
}

void expect_linear(const std::string& subject, Format format, size_t outputs, size_t columns,
                   std::initializer_list<uint32_t> steps, uint64_t binding_limit = 0) {
  SCOPED_TRACE(info(format).name);
  Case test;
  test.binding_limit = binding_limit;
  const Case::Weight matrix = test.random_weight(format, {outputs, columns});
  const size_t rows = std::accumulate(steps.begin(), steps.end(), size_t{0});
  const Rows x{columns, on_byte_grid(test.random_values(rows * columns), columns)};
  const std::vector<uint32_t> heights = add_steps_over(test, x, steps);
  const WeightId bias = test.random_weight(Format::kF32, {outputs}).id;
  const ValueId result = test.graph.linear("linear", test.graph.input("x", columns), matrix.id, bias);
  test.expect_agreement(subject, result, [&](size_t i, float expected) {
    return product_tolerance(subject, format, heights[i / outputs], x.at(i / outputs),
                             row_of(matrix, i % outputs, columns), 8192) +
           (kEpsilon * std::abs(expected));
  });
}

TEST_P(Conformance, LinearOverSeveralTilesOfRows) {
  for (const Format format : {Format::kQ4_K, Format::kQ6_K, Format::kBF16}) {
    expect_linear(GetParam(), format, 67, 256, {131, 20, 4});
  }
}

TEST_P(Conformance, LinearOverRowsLongerThanSharedMemory) {
  expect_linear(GetParam(), Format::kQ4_0, 19, 4384, {1, 5, 2});
  expect_linear(GetParam(), Format::kF16, 19, 2116, {1, 5, 2});
}

TEST_P(Conformance, AMatrixMayBeLargerThanABinding) {
  constexpr uint64_t kLimit = 96 << 10;
  expect_linear(GetParam(), Format::kQ8_0, 800, 256, {6, 1}, kLimit);

  Case test;
  test.binding_limit = kLimit;
  const WeightId table = test.random_weight(Format::kQ8_0, {800, 256}).id;
  Batch batch = plain_batch(6);
  batch.tokens = {799, 0, 351, 352, 703, 704};
  test.add_step(batch, {});
  test.expect_agreement(GetParam(), test.graph.embed("embed", table), [](size_t, float) { return 0; });
}

// The rows after a norm whose result the graph does not keep.
Rows normed(const Rows& x, std::span<const float> gains, double epsilon) {
  Rows result = x;
  for (size_t i = 0; i < x.values.size(); ++i) {
    const std::span<const float> row = x.at(i / x.columns);
    const double mean = std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / static_cast<double>(x.columns);
    result.values[i] = static_cast<float>(x.values[i] / std::sqrt(mean + epsilon) * gains[i % x.columns]);
  }
  return result;
}

TEST_P(Conformance, ANormFeedsSeveralLinearsOfOneFormatOrTwo) {
  constexpr size_t kColumns = 256;
  constexpr std::array<size_t, 3> kOutputs = {40, 17, 24};
  for (const Format second : {Format::kQ4_K, Format::kQ6_K}) {
    const std::array formats = {Format::kQ4_K, second, Format::kQ4_K};
    Case test;
    // Past what a half holds, as the activations of trained models can be.
    const Rows x{kColumns, test.random_values(10 * kColumns, 1e5F)};
    const std::vector<uint32_t> heights = add_steps_over(test, x, {6, 1, 3});
    const Case::Weight gains = test.random_weight(Format::kF32, {kColumns});
    const ValueId norm = test.graph.rms_norm("norm", test.graph.input("x", kColumns), gains.id, 1e10F);
    const Rows expected = normed(x, gains.values, 1e10);

    std::array<Case::Weight, 3> matrices;
    std::array<ValueId, 3> results;
    for (size_t m = 0; m < 3; ++m) {
      matrices[m] = test.random_weight(formats[m], {kOutputs[m], kColumns});
      results[m] =
          test.graph.linear("linear", norm, matrices[m].id, test.random_weight(Format::kF32, {kOutputs[m]}).id);
    }
    for (size_t m = 0; m < 3; ++m) {
      SCOPED_TRACE(formatted("matrix {}, beside {}", m, info(second).name));
      test.expect_agreement(GetParam(), results[m], [&](size_t i, float value) {
        const size_t row = i / kOutputs[m];
        return product_tolerance(GetParam(), formats[m], heights[row], expected.at(row),
                                 row_of(matrices[m], i % kOutputs[m], kColumns), 127) +
               (16 * kEpsilon * std::abs(value));
      });
    }
  }
}

TEST_P(Conformance, AGainFeedsALinearWithAResidual) {
  constexpr size_t kOutputs = 19;
  for (const auto& [format, columns] : {std::pair{Format::kQ4_1, size_t{288}}, {Format::kF32, 75}}) {
    SCOPED_TRACE(info(format).name);
    Case test;
    const Case::Weight gains = test.random_weight(Format::kF16, {columns});
    const Case::Weight matrix = test.random_weight(format, {kOutputs, columns});
    Rows scaled{columns};
    std::vector<uint32_t> heights;
    for (const uint32_t height : {6, 1, 3}) {
      const std::vector<float> x = test.random_values(height * columns, 30);
      for (size_t i = 0; i < x.size(); ++i) scaled.values.push_back(x[i] * gains.values[i % columns]);
      test.add_step(plain_batch(height), {x, test.random_values(height * kOutputs)});
      heights.resize(heights.size() + height, height);
    }
    const ValueId gain = test.graph.gain("gain", test.graph.input("x", columns), gains.id);
    const ValueId result = test.graph.linear("linear", gain, matrix.id, {}, test.graph.input("y", kOutputs));
    test.expect_agreement(GetParam(), result, [&](size_t i, float value) {
      return product_tolerance(GetParam(), format, heights[i / kOutputs], scaled.at(i / kOutputs),
                               row_of(matrix, i % kOutputs, columns), info(format).is_float() ? 1e9 : 127) +
             (2 * kEpsilon * std::abs(value));
    });
  }
}

TEST_P(Conformance, ANormFeedsAGatedLinearOfOneFormat) {
  constexpr size_t kOutputs = 598;
  for (const auto& [format, columns] : {std::pair{Format::kQ5_0, size_t{288}}, {Format::kF32, 75}}) {
    SCOPED_TRACE(info(format).name);
    Case test;
    test.binding_limit = 96 << 10;
    const Rows x{columns, test.random_values(8 * columns)};
    const std::vector<uint32_t> heights = add_steps_over(test, x, {5, 1, 2});
    // Gains this small keep the gates near zero, where silu hides nothing.
    const std::vector<float> gains = test.random_values(columns, 0.03F);
    const WeightId stored_gains = test.weight_from(
        Format::kF32, {columns}, {reinterpret_cast<const char*>(gains.data()), columns * sizeof(float)}, Format::kF32);
    const ValueId norm = test.graph.rms_norm("norm", test.graph.input("x", columns), stored_gains, 1e-5F);
    const Rows expected = normed(x, gains, 1e-5);
    const Case::Weight gate = test.random_weight(format, {kOutputs, columns});
    const Case::Weight up = test.random_weight(format, {kOutputs, columns});
    test.expect_agreement(
        GetParam(), test.graph.gated_linear("gated", norm, gate.id, up.id), [&](size_t i, float value) {
          const std::span<const float> row = expected.at(i / kOutputs);
          const auto product_and_error = [&](const Case::Weight& matrix) {
            const std::span<const float> weights = row_of(matrix, i % kOutputs, row.size());
            return std::pair(std::abs(std::inner_product(row.begin(), row.end(), weights.begin(), 0.0)),
                             product_tolerance(GetParam(), format, heights[i / kOutputs], row, weights,
                                               info(format).is_float() ? 1e9 : 127));
          };
          const auto [gates, gate_error] = product_and_error(gate);
          const auto [ups, up_error] = product_and_error(up);
          return (1.1 * gate_error * (ups + up_error)) + (up_error * gates) + (32 * kEpsilon * std::abs(value));
        });
  }
}

TEST_P(Conformance, RopeFeedsAttentionOverACacheThatGrowsPastABinding) {
  constexpr uint32_t kHeads = 3;
  for (const auto& [size, sharing, interleaved] : {std::tuple{128U, 1U, false}, {256U, 2U, true}}) {
    SCOPED_TRACE(size);
    Case test;
    // At first one binding takes all the heads, and at the end only one.
    test.binding_limit = uint64_t{size} * 256 * 12;
    const uint32_t layer = test.graph.add_cache_layer(kHeads, size, Format::kF16);
    const Rotation rotation = test.graph.add_rotation(size, test.random_values(size * 3 / 8), interleaved);
    const ValueId queries = test.graph.rope("rope_q", test.graph.input("q", kHeads * sharing * size), rotation);
    const ValueId keys = test.graph.rope("rope_k", test.graph.input("k", kHeads * size), rotation);
    test.graph.kv_write("write", keys, test.graph.input("v", kHeads * size), layer);
    const float scale = 1 / std::sqrt(static_cast<float>(size));
    const ValueId result = test.graph.attention("attention", queries, layer, scale, 0);

    uint32_t position = 0;
    for (const uint32_t rows : {60, 1, 4, 1}) {
      Batch batch = plain_batch(rows);
      batch.spans[0].first_position = std::exchange(position, position + rows);
      batch.pages = position > 64 ? std::vector<uint32_t>{0, 6} : std::vector<uint32_t>{0};
      const size_t floats = size_t{rows} * kHeads * size;
      test.add_step(batch,
                    {test.random_values(floats * sharing), test.random_values(floats), test.random_values(floats)});
    }
    // A turned key that differs in its last bit may round to the next half. One such step, in a feature under 5 that
    // meets a query's under 5, moves a score by so much, and the result by at most a quarter of that times a value.
    test.expect_agreement(GetParam(), result, [&](size_t, float) { return 0x1p-8 * 5 * scale * 5 / 4; });
  }
}

}  // namespace
}  // namespace surefoot::test
