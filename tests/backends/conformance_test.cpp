// Every op on every back end against the reference, at sizes that fall on, before and after each tile's edge.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/rig.h"
#include "backends/tolerances.h"
#include "quant/half.h"

namespace surefoot::test {
namespace {

// For what no GPU promises: it has no KV cache in Q8_0, and its rounding goes by the height of a step.
class CpuConformance : public Conformance {};

// One block; a length that ends inside the second chunk; and for floats one that fills no vector.
std::vector<uint64_t> row_lengths(const FormatInfo& format) {
  if (format.is_float()) return {1, 301};
  return {format.block_weights, format.block_weights == 32 ? 544U : 768U};
}

constexpr std::array<uint32_t, 4> kHeights = {11, 1, 2, 1};
constexpr size_t kAllRows = 15;

void add_steps(Case& test, const std::vector<Rows>& inputs) {
  size_t first = 0;
  for (const uint32_t height : kHeights) {
    std::vector<std::vector<float>> parts;
    parts.reserve(inputs.size());
    for (const Rows& input : inputs)
      parts.emplace_back(input.at(first).data(), input.at(first).data() + (height * input.columns));
    test.add_step(plain_batch(height), parts);
    first += height;
  }
}

// The height of the step that has one of those rows.
uint32_t height_at(size_t row) { return row < kHeights[0] ? kHeights[0] : kHeights[2]; }

Rows random_rows(Case& test, size_t columns, float deviation = 1) {
  return {columns, test.random_values(kAllRows * columns, deviation)};
}

TEST_P(Conformance, LinearIsExactOnActivationsThatFitInBytes) {
  for (const FormatInfo& format : tested_formats()) {
    for (const uint64_t columns : row_lengths(format)) {
      SCOPED_TRACE(formatted("{} with {} columns", format.name, columns));
      const size_t outputs = columns < 300 ? 131 : 65;
      Case test;
      const Case::Weight matrix = test.random_weight(format.format, {outputs, columns});
      const Rows x{columns, on_byte_grid(test.random_values(kAllRows * columns), columns)};
      add_steps(test, {x});
      // A back end may use 16 bits, whose grid is finer but not the same. Its errors then need not be independent.
      test.expect_agreement(
          GetParam(), test.graph.linear("linear", test.graph.input("x", columns), matrix.id), [&](size_t i, float) {
            return product_tolerance(GetParam(), format.format, height_at(i / outputs), x.at(i / outputs),
                                     std::span(matrix.values).subspan(i % outputs * columns, columns), 8192);
          });
    }
  }
}

// Drafting counts on it. The heights reach each kernel, and each of their remainders.
TEST_P(CpuConformance, ARowsProductDoesNotDependOnTheOtherRowsOfItsStep) {
  constexpr size_t kOutputs = 35;
  constexpr uint32_t kTallest = 23;
  for (const FormatInfo& format : tested_formats()) {
    SCOPED_TRACE(format.name);
    const size_t columns = row_lengths(format).back();
    Case test;
    const WeightId matrix = test.random_weight(format.format, {kOutputs, columns}).id;
    const Rows x{columns, test.random_values(kTallest * columns)};
    const auto add_step = [&](size_t first, uint32_t height) {
      const float* from = x.at(first).data();
      test.add_step(plain_batch(height), {std::vector(from, from + (height * columns))});
    };
    const std::array<uint32_t, 7> heights = {2, 5, 6, 7, 8, 9, kTallest};
    for (size_t row = 0; row < kTallest; ++row) add_step(row, 1);
    for (const uint32_t height : heights) add_step(0, height);

    const std::vector<float> all =
        test.run(GetParam(), test.graph.linear("linear", test.graph.input("x", columns), matrix));
    size_t at = kTallest * kOutputs;
    for (const uint32_t height : heights) {
      EXPECT_TRUE(
          std::ranges::equal(std::span(all).subspan(at, height * kOutputs), std::span(all).first(height * kOutputs)))
          << height << " rows";
      at += height * kOutputs;
    }
  }
}

// Rows are multiplied 264 at a time, and those that are left over may lie otherwise: they are few, or an odd number.
TEST_P(CpuConformance, ARowsProductIsTheSameAfterAWholeBatchOfOthers) {
  constexpr size_t kOutputs = 3;
  constexpr size_t kColumns = 64;
  constexpr uint32_t kBatch = 264;
  for (const uint32_t rest : {1, 6, 7}) {
    Case test;
    const WeightId matrix = test.random_weight(Format::kQ4_1, {kOutputs, kColumns}).id;
    const std::vector<float> x = test.random_values((kBatch + rest) * kColumns);
    test.add_step(plain_batch(kBatch + rest), {x});
    test.add_step(plain_batch(rest + 1), {std::vector(x.end() - ((rest + 1) * kColumns), x.end())});
    const std::vector<float> all =
        test.run(GetParam(), test.graph.gated_linear("gated", test.graph.input("x", kColumns), matrix, matrix));
    const size_t count = (rest + 1) * kOutputs;
    EXPECT_TRUE(std::ranges::equal(std::span(all).last(2 * count).first(count), std::span(all).last(count))) << rest;
  }
}

TEST_P(Conformance, LinearAddsBiasAndResidual) {
  for (const FormatInfo& format : tested_formats()) {
    for (const size_t outputs : {1, 37}) {
      SCOPED_TRACE(formatted("{} with {} outputs", format.name, outputs));
      const size_t columns = 256;
      Case test;
      const Case::Weight matrix = test.random_weight(format.format, {outputs, columns});
      const Rows x = random_rows(test, columns, 0.05F);
      add_steps(test, {x, random_rows(test, outputs)});
      const ValueId input = test.graph.input("x", columns);
      const ValueId residual = test.graph.input("y", outputs);
      const ValueId result =
          test.graph.linear("linear", input, matrix.id, test.random_weight(Format::kF16, {outputs}).id, residual);
      test.expect_agreement(GetParam(), result, [&](size_t i, float) {
        const auto weights = std::span(matrix.values).subspan(i % outputs * columns, columns);
        return product_tolerance(GetParam(), format.format, height_at(i / outputs), x.at(i / outputs), weights,
                                 format.is_float() ? 1e9 : 127) +
               (16 * kEpsilon);
      });
    }
  }
}

TEST_P(Conformance, GatedLinearTakesMatricesOfDifferentFormats) {
  const std::vector<FormatInfo> formats = tested_formats();
  for (size_t f = 0; f < formats.size(); ++f) {
    SCOPED_TRACE(formats[f].name);
    const size_t outputs = 70;
    const size_t columns = 256;
    Case test;
    const Case::Weight gate = test.random_weight(formats[f].format, {outputs, columns});
    const Case::Weight up = test.random_weight(formats[(f + 1) % formats.size()].format, {outputs, columns});
    Rows x{columns, on_byte_grid(test.random_values(kAllRows * columns), columns)};
    for (float& value : x.values) value /= 16;
    add_steps(test, {x});
    const ValueId result = test.graph.gated_linear("gated", test.graph.input("x", columns), gate.id, up.id);
    test.expect_agreement(GetParam(), result, [&](size_t i, float expected) {
      const std::span<const float> row = x.at(i / outputs);
      const auto gates = std::span(gate.values).subspan(i % outputs * columns, columns);
      const auto ups = std::span(up.values).subspan(i % outputs * columns, columns);
      const auto size = [&](std::span<const float> w) {
        return std::abs(std::inner_product(w.begin(), w.end(), row.begin(), 0.0));
      };
      const auto error = [&](const FormatInfo& format, std::span<const float> w) {
        return product_tolerance(GetParam(), format.format, height_at(i / outputs), row, w, 8192);
      };
      // silu is no larger than its argument, and its slope is under 1.1.
      return (1.1 * error(formats[f], gates) * size(ups)) +
             (error(formats[(f + 1) % formats.size()], ups) * size(gates)) + (8 * kEpsilon * std::abs(expected));
    });
  }
}

TEST_P(Conformance, EmbedGivesEachRowAsTheFileHasIt) {
  for (const FormatInfo& format : tested_formats()) {
    SCOPED_TRACE(format.name);
    Case test;
    const WeightId table = test.random_weight(format.format, {67, row_lengths(format).back()}).id;
    Batch batch = plain_batch(67);
    std::iota(batch.tokens.rbegin(), batch.tokens.rend(), 0);
    test.add_step(batch, {});
    // Weights are under 8, and an offset may be twice that.
    test.expect_agreement(GetParam(), test.graph.embed("embed", table), [](size_t, float) { return 32 * kEpsilon; });
  }
}

TEST_P(Conformance, FloatWeightsAreConvertedAsTheyLoad) {
  for (const Format converted : {Format::kQ8_0, Format::kQ4_0}) {
    Case test;
    const std::vector<float> weights = test.random_values(size_t{70} * 96);
    const std::string_view bytes(reinterpret_cast<const char*>(weights.data()), weights.size() * sizeof(float));
    const ValueId result = test.graph.embed("embed", test.weight_from(Format::kF32, {70, 96}, bytes, converted));
    Batch batch = plain_batch(70);
    std::iota(batch.tokens.begin(), batch.tokens.end(), 0);
    test.add_step(batch, {});
    test.expect_agreement(GetParam(), result, [](size_t, float) { return 0; });
    EXPECT_NE(test.run(GetParam(), result), weights);
  }
}

TEST_P(Conformance, EveryHalfIsReadRightly) {
  std::vector<uint16_t> halves(0x10000);
  std::iota(halves.begin(), halves.end(), 0);
  Case test;
  const std::string_view bytes(reinterpret_cast<const char*>(halves.data()), halves.size() * 2);
  const WeightId column = test.weight_from(Format::kF16, {halves.size(), 1}, bytes, Format::kF16);
  test.add_step(plain_batch(1), {{1.0F}});
  const std::vector<float> actual = test.run(GetParam(), test.graph.linear("linear", test.graph.input("x", 1), column));
  for (const uint16_t bits : halves) {
    const float expected = to_float(Half{bits});
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual[bits]) : actual[bits] == expected) << std::hex << bits;
  }
}

