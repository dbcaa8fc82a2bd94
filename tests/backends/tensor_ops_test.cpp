// The ops over tensors, on every back end against the reference, at sizes around each tile's edge.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "backends/rig.h"
#include "quant/half.h"

namespace surefoot::test {
namespace {

// The distance from 1 to the next float. A rounding is off by up to half of it.
constexpr double kUnit = std::numeric_limits<float>::epsilon();
constexpr float kInfinite = std::numeric_limits<float>::infinity();
constexpr std::array kTensorFormats = {Format::kF32, Format::kF16};

using Sizes = std::vector<uint32_t>;
using Bound = std::function<double(size_t index, double expected)>;

Shape shape_from(const Sizes& sizes) {
  Shape shape{.rank = sizes.size()};
  std::ranges::copy_backward(sizes, shape.sizes.end());
  return shape;
}

// A graph whose inputs and last op are bound to tensors.
class TensorCase {
 public:
  Graph graph;
  std::vector<std::vector<float>> inputs;  // The first ops' values.

  ValueId given(const Sizes& sizes, Format format, std::vector<float> values) {
    for (float& value : values) value = format == Format::kF16 ? to_float(to_half(value)) : value;
    inputs.push_back(std::move(values));
    return graph.tensor("input", shape_from(sizes), format);
  }

  ValueId random(const Sizes& sizes, Format format, float mean = 0) {
    std::normal_distribution<float> normal(mean, 1);
    std::vector<float> values(shape_from(sizes).elements());
    for (float& value : values) value = normal(random_);
    return given(sizes, format, std::move(values));
  }

  std::vector<float> run(Device& device, Format format) {
    const ValueId result{static_cast<sfp_id>(graph.ops().size() - 1)};
    graph.store_as(result, format);
    std::vector<sfp_id> tensors(graph.ops().size(), SFP_NONE);
    const auto bind = [&](sfp_id op, const std::vector<float>& values) {
      const std::vector<std::byte> bytes = stored(values, Format{graph.op({op}).format});
      tensors[op] = device.create_tensor(bytes.size());
      device.write_tensor(tensors[op], bytes);
    };
    for (sfp_id op = 0; op < inputs.size(); ++op) bind(op, inputs[op]);
    std::vector<float> values(shape_of(graph.op(result)).elements(), -777);  // So that a gap in the result shows.
    bind(result.index, values);

    const sfp_id program = device.compile(graph.view(), {.cache = SFP_NONE, .tensors = tensors.data()});
    device.run(program, {});
    while (!device.wait(std::chrono::seconds(1))) {
    }
    std::vector<std::byte> bytes(info(format).bytes_for(values.size()));
    device.read_tensor(tensors.back(), bytes);
    decode(format, bytes.data(), values);

    device.free_program(program);
    std::erase(tensors, SFP_NONE);
    for (const sfp_id tensor : tensors) device.free_tensor(tensor);
    return values;
  }

 private:
  static std::vector<std::byte> stored(const std::vector<float>& values, Format format) {
    std::vector<Half> halves(values.size());
    std::ranges::transform(values, halves.begin(), to_half);
    const auto bytes = format == Format::kF16 ? std::as_bytes(std::span(halves)) : std::as_bytes(std::span(values));
    return {bytes.begin(), bytes.end()};
  }

  std::mt19937 random_{20261225};
};

class TensorOps : public Conformance {
 protected:
  void SetUp() override {
    Conformance::SetUp();
    if (!IsSkipped()) device_ = open_subject(GetParam(), {3});
  }

  // Rounding is monotonic, so a result in halves lies between the roundings of the bound's ends.
  void expect_agreement(TensorCase& test, Format format, const Bound& bound) {
    const std::vector<float> expected = test.run(*reference_, Format::kF32);
    const std::vector<float> actual = test.run(*device_, format);
    const auto rounded = [&](double value) {
      return format == Format::kF16 ? to_float(to_half(static_cast<float>(value))) : value;
    };
    size_t vague = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      if (!std::isfinite(expected[i])) {
        ASSERT_TRUE(std::isnan(expected[i]) ? std::isnan(actual[i]) : actual[i] == expected[i])
            << "element " << i << " is " << actual[i] << ", not " << expected[i];
        continue;
      }
      const double allowed = bound(i, expected[i]);
      ASSERT_TRUE(rounded(expected[i] - allowed) <= actual[i] && actual[i] <= rounded(expected[i] + allowed))
          << "element " << i << " is " << actual[i] << ", not within " << allowed << " of " << expected[i];
      if (expected[i] != 0 && std::abs(expected[i]) <= allowed) ++vague;
    }
    EXPECT_LE(vague, expected.size() / 4) << "the bound would pass zeros";
  }

