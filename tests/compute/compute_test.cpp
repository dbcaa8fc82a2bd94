// The compute API as an app sees it, through the C++ header and the C one. test_properties.py checks the numbers.

#include "surefoot/compute.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <thread>

namespace surefoot {
namespace {

using Floats = std::vector<float>;

Floats floats_in(const Tensor& tensor) {
  Floats values(tensor.bytes() / sizeof(float));
  tensor.read(values);
  return values;
}

std::string refusal(sf_status status, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    return error.what();
  }
  return "no error";
}

class ComputeApi : public testing::Test {
 protected:
  Tensor zeros(std::vector<size_t> shape) const { return {compute_, Type::kF32, std::move(shape)}; }

  Tensor filled(std::vector<size_t> shape, const Floats& values) const {
    Tensor tensor = zeros(std::move(shape));
    tensor.write(values);
    return tensor;
  }

  Compute compute_{{.device = "cpu", .threads = 2}};
};

TEST_F(ComputeApi, ResultsStayOnTheDeviceFromCallToCall) {
  const Tensor a = filled({2, 2}, {1, 2, 3, 4});
  Tensor x = zeros({2, 2});
  EXPECT_EQ(floats_in(x), Floats(4));
  binary(BinaryOp::kSubtract, x, a, x, {post::affine(2, 5), post::relu});
  EXPECT_EQ(floats_in(x), Floats({3, 1, 0, 0}));
  matmul(a, x, x, {.transpose_b = true, .post_ops = {post::clamp(1, 10)}});
  EXPECT_EQ(floats_in(x), Floats({5, 1, 10, 1}));
  layer_norm(x, x, {.gains = &a, .bias = &a, .epsilon = 0});
  EXPECT_EQ(floats_in(x), Floats({2, 0, 6, 0}));
  rms_norm(x, x, {.epsilon = 0});
  EXPECT_FLOAT_EQ(floats_in(x)[2], std::sqrt(2.0F));
  softmax(zeros({2, 2}), x);
  EXPECT_EQ(floats_in(x), Floats(4, 0.5F));
}

TEST_F(ComputeApi, WrappedMemoryIsReadAfreshAndNeedsNoAlignment) {
  std::array<unsigned char, 9> bytes = {0xAA, 0x00, 0x3C, 0x00, 0x40, 0x00, 0x42, 0xBB, 0xBB};  // Halves 1, 2 and 3.
  Tensor x(compute_, Type::kF16, {3}, std::span(bytes).subspan(1, 6));
  Floats factor = {2};
  const Tensor scalar(compute_, Type::kF32, {}, factor);
  binary(BinaryOp::kMultiply, x, scalar, x);
  factor[0] = -1;
  binary(BinaryOp::kMultiply, x, scalar, x);
  EXPECT_EQ(bytes, (std::array<unsigned char, 9>{0xAA, 0x00, 0xC0, 0x00, 0xC4, 0x00, 0xC6, 0xBB, 0xBB}));
}

TEST_F(ComputeApi, AResultMayOverlapItsInputs) {
  Floats memory = {1, 2, 3, 4};
  const Tensor front(compute_, Type::kF32, {3}, std::span(memory).first(3));
  Tensor back(compute_, Type::kF32, {3}, std::span(memory).last(3));
  binary(BinaryOp::kAdd, front, back, back);
  EXPECT_EQ(memory, Floats({1, 3, 5, 7}));
}

TEST_F(ComputeApi, AMismatchNamesBothShapes) {
  Tensor out = filled({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor pair = zeros({2});
  const auto message = [](const std::function<void()>& action) { return refusal(SF_ERROR_ARGUMENT, action); };
  EXPECT_EQ(message([&] { binary(BinaryOp::kAdd, out, pair, out); }),
            "add: the shapes [2, 3] and [2] cannot be broadcast; from the last dimension on, sizes must be equal or 1");
  EXPECT_EQ(message([&] { binary(BinaryOp::kDivide, out, zeros({4, 1, 1}), out); }),
            "divide: the result has the shape [4, 2, 3], but `out` has [2, 3]");
  EXPECT_EQ(message([&] { matmul(out, zeros({3, 5}), out, {.transpose_a = true}); }),
            "matmul: the shapes [2, 3] transposed and [3, 5] cannot be multiplied; the first has 2 columns and the "
            "second has 3 rows");
  EXPECT_EQ(message([&] { matmul(zeros({2, 1, 1}), zeros({3, 1, 1}), out); }),
            "matmul: the shapes [2, 1, 1] and [3, 1, 1] cannot be multiplied; before the last two dimensions, sizes "
            "must be equal or 1");
  EXPECT_EQ(message([&] { matmul(pair, out, out); }),
            "matmul: the shapes [2] and [2, 3] cannot be multiplied; each needs two dimensions or more");
  EXPECT_EQ(message([&] { softmax(pair, out); }), "softmax: the result has the shape [2], but `out` has [2, 3]");
  EXPECT_EQ(message([&] { rms_norm(out, out, {.bias = &pair}); }),
            "rms_norm: the shape [2] of `bias` cannot be broadcast to the shape [2, 3] of `x`");
  EXPECT_EQ(floats_in(out), Floats({1, 2, 3, 4, 5, 6}));
}

TEST_F(ComputeApi, BadArgumentsAreRefused) {
  Tensor x = zeros({2});
  Floats three(3);
  const std::vector<std::pair<std::string, std::function<void()>>> cases = {
      {"a tensor of F32 [2] takes 8 bytes, not 12", [&] { x.write(three); }},
      {"a tensor of F32 [2] takes 8 bytes, not 12", [&] { x.read(three); }},
      {"the tensor takes 8 bytes, not 12", [&] { const Tensor wrapped(compute_, Type::kF32, {2}, three); }},
      {"7 is not one of the SF_TYPE_ values", [&] { const Tensor odd(compute_, Type{7}, {2}); }},
      {"6 is not one of the SF_BINARY_ values", [&] { binary(BinaryOp{6}, x, x, x); }},
      {"-1 is not one of the SF_POST_ values", [&] { binary(BinaryOp::kAdd, x, x, x, {{-1, 0, 0}}); }},
      {"a clamp needs a <= b, but they are 2 and 1", [&] { binary(BinaryOp::kAdd, x, x, x, {post::clamp(2, 1)}); }},
      {"layer_norm: epsilon must be finite and not negative, but it is nan",
       [&] { layer_norm(x, x, {.epsilon = NAN}); }},
      {"softmax: the tensors belong to different contexts",
       [&] { softmax(Tensor(Compute({.device = "reference"}), Type::kF32, {2}), x); }},
      {"the flags 0x4 are not all SF_MATMUL_ values",
       [&] { detail::check(sf_matmul(x.get(), x.get(), 4, nullptr, 0, x.get())); }},
      {"the argument `out` is NULL", [&] { detail::check(sf_softmax(x.get(), nullptr)); }},
      {"the argument `post_ops` is NULL",
       [&] { detail::check(sf_binary(SF_BINARY_ADD, x.get(), x.get(), nullptr, 1, x.get())); }},
      {"the values are not of the tensor's type", [&] { x.write(std::vector<int>(2)); }},
      {"the values are not of the tensor's type", [&] { const Tensor wrapped(compute_, Type::kF16, {6}, three); }},
      {"`out` wraps memory that is only to be read",
       [&] {
         Tensor constant(compute_, Type::kF32, {3}, std::span<const float>(three));
         softmax(constant, constant);
       }},
      {"the argument `data` is NULL", [&] { const Tensor wrapped(compute_, Type::kF32, {2}, std::span<float>()); }},
      {"the thread count must be from 0 to 1024, not -1", [] { const Compute compute({.threads = -1}); }},
  };
  for (const auto& [message, action] : cases) EXPECT_EQ(refusal(SF_ERROR_ARGUMENT, action), message);
}

TEST_F(ComputeApi, LimitsAreCheckedBeforeMemoryIsTaken) {
  EXPECT_EQ(refusal(SF_ERROR_LIMIT, [&] { zeros({1, 1, 1, 1, 1, 1}); }), "a tensor has at most 5 dimensions, not 6");
  EXPECT_EQ(refusal(SF_ERROR_LIMIT, [&] { zeros({65536, 32769}); }),
            "a tensor has at most 2147483648 elements, and the shape [65536, 32769] is too large");
  EXPECT_NE(refusal(SF_ERROR_LIMIT, [&] { zeros({0, SIZE_MAX}); }), "no error");
  EXPECT_NE(refusal(SF_ERROR_LIMIT, [&] { zeros({size_t{1} << 32, size_t{1} << 32}); }), "no error");
  Tensor x = zeros({});
  EXPECT_EQ(refusal(SF_ERROR_LIMIT, [&] { binary(BinaryOp::kAdd, x, x, x, std::vector(5, post::relu)); }),
            "a call takes at most 4 post-ops, not 5");
}

TEST_F(ComputeApi, ADeviceIsChosenAsForAModel) {
  std::vector<std::string> kinds;
  const Compute compute({.device = "cuda", .on_event = [&](const Event& event) { kinds.push_back(event.kind); }});
  EXPECT_STREQ(compute.info().device, compute_.info().device);
  EXPECT_EQ(std::count(kinds.begin(), kinds.end(), "fallback"), 1);
  EXPECT_NE(refusal(SF_ERROR_DEVICE, [] { const Compute strict({.device = "cuda", .strict = true}); }), "no error");
}

TEST_F(ComputeApi, TensorsOutliveTheirContext) {
  Tensor x(Compute({.device = "cpu", .threads = 1}), Type::kF32, {1});
  binary(BinaryOp::kAdd, x, x, x, {post::sigmoid});
  EXPECT_EQ(floats_in(x), Floats{0.5F});
}

TEST_F(ComputeApi, CallsFromSeveralThreadsTakeTurns) {
  Tensor count = zeros({100});
  const auto add = [&] {
    const Tensor one = filled({}, {1});
    for (int i = 0; i < 50; ++i)
      EXPECT_EQ(sf_binary(SF_BINARY_ADD, count.get(), one.get(), nullptr, 0, count.get()), SF_OK);
  };
  std::thread other(add);
  add();
  other.join();
  EXPECT_EQ(floats_in(count), Floats(100, 100));
}

}  // namespace
}  // namespace surefoot