TEST_P(Conformance, RmsNorm) {
  for (const size_t columns : {1, 7, 64, 1001}) {
    for (const float deviation : {1e-3F, 300.0F}) {
      Case test;
      add_steps(test, {random_rows(test, columns, deviation)});
      const WeightId gains = test.random_weight(Format::kBF16, {columns}).id;
      const ValueId result = test.graph.rms_norm("norm", test.graph.input("x", columns), gains, 1e-5F);
      test.expect_agreement(GetParam(), result, [&](size_t, float expected) {
        return (4 + std::sqrt(static_cast<double>(columns))) * kEpsilon * std::abs(expected);
      });
    }
  }
}

TEST_P(Conformance, RmsNormOfEachHeadWithAGainOffsetAndAResidual) {
  for (const auto& [columns, head_size] : {std::pair{66U, 22U}, {320U, 40U}, {512U, 256U}, {301U, 0U}}) {
    SCOPED_TRACE(head_size);
    const size_t size = head_size != 0 ? head_size : columns;
    Case test;
    Rows x = random_rows(test, columns);
    for (size_t i = 0; i < x.values.size(); ++i) x.values[i] *= static_cast<float>(1 + (i / size % 5));
    const Rows y = random_rows(test, columns);
    add_steps(test, {x, y});
    const ValueId input = test.graph.input("x", columns);
    const ValueId residual = test.graph.input("y", columns);
    const WeightId gains = test.random_weight(Format::kBF16, {size}).id;
    const ValueId result = test.graph.rms_norm("norm", input, gains, 1e-5F, {head_size, 1, residual});
    test.expect_agreement(GetParam(), result, [&](size_t i, float expected) {
      return ((4 + std::sqrt(static_cast<double>(size))) * std::abs(expected - y.values[i]) + std::abs(expected)) *
             kEpsilon;
    });
  }
}