  std::unique_ptr<Device> reference_ = open_subject("reference", {1});
  std::unique_ptr<Device> device_;
};

Bound relative(double units) {
  return [units](size_t, double expected) { return units * kUnit * std::abs(expected); };
}

TEST_P(TensorOps, BinaryOpsBroadcastAnyDimensions) {
  const std::vector<std::pair<Sizes, Sizes>> shapes = {{{}, {}},
                                                       {{20001}, {20001}},
                                                       {{3, 4099}, {}},
                                                       {{2, 3, 15, 150}, {2, 3, 15, 1}},
                                                       {{700, 3}, {3}},
                                                       {{5, 64}, {64}},
                                                       {{9, 1}, {1, 11}},
                                                       {{2, 1, 3, 1, 5}, {1, 7, 1, 3, 1}},
                                                       {{3, 1, 1, 8}, {2, 3, 5, 2, 8}}};
  for (size_t i = 0; i < 2 * shapes.size(); ++i) {
    SCOPED_TRACE(formatted("case {}", i));
    TensorCase test;
    const ValueId x = test.random(shapes[i / 2].first, kTensorFormats[i % 2]);
    const ValueId y = test.random(shapes[i / 2].second, kTensorFormats[(i + (i / 4)) % 2]);
    const auto kind = static_cast<sfp_binary>(i / 2 % 6);
    test.graph.binary("binary", kind, x, y);
    // Vulkan lets a quotient be off by 2.5 units, and the other results are rounded to one side or the other.
    expect_agreement(test, kTensorFormats[(i + (i / 8)) % 2], relative(kind == SFP_BINARY_DIVIDE ? 3 : 1));
  }
}

TEST_P(TensorOps, HalvesAreRoundedToTheNearestAndTiesToEven) {
  TensorCase test;
  const std::vector<float> values = {1 + 0x1p-11F, 1 + 0x3p-11F, 1 + 0x1.8p-11F, -65519, 65520, 0x1p-25F,
                                     0x3p-25F,     0x1.8p-15F,   -kInfinite,     0.1F,   NAN};
  test.graph.binary("convert", SFP_BINARY_ADD, test.given({11}, Format::kF32, values), {});
  expect_agreement(test, Format::kF16, relative(0));
}

TEST_P(TensorOps, PostOpsKeepTheirDigitsFromTinyToHugeValues) {
  std::vector<float> values = {0, NAN, 1e30F, -1e30F, 200, -200};
  for (float size = 1e-12F; size < 12; size *= size < 0.01F ? 2 : 1.02F) values.insert(values.end(), {size, -size});
  for (int kind = SFP_POST_RELU; kind <= SFP_POST_CLAMP; ++kind) {
    SCOPED_TRACE(formatted("post-op {}", kind));
    TensorCase test;
    const sfp_post_op post_op{static_cast<sfp_post_op_kind>(kind), -2, 3};
    test.graph.binary("apply", SFP_BINARY_ADD, test.given({static_cast<uint32_t>(values.size())}, Format::kF32, values),
                      {}, {&post_op, 1});
    // An exponential, a quotient and a few roundings. The rounding of x^2 / 2 grows through GELU's exponential.
    expect_agreement(test, Format::kF32, [&](size_t i, double expected) {
      const double tail = kind == SFP_POST_GELU && values[i] < 0 ? double{values[i]} * values[i] / 2 : 0;
      return (8 + tail) * kUnit * std::abs(expected);
    });
  }
}

TEST_P(TensorOps, MinimumAndMaximumKeepANanOnEitherSide) {
  for (const sfp_binary kind : {SFP_BINARY_MINIMUM, SFP_BINARY_MAXIMUM}) {
    TensorCase test;
    const ValueId x = test.given({4, 1}, Format::kF32, {NAN, -kInfinite, 1, kInfinite});
    test.graph.binary("pick", kind, x, test.given({3}, Format::kF16, {2, NAN, -2}));
    expect_agreement(test, Format::kF32, relative(0));
  }
}

TEST_P(TensorOps, MatmulTakesBatchesAndTransposedOperands) {
  struct Product {
    Sizes x_batch;
    Sizes y_batch;
    uint32_t rows;
    uint32_t depth;
    uint32_t columns;
  };
  const std::vector<Product> products = {{{}, {}, 1, 1, 1},     {{2, 1, 3}, {2, 1}, 3, 5, 7}, {{}, {}, 64, 16, 64},
                                         {{}, {}, 65, 131, 67}, {{2}, {}, 9, 1100, 1},        {{}, {3}, 1, 130, 35},
                                         {{}, {}, 197, 3, 259}, {{2, 1}, {3}, 17, 33, 18},    {{}, {}, 3, 40, 90}};
  const std::array<sfp_post_op, 2> post_ops = {{{SFP_POST_AFFINE, -1, 0}, {SFP_POST_CLAMP, -8, 1000}}};
  for (size_t i = 0; i < 4 * products.size(); ++i) {
    SCOPED_TRACE(formatted("case {}", i));
    const Product& product = products[i / 4];
    const uint32_t transposed = i % 4;
    const auto sizes = [](Sizes batch, uint32_t rows, uint32_t columns, bool swapped) {
      batch.insert(batch.end(), {swapped ? columns : rows, swapped ? rows : columns});
      return batch;
    };
    const auto build = [&](TensorCase& test, std::span<const sfp_post_op> applied) {
      const ValueId x = test.random(sizes(product.x_batch, product.rows, product.depth, (transposed & 1) != 0),
                                    kTensorFormats[(i + (i / 4)) % 2]);
      const ValueId y = test.random(sizes(product.y_batch, product.depth, product.columns, (transposed & 2) != 0),
                                    kTensorFormats[((i / 2) + (i / 8)) % 2]);
      test.graph.matmul("matmul", x, y, transposed, applied);
    };
    TensorCase magnitudes;
    build(magnitudes, {});
    for (std::vector<float>& input : magnitudes.inputs) {
      for (float& value : input) value = std::abs(value);
    }
    const std::vector<float> term_sizes = magnitudes.run(*reference_, Format::kF32);

    TensorCase test;
    build(test, post_ops);
    // The roundings are independent, and each is at most at the size of all the terms.
    expect_agreement(test, kTensorFormats[i % 3 % 2],
                     [&](size_t at, double) { return (std::sqrt(product.depth) + 1) * kUnit * term_sizes[at]; });
  }
}

TEST_P(TensorOps, MatmulKeepsAnInfinityToItsOwnRowAndColumn) {
  TensorCase test;
  const ValueId x = test.given({3, 3}, Format::kF32, {1, 2, 3, kInfinite, 5, 6, 7, 8, 9});
  test.graph.matmul("matmul", x, test.given({3, 2}, Format::kF32, {1, 2, 3, 4, 5, kInfinite}), 0);
  expect_agreement(test, Format::kF32, relative(0));
}

const std::vector<Sizes> kRowShapes = {{3, 1}, {2, 75, 3}, {37, 16}, {9, 33}, {5, 150}, {3, 513}, {2, 2048}, {3, 4101}};

TEST_P(TensorOps, SoftmaxTakesLargeAndMaskedScores) {
  for (size_t i = 0; i < 2 * kRowShapes.size(); ++i) {
    SCOPED_TRACE(formatted("case {}", i));
    TensorCase test;
    test.graph.softmax("softmax", test.random(kRowShapes[i / 2], kTensorFormats[(i + (i / 2)) % 2], i % 4 * 100.0F));
    for (size_t at = 1; at < test.inputs[0].size(); at += 7) test.inputs[0][at] = -kInfinite;
    // Scores lie within 10 of the largest. Half a unit of that, two exponentials, the sum and a quotient.
    expect_agreement(test, kTensorFormats[i % 2], relative(5 + (2 * 3) + 4 + 3));
  }
}

TEST_P(TensorOps, NormsLoseNoDigitsToAnOffset) {
  for (size_t i = 0; i < 4 * kRowShapes.size(); ++i) {
    SCOPED_TRACE(formatted("case {}", i));
    const bool centered = i / 2 % 2 == 0;
    const float mean = i % 3 == 0 ? 300 : 0;
    TensorCase test;
    const ValueId x = test.random(kRowShapes[i / 4], kTensorFormats[(i + (i / 4)) % 2], mean);
    centered ? test.graph.layer_norm("norm", x, 0.25F) : test.graph.rms_norm("norm", x, {}, 0.25F);
    // The mean is rounded to a float, and divided by a root of at least 0.5.
    expect_agreement(test, kTensorFormats[i % 2], [&](size_t, double expected) {
      return kUnit * ((centered ? mean + 8 : 0) + (8 * std::abs(expected)));
    });
  }
}

TEST_P(TensorOps, ANanSpoilsItsOwnRowAlone) {
  for (int op = 0; op < 3; ++op) {
    TensorCase test;
    const ValueId x = test.random({3, 37}, Format::kF32);
    test.inputs[0][40] = NAN;
    op == 0   ? test.graph.softmax("op", x)
    : op == 1 ? test.graph.layer_norm("op", x, 0)
              : test.graph.rms_norm("op", x, {}, 0);
    expect_agreement(test, Format::kF32, [](size_t, double expected) { return 16 * kUnit * (1 + std::abs(expected)); });
  }
}

TEST_P(TensorOps, AChainOfOpsDoesNotDependOnTheThreadCount) {
  TensorCase test;
  const ValueId x = test.random({130, 70}, Format::kF16);
  const ValueId gains = test.random({130}, Format::kF32);
  const ValueId scores = test.graph.layer_norm("norm", test.graph.matmul("scores", x, x, 2), 1e-5F);
  test.graph.softmax("softmax", test.graph.binary("gains", SFP_BINARY_MULTIPLY, scores, gains));
  // A normalised score is within 32 units of 11, and a gain within 4.
  expect_agreement(test, Format::kF32, relative(32 * 11 * 4));
  const std::unique_ptr<Device> single = open_subject(GetParam(), {1});
  EXPECT_EQ(test.run(*single, Format::kF32), test.run(*device_, Format::kF32));
}

TEST_P(TensorOps, AStepsRowsCanBeNormalisedJoinedAndActivated) {
  for (const sfp_rows rows : {SFP_ROW_PER_TOKEN, SFP_ROW_PER_OUTPUT}) {
    constexpr uint32_t kColumns = 37;
    Case test;
    Graph& graph = test.graph;
    const ValueId x = graph.input("x", kColumns, rows);
    const ValueId shifts = graph.input("shifts", 1, rows);
    const ValueId bias = graph.tensor("bias", shape_from({kColumns}), Format::kF32);
    const sfp_post_op gelu{SFP_POST_GELU};
    ValueId value = graph.binary("biased", SFP_BINARY_ADD, bias, graph.layer_norm("norm", x, 1e-5F));
    value = graph.binary("shifted", SFP_BINARY_SUBTRACT, value, shifts, {&gelu, 1});
    value = graph.binary("residual", SFP_BINARY_ADD, value, graph.softmax("softmax", graph.rms_norm("rms", x, {}, 0)));
    for (const uint32_t count : {11, 1, 3}) {
      std::vector<uint32_t> outputs(count);
      std::iota(outputs.begin(), outputs.end(), 1);
      test.add_step(rows == SFP_ROW_PER_TOKEN ? plain_batch(count) : plain_batch(count + 2, outputs),
                    {test.random_values(count * kColumns), test.random_values(count), test.random_values(kColumns)});
    }
    // Each op adds a few roundings to values of up to 8.
    test.expect_agreement(GetParam(), value, [](size_t, float) { return 16 * 8 * kUnit; });
  }
}

// Subgroups are the only feature that these kernels have variants for.
std::vector<std::string> tensor_subjects() {
  std::vector<std::string> subjects = devices_under_test();
  std::erase_if(subjects, [](const std::string& name) { return (features_of(name) & ~SFP_FEATURE_SUBGROUPS) != 0; });
  return subjects;
}

INSTANTIATE_TEST_SUITE_P(Devices, TensorOps, testing::ValuesIn(tensor_subjects()),
                         [](const auto& device) { return device.param.substr(device.param.find(':') + 1); });

}  // namespace
}  // namespace surefoot::test
