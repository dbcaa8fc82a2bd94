// The ops of an encoder and of a decoder that listens to one, against the reference.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/rig.h"
#include "backends/tolerances.h"

namespace surefoot::test {
namespace {

// A token for each of `sequences`, `rows` times over, beside frames whose pages are in reverse order.
Batch batch_with_frames(uint32_t frames, bool encoded, uint32_t rows = 1, uint32_t sequences = 1) {
  Batch batch{.tokens = std::vector<int32_t>(size_t{rows} * sequences)};
  for (uint32_t i = 0; i < sequences; ++i) batch.spans.push_back({i * rows, rows, 3 * i, 0});
  batch.pages.resize(2 + ((frames + SFP_PAGE_TOKENS - 1) / SFP_PAGE_TOKENS));
  std::iota(batch.pages.rbegin(), batch.pages.rend(), 0);
  batch.frames = {.count = frames, .page_table = 2, .encoded = encoded ? 1U : 0U};
  return batch;
}

TEST_P(Conformance, GeluFollowsAProductOfAnyHeight) {
  for (const Format format : {Format::kF32, Format::kF16, Format::kQ8_0, Format::kQ5_1}) {
    for (const uint32_t frames : {1, 131}) {
      SCOPED_TRACE(formatted("{} with {} frames", info(format).name, frames));
      const size_t columns = 96;
      const size_t outputs = 70;
      Case test;
      const Case::Weight matrix = test.random_weight(format, {outputs, columns});
      Rows x{columns, on_byte_grid(test.random_values((frames + 2) * columns), columns)};
      x.values.erase(x.values.begin(), x.values.begin() + (2 * columns));
      for (float& value : x.values) value /= 32;
      test.add_step(batch_with_frames(frames, true), {x.values});
      const ValueId result = test.graph.gelu_linear("gelu", test.graph.input("x", columns, SFP_ROW_PER_FRAME),
                                                    matrix.id, test.random_weight(Format::kF32, {outputs}).id);
      // The slope is under 1.13.
      test.expect_agreement(GetParam(), result, [&](size_t i, float expected) {
        const auto weights = std::span(matrix.values).subspan(i % outputs * columns, columns);
        return (1.13 * product_tolerance(GetParam(), format, frames, x.at(i / outputs), weights, 8192)) +
               (16 * kEpsilon * std::abs(expected));
      });
    }
  }
}

TEST_P(Conformance, GeluHoldsFarIntoBothTails) {
  std::vector<float> values(400);
  for (size_t i = 0; i < values.size(); ++i) values[i] = (static_cast<float>(i) - 150) / 16;
  Case test;
  test.add_step(plain_batch(values.size()), {values});
  const WeightId one = test.weight_from(Format::kF32, {1, 1}, std::string_view("\0\0\x80\x3F", 4), Format::kF32);
  test.expect_agreement(GetParam(), test.graph.gelu_linear("gelu", test.graph.input("x", 1), one, {}),
                        [&](size_t i, float expected) {
                          // In the lower tail, rounding the square moves its exponential.
                          const double lower = std::min(values[i], 0.0F);
                          return (16 + (lower * lower)) * kEpsilon * std::abs(expected);
                        });
}

TEST_P(Conformance, LayerNormWithGainsAndABias) {
  for (const size_t columns : {7, 384, 1001}) {
    Case test;
    std::vector<float> values = test.random_values(5 * columns);
    for (float& value : values) value += 3;
    test.add_step(batch_with_frames(5, true), {values});
    const ValueId result = test.graph.layer_norm("norm", test.graph.input("x", columns, SFP_ROW_PER_FRAME), 1e-5F,
                                                 test.random_weight(Format::kF16, {columns}).id,
                                                 test.random_weight(Format::kF32, {columns}).id);
    // Values are under 8 and gains under 5.
    test.expect_agreement(GetParam(), result, [&](size_t, float) {
      return (4 + std::sqrt(static_cast<double>(columns))) * kEpsilon * 8 * 5;
    });
  }
}

TEST_P(Conformance, PositionAddsARowOfTheTableToTokensAndToFrames) {
  for (const sfp_rows rows : {SFP_ROW_PER_TOKEN, SFP_ROW_PER_FRAME}) {
    for (const Format format : {Format::kF32, Format::kF16, Format::kQ8_0}) {
      Case test;
      const Batch batch = batch_with_frames(70, true, 4, 3);
      test.add_step(batch, {test.random_values(batch.rows(rows) * 96)});
      const ValueId result =
          test.graph.position("position", test.graph.input("x", 96, rows), test.random_weight(format, {70, 96}).id);
      test.expect_agreement(GetParam(), result, [](size_t, float) { return 32 * kEpsilon; });
    }
  }
}

TEST_P(Conformance, TapsSetEachFrameBesideItsNeighbours) {
  Case test;
  test.add_step(batch_with_frames(2, true), {{1, 2, 5, 6}, {3, 4, 7, 8}});
  const ValueId even = test.graph.input("even", 2, SFP_ROW_PER_FRAME);
  const ValueId result = test.graph.taps("taps", even, test.graph.input("odd", 2, SFP_ROW_PER_FRAME));
  EXPECT_EQ(test.run(GetParam(), result), (std::vector<float>{0, 1, 3, 0, 2, 4, 3, 5, 7, 4, 6, 8}));
  test.add_step(batch_with_frames(150, true), {test.random_values(300), test.random_values(300)});
  test.expect_agreement(GetParam(), result, [](size_t, float) { return 0; });
}

// The inputs are the keys, the values and the queries.
ValueId add_frame_attention(Case& test, uint32_t heads, uint32_t size, sfp_rows asking) {
  const uint32_t layer = test.graph.add_cache_layer(heads, size, Format::kF16);
  const ValueId keys = test.graph.input("k", heads * size, SFP_ROW_PER_FRAME);
  test.graph.kv_write("write", keys, test.graph.input("v", heads * size, SFP_ROW_PER_FRAME), layer);
  return test.graph.attention_over_frames("attention", test.graph.input("q", heads * size, asking), layer,
                                          2 / std::sqrt(static_cast<float>(size)));
}

// Scores reach about 10, and values 5. A CPU may round to 16-bit integers: six deviations of that, where a score's is
// 2^-15 of the lengths' product and a value's is 2^-14 of a page's length.
double frame_attention_tolerance(const std::string& subject, uint32_t size) {
  if (!subject.starts_with("cpu")) return (4 * 10 * 5 * kEpsilon) + attention_rounding(subject);
  return 6 * ((5 * 2 * std::sqrt(size) * 0x1p-15 / std::sqrt(6)) + (8 * 0x1p-14 / std::sqrt(12)));
}

TEST_P(Conformance, FramesAttendToAllFrames) {
  for (const auto& [heads, size] : {std::pair{3U, 64U}, {1U, 6U}, {2U, 20U}}) {
    SCOPED_TRACE(formatted("{} heads of {}", heads, size));
    Case test;
    const ValueId result = add_frame_attention(test, heads, size, SFP_ROW_PER_FRAME);
    for (const size_t frames : {389, 1, 65}) {
      const size_t floats = frames * heads * size;
      test.add_step(batch_with_frames(frames, true),
                    {test.random_values(floats), test.random_values(floats), test.random_values(floats)});
    }
    test.expect_agreement(GetParam(), result,
                          [&](size_t, float) { return frame_attention_tolerance(GetParam(), size); });
    EXPECT_EQ(test.run(GetParam(), result, 1), test.run(GetParam(), result, 5))
        << "the thread count changed the result";
  }
}

TEST_P(Conformance, TokensAttendToTheFramesOfAnEarlierStep) {
  const size_t columns = 128;
  Case test;
  const ValueId result = add_frame_attention(test, 2, 64, SFP_ROW_PER_TOKEN);
  for (const Batch& batch :
       {batch_with_frames(601, true), batch_with_frames(601, false, 1, 5), batch_with_frames(601, false, 15, 2),
        batch_with_frames(63, true, 3), batch_with_frames(63, false)}) {
    const size_t floats = batch.rows(SFP_ROW_PER_FRAME) * columns;
    test.add_step(batch, {test.random_values(floats), test.random_values(floats),
                          test.random_values(batch.tokens.size() * columns)});
  }
  test.expect_agreement(GetParam(), result, [&](size_t, float) { return frame_attention_tolerance(GetParam(), 64); });
}

TEST_P(Conformance, NanInAFrameIsNeverSwallowed) {
  for (const size_t spoiled : {0, 1, 2}) {
    Case test;
    const ValueId result = add_frame_attention(test, 1, 4, SFP_ROW_PER_FRAME);
    std::vector inputs(3, test.random_values(size_t{70} * 4));
    inputs[spoiled][1] = NAN;
    test.add_step(batch_with_frames(70, true), inputs);
    EXPECT_TRUE(std::isnan(test.run(GetParam(), result)[1])) << "input " << spoiled;
  }
}

}  // namespace
}  // namespace surefoot::test