// A GPU folds the first of these into the multiply, and must not fold the others.
TEST_P(Conformance, ALinearSeesAllThatItsNormDoes) {
  constexpr uint32_t kColumns = 256;
  for (const auto& [head_size, has_residual] : {std::pair{0U, false}, {64U, false}, {0U, true}}) {
    Case test;
    add_steps(test, {random_rows(test, kColumns), random_rows(test, kColumns)});
    const ValueId x = test.graph.input("x", kColumns);
    const ValueId y = test.graph.input("y", kColumns);
    const WeightId gains = test.random_weight(Format::kF32, {head_size != 0 ? head_size : kColumns}).id;
    const ValueId norm = test.graph.rms_norm("norm", x, gains, 1e-5F, {head_size, 1, has_residual ? y : ValueId()});
    // Terms are some 2 in size, and each is good to the norm's 20 roundings.
    test.expect_agreement(GetParam(),
                          test.graph.linear("linear", norm, test.random_weight(Format::kF32, {9, kColumns}).id),
                          [](size_t, float) { return kColumns * 2 * 20 * kEpsilon; });
  }
}

TEST_P(Conformance, Gain) {
  for (const size_t columns : {1, 7, 64, 1001}) {
    Case test;
    add_steps(test, {random_rows(test, columns, 1e20F)});  // Their squares overflow, and must not matter.
    const WeightId gains = test.random_weight(Format::kF16, {columns}).id;
    test.expect_agreement(GetParam(), test.graph.gain("gain", test.graph.input("x", columns), gains),
                          [](size_t, float expected) { return kEpsilon * std::abs(expected); });
  }
}

