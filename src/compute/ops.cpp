#include "compute/ops.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace surefoot::compute {
namespace {

constexpr uint64_t kMaxElements = uint64_t{1} << 31;

// Fails unless all are of one context, and `out` has the result's shape.
Call checked_call(std::string_view name, std::vector<const Array*> inputs, const Shape& result, Array& out) {
  std::erase(inputs, nullptr);
  if (std::ranges::any_of(inputs, [&](const Array* input) { return input->context() != out.context(); })) {
    fail(SF_ERROR_ARGUMENT, "{}: the tensors belong to different contexts", name);
  }
  if (result.sizes != out.shape().sizes) {
    fail(SF_ERROR_ARGUMENT, "{}: the result has the shape {}, but `out` has {}", name, result.spelled(),
         out.shape().spelled());
  }
  return {.name = name, .inputs = std::move(inputs), .out = &out};
}

// `build` takes the graph, whose first values are the inputs, and returns the result.
template <typename Build>
void run_call(Call call, const Build& build) {
  if (call.out->bytes() == 0) return;
  for (const Array* input : call.inputs) call.graph.tensor("input", input->shape(), input->format());
  call.graph.store_as(build(call.graph), call.out->format());
  call.out->context()->run(call);
}

}  // namespace

Shape checked_shape(std::span<const size_t> sizes) {
  if (sizes.size() > Shape::kDimensions) {
    fail(SF_ERROR_LIMIT, "a tensor has at most {} dimensions, not {}", Shape::kDimensions, sizes.size());
  }
  Shape shape{.rank = sizes.size()};
  uint64_t elements = 1;  // With a size of 0 counted as 1, so that the limit holds for the other dimensions too.
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > kMaxElements / elements) {
      std::string text;
      for (const size_t size : sizes) text += formatted("{}{}", text.empty() ? "" : ", ", size);
      fail(SF_ERROR_LIMIT, "a tensor has at most {} elements, and the shape [{}] is too large", kMaxElements, text);
    }
    elements *= std::max<size_t>(sizes[i], 1);
    shape.sizes[Shape::kDimensions - sizes.size() + i] = static_cast<uint32_t>(sizes[i]);
  }
  return shape;
}

void binary(sfp_binary kind, const Array& a, const Array& b, std::span<const sfp_post_op> post_ops, Array& out) {
  constexpr std::array kNames = {"add", "subtract", "multiply", "divide", "minimum", "maximum"};
  const char* name = kNames.at(kind);
  const std::optional<Shape> result = broadcast_shape(a.shape(), b.shape());
  if (!result) {
    fail(SF_ERROR_ARGUMENT,
         "{}: the shapes {} and {} cannot be broadcast; from the last dimension on, sizes must be equal or 1", name,
         a.shape().spelled(), b.shape().spelled());
  }
  run_call(checked_call(name, {&a, &b}, *result, out),
           [&](Graph& graph) { return graph.binary(name, kind, {0}, {1}, post_ops); });
}

void matmul(const Array& a, const Array& b, uint32_t transposed, std::span<const sfp_post_op> post_ops, Array& out) {
  const bool a_transposed = (transposed & 1) != 0;
  const bool b_transposed = (transposed & 2) != 0;
  const auto refuse = [&](std::string_view reason) {
    fail(SF_ERROR_ARGUMENT, "matmul: the shapes {}{} and {}{} cannot be multiplied; {}", a.shape().spelled(),
         a_transposed ? " transposed" : "", b.shape().spelled(), b_transposed ? " transposed" : "", reason);
  };
  if (a.shape().rank < 2 || b.shape().rank < 2) refuse("each needs two dimensions or more");
  const uint32_t depth = a_transposed ? a.shape().rows() : a.shape().columns();
  const uint32_t b_depth = b_transposed ? b.shape().columns() : b.shape().rows();
  if (depth != b_depth) refuse(formatted("the first has {} columns and the second has {} rows", depth, b_depth));
  const std::optional<Shape> result = product_shape(a.shape(), b.shape(), transposed);
  if (!result) refuse("before the last two dimensions, sizes must be equal or 1");

  Call call = checked_call("matmul", {&a, &b}, *result, out);
  if (depth == 0 && out.bytes() > 0) {  // Devices know no empty tensors, and a sum of no terms is zero.
    const Array zeros(out.context(), *result, Format::kF16);
    const Array zero(out.context(), Shape(), Format::kF16);
    binary(SFP_BINARY_ADD, zeros, zero, post_ops, out);
    return;
  }
  run_call(std::move(call), [&](Graph& graph) { return graph.matmul("matmul", {0}, {1}, transposed, post_ops); });
}

void softmax(const Array& x, Array& out) {
  run_call(checked_call("softmax", {&x}, x.shape(), out), [](Graph& graph) { return graph.softmax("softmax", {0}); });
}

void norm(sfp_op_kind kind, const Array& x, const Array* gains, const Array* bias, float epsilon, Array& out) {
  const char* name = kind == SFP_OP_LAYER_NORM ? "layer_norm" : "rms_norm";
  if (!std::isfinite(epsilon) || epsilon < 0) {
    fail(SF_ERROR_ARGUMENT, "{}: epsilon must be finite and not negative, but it is {}", name, epsilon);
  }
  for (const auto& [array, role] : {std::pair(gains, "gains"), std::pair(bias, "bias")}) {
    if (array == nullptr) continue;
    const std::optional<Shape> joined = broadcast_shape(x.shape(), array->shape());
    if (!joined || joined->sizes != x.shape().sizes) {
      fail(SF_ERROR_ARGUMENT, "{}: the shape {} of `{}` cannot be broadcast to the shape {} of `x`", name,
           array->shape().spelled(), role, x.shape().spelled());
    }
  }
  run_call(checked_call(name, {&x, gains, bias}, x.shape(), out), [&](Graph& graph) {
    ValueId value =
        kind == SFP_OP_LAYER_NORM ? graph.layer_norm(name, {0}, epsilon) : graph.rms_norm(name, {0}, {}, epsilon);
    sfp_id input = 1;
    if (gains != nullptr) value = graph.binary("gains", SFP_BINARY_MULTIPLY, value, {input++});
    if (bias != nullptr) value = graph.binary("bias", SFP_BINARY_ADD, value, {input});
    return value;
  });
}

}  // namespace surefoot::compute