// The cubic has five roundings, and each is a share of the sigmoid's argument, which is about the result's logarithm.
double tanh_gelu_tolerance(float gate, float expected) {
  const double exponent = std::max(-1.6 * gate * (1 + (0.045 * gate * gate)), 0.0);
  return ((8 + (2.5 * exponent)) * kEpsilon * std::abs(expected)) + 1e-34;
}

TEST_P(Conformance, GateByTheTanhFormOfGelu) {
  constexpr size_t kColumns = 333;
  Case test;
  Rows gates = random_rows(test, kColumns, 4);
  std::ranges::copy(std::array{1e20F, -1e20F, 50.0F, -50.0F, 0.0F}, gates.values.begin());
  add_steps(test, {gates, random_rows(test, kColumns)});
  const ValueId x = test.graph.input("x", kColumns);
  const ValueId result = test.graph.gate("gate", x, test.graph.input("y", kColumns), SFP_GATING_TANH_GELU);
  test.expect_agreement(GetParam(), result,
                        [&](size_t i, float expected) { return tanh_gelu_tolerance(gates.values[i], expected); });
}

TEST_P(Conformance, GatedLinearByTheTanhFormOfGelu) {
  constexpr size_t kOutputs = 70;
  constexpr size_t kColumns = 256;
  Case test;
  const Case::Weight gate = test.random_weight(Format::kF32, {kOutputs, kColumns});
  const Case::Weight up = test.random_weight(Format::kF32, {kOutputs, kColumns});
  const Rows x = random_rows(test, kColumns, 0.1F);
  add_steps(test, {x});
  const ValueId input = test.graph.input("x", kColumns);
  test.expect_agreement(GetParam(), test.graph.gated_linear("gated", input, gate.id, up.id, SFP_GATING_TANH_GELU),
                        [&](size_t i, float expected) {
                          const std::span<const float> row = x.at(i / kOutputs);
                          const auto sum_and_error = [&](const Case::Weight& matrix) {
                            const auto weights = std::span(matrix.values).subspan(i % kOutputs * kColumns, kColumns);
                            return std::pair(std::inner_product(row.begin(), row.end(), weights.begin(), 0.0),
                                             product_tolerance(GetParam(), Format::kF32, 1, row, weights, 1e9));
                          };
                          const auto [gates, gate_error] = sum_and_error(gate);
                          const auto [ups, up_error] = sum_and_error(up);
                          // GELU is no larger than its argument, and its slope is under 1.2.
                          return (1.2 * gate_error * std::abs(ups)) + (up_error * std::abs(gates)) +
                                 tanh_gelu_tolerance(static_cast<float>(gates), expected);
                        });
}

TEST_P(Conformance, LinearCapsItsResultsAfterTheirBias) {
  constexpr size_t kOutputs = 131;
  constexpr size_t kColumns = 256;
  for (const float cap : {0.1F, 30.0F}) {
    Case test;
    const Case::Weight matrix = test.random_weight(Format::kF32, {kOutputs, kColumns});
    const Rows x = random_rows(test, kColumns);
    add_steps(test, {x});
    const WeightId bias = test.random_weight(Format::kF32, {kOutputs}).id;
    const ValueId result = test.graph.capped_linear("capped", test.graph.input("x", kColumns), matrix.id, bias, cap);
    test.expect_agreement(GetParam(), result, [&](size_t i, float) {
      const auto weights = std::span(matrix.values).subspan(i % kOutputs * kColumns, kColumns);
      return product_tolerance(GetParam(), Format::kF32, 1, x.at(i / kOutputs), weights, 1e9) + (8 * kEpsilon * cap);
    });
  }
}

TEST_P(Conformance, EmbedScalesItsRows) {
  Case test;
  const WeightId table = test.random_weight(Format::kF16, {9, 301}).id;
  Batch batch = plain_batch(9);
  std::iota(batch.tokens.rbegin(), batch.tokens.rend(), 0);
  test.add_step(batch, {});
  test.expect_agreement(GetParam(), test.graph.embed("embed", table, 33.9F),
                        [](size_t, float expected) { return kEpsilon * std::abs(expected); });
}

TEST_P(Conformance, GateHoldsFarIntoBothTails) {
  for (const size_t columns : {5, 333}) {
    Case test;
    add_steps(test, {random_rows(test, columns, 40), random_rows(test, columns)});
    const ValueId gates = test.graph.input("x", columns);
    test.expect_agreement(GetParam(), test.graph.gate("gate", gates, test.graph.input("y", columns)),
                          [](size_t, float expected) { return (8 * kEpsilon * std::abs(expected)) + 1e-34; });
  }
}

TEST_P(Conformance, RopeInBothPairingsWholeAndPartial) {
  for (const bool interleaved : {false, true}) {
    for (const auto& [head_size, pairs] : {std::pair{2U, 1U}, {64U, 32U}, {22U, 5U}}) {
      Case test;
      std::vector<float> frequencies(pairs);
      for (size_t i = 0; i < pairs; ++i)
        frequencies[i] = std::pow(10000.0F, -static_cast<float>(i) / static_cast<float>(pairs));
      Batch batch = plain_batch(9);
      batch.spans = {{0, 4, 0, 0}, {4, 5, 131067, 0}};
      test.add_step(batch, {test.random_values(size_t{9} * 3 * head_size)});
      const ValueId result = test.graph.rope("rope", test.graph.input("x", 3 * head_size),
                                             test.graph.add_rotation(head_size, frequencies, interleaved));
      test.expect_agreement(GetParam(), result, [](size_t, float) { return 16 * kEpsilon; });  // Inputs are under 5.
    }
  }
}

// The second rope shares the first's frequencies, but not its magnitude.
TEST_P(Conformance, RopeHasAMagnitudeAndTurnsLongSpansByTheirOwnFrequencies) {
  constexpr uint32_t kHeadSize = 22;
  Case test;
  for (const uint32_t long_spans : {0, 1, 2, 0}) {
    Batch batch = plain_batch(9);
    batch.spans = {{0, 4, 5000, 0}, {4, 5, 3, 0}};
    batch.long_spans = long_spans;
    test.add_step(batch, {test.random_values(size_t{9} * 3 * kHeadSize)});
  }
  const std::vector<float> frequencies = test.random_values(8);
  Rotation rotation = test.graph.add_rotation(kHeadSize, frequencies, false, 1.19F, test.random_values(8));
  const ValueId turned = test.graph.rope("rope", test.graph.input("x", 3 * kHeadSize), rotation);
  rotation.magnitude = 0.5F;
  test.expect_agreement(GetParam(), test.graph.rope("again", turned, rotation),
                        [](size_t, float) { return 2 * 16 * kEpsilon; });
}

TEST_P(Conformance, SelectFeedsLaterOpsAnyRowsOrNone) {
  Case test;
  for (const std::vector<uint32_t>& outputs : {std::vector<uint32_t>{12, 0, 5, 5}, {}, {3}}) {
    test.add_step(plain_batch(13, outputs), {on_byte_grid(test.random_values(size_t{13} * 32), 32)});
  }
  const ValueId selected = test.graph.select("select", test.graph.input("x", 32));
  test.expect_agreement(GetParam(), selected, [](size_t, float) { return 0; });
  const ValueId result = test.graph.linear("linear", selected, test.random_weight(Format::kQ8_0, {9, 32}).id);
  test.expect_agreement(GetParam(), result, [](size_t, float) { return 32 * 8 * 4 / 65534.0; });
}

struct AttentionShape {
  uint32_t heads;
  uint32_t kv_heads;
  uint32_t head_size;
  uint32_t window;
  Format format = Format::kF16;
  float cap = 0;
};

// Uses the second of two layers, which differ in shape.
ValueId add_attention(Case& test, const AttentionShape& shape) {
  test.graph.add_cache_layer(1, 8, Format::kF16);
  const uint32_t layer = test.graph.add_cache_layer(shape.kv_heads, shape.head_size, shape.format);
  const ValueId queries = test.graph.input("q", shape.heads * shape.head_size);
  const ValueId keys = test.graph.input("k", shape.kv_heads * shape.head_size);
  test.graph.kv_write("write", keys, test.graph.input("v", shape.kv_heads * shape.head_size), layer);
  return test.graph.attention("attention", queries, layer, 2 / std::sqrt(static_cast<float>(shape.head_size)),
                              shape.window, shape.cap);
}

// A sequence's pages, and the rows that a step adds to it.
struct Addition {
  std::vector<uint32_t> pages;
  uint32_t first_position;
  uint32_t rows;
};

void add_attention_step(Case& test, const AttentionShape& shape, const std::vector<Addition>& additions) {
  Batch batch;
  for (const Addition& addition : additions) {
    batch.spans.push_back({static_cast<uint32_t>(batch.tokens.size()), addition.rows, addition.first_position,
                           static_cast<uint32_t>(batch.pages.size())});
    batch.tokens.resize(batch.tokens.size() + addition.rows);
    batch.pages.insert(batch.pages.end(), addition.pages.begin(), addition.pages.end());
  }
  const size_t floats = batch.tokens.size() * shape.head_size;
  test.add_step(batch, {test.random_values(floats * shape.heads), test.random_values(floats * shape.kv_heads),
                        test.random_values(floats * shape.kv_heads)});
}

// Scores reach about 10 and are good to a few roundings, which become relative errors in weights on values under 5.
auto attention_tolerance(const std::string& subject) {
  return [rounding = attention_rounding(subject)](size_t, float) { return (4 * 10 * 5 * kEpsilon) + rounding; };
}

void expect_attention_over_scattered_pages(const std::string& subject, std::initializer_list<AttentionShape> shapes) {
  for (const AttentionShape& shape : shapes) {
    SCOPED_TRACE(formatted("{}/{} heads of {}, window {}", shape.heads, shape.kv_heads, shape.head_size, shape.window));
    Case test;
    const ValueId result = add_attention(test, shape);
    add_attention_step(test, shape, {{{4, 1}, 0, 63}});
    add_attention_step(test, shape, {{{4, 1}, 63, 1}, {{2}, 0, 1}});
    add_attention_step(test, shape, {{{2}, 1, 5}, {{4, 1, 3}, 64, 67}});
    // A fork from position 100 on, while the original is cut back to 120 and written over.
    test.add_page_copy(1, 0);
    add_attention_step(test, shape, {{{4, 0}, 100, 2}, {{4, 1}, 120, 1}});
    test.expect_agreement(subject, result, attention_tolerance(subject));
  }
}

TEST_P(Conformance, AttentionOverScatteredPagesAndSeveralSequences) {
  expect_attention_over_scattered_pages(
      GetParam(), {{1, 1, 2, 0}, {9, 3, 64, 0}, {2, 2, 80, 0}, {53, 1, 6, 0}, {4, 2, 22, 1}, {8, 2, 32, 70}});
}

// A cap is good to a few last places of its own size, which these scores reach anyway.
TEST_P(Conformance, AttentionCapsItsScores) {
  expect_attention_over_scattered_pages(GetParam(),
                                        {{9, 3, 64, 0, Format::kF16, 1.5F}, {2, 1, 256, 70, Format::kF16, 5}});
}

TEST_P(CpuConformance, AttentionOverAnEightBitCache) {
  expect_attention_over_scattered_pages(
      GetParam(), {{9, 3, 64, 0, Format::kQ8_0}, {2, 2, 96, 1, Format::kQ8_0}, {8, 2, 32, 70, Format::kQ8_0, 2}});
}

TEST_P(Conformance, AttentionDeepInALongSequence) {
  for (const AttentionShape shape : {AttentionShape{4, 2, 8, 0}, {2, 1, 8, 3}, {2, 1, 8, 520}}) {
    SCOPED_TRACE(shape.window);
    Case test;
    const ValueId result = add_attention(test, shape);
    std::vector<uint32_t> pages(17);
    std::iota(pages.rbegin(), pages.rend(), 0);
    uint32_t position = 0;
    for (const uint32_t rows : {509, 7, 1, 507, 1, 3})
      add_attention_step(test, shape, {{pages, std::exchange(position, position + rows), rows}});
    test.expect_agreement(GetParam(), result, attention_tolerance(GetParam()));
    EXPECT_EQ(test.run(GetParam(), result, 1), test.run(GetParam(), result, 5))
        << "the thread count changed the result";
  }
}

// Rounding to integers or taking a maximum can lose a NaN, and a damaged model would then pass off garbage as a reply.
TEST_P(Conformance, NanIsNeverSwallowed) {
  const auto is_nan = [](float value) { return std::isnan(value); };
  for (const FormatInfo& format : tested_formats()) {
    Case test;
    Rows x = random_rows(test, 256);
    for (size_t row = 0; row < kAllRows; ++row) x.values[(row * 256) + (row * 17)] = NAN;
    add_steps(test, {x});
    const WeightId matrix = test.random_weight(format.format, {3, 256}).id;
    const ValueId result = test.graph.gated_linear("gated", test.graph.input("x", 256), matrix, matrix);
    EXPECT_TRUE(std::ranges::all_of(test.run(GetParam(), result), is_nan)) << format.name;
  }
  for (const float cap : {0.0F, 50.0F}) {
    Case test;
    const ValueId result = add_attention(test, {1, 1, 4, 0, Format::kF16, cap});
    std::vector<float> keys = test.random_values(size_t{70} * 4);
    keys[1] = NAN;
    test.add_step(plain_batch(70), {test.random_values(keys.size()), keys, test.random_values(keys.size())});
    EXPECT_TRUE(std::ranges::all_of(test.run(GetParam(), result), is_nan)) << cap;
  }
  Case test;
  add_steps(test, {Rows{256, std::vector<float>(kAllRows * 256, NAN)}});
  const WeightId matrix = test.random_weight(Format::kF32, {3, 256}).id;
  const ValueId capped = test.graph.capped_linear("capped", test.graph.input("x", 256), matrix, {}, 30);
  EXPECT_TRUE(std::ranges::all_of(test.run(GetParam(), capped), is_nan));
}

TEST_P(Conformance, AnOpThatIsLackingIsRefusedByName) {
  Graph graph;
  const ValueId x = graph.input("x", 32);
  graph.kv_write("blk.0.kv_write", x, x, graph.add_cache_layer(1, 32, Format::kQ4_0));
  EXPECT_EQ(open_subject(GetParam(), {1})->objection_to(graph),
            "it cannot run blk.0.kv_write: a KV cache in Q4_0 is not supported");
}

TEST_P(Conformance, AWeightPastTheEndOfItsFileIsAnError) {
  Case test;
  test.weight_from(Format::kF32, {200, 4}, std::string(1000, '\0'), Format::kF32);
  const std::unique_ptr<Device> opened = open_subject(GetParam(), {3});
  Device& device = *opened;
  EXPECT_NE(error_of(SF_ERROR_IO, [&] { device.load_weight(test.graph.weights()[0]); }).find("weight-0"),
            std::string::npos);
}

INSTANTIATE_TEST_SUITE_P(Devices, Conformance, testing::ValuesIn(devices_under_test()),
                         [](const auto& device) { return device.param.substr(device.param.find(':') + 1); });
INSTANTIATE_TEST_SUITE_P(Devices, CpuConformance, testing::ValuesIn(cpu_tiers()),
                         [](const auto& device) { return device.param.substr(device.param.find(':') + 1); });

}  // namespace
}  // namespace surefoot::test
