#include "reference/tensor_ops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace surefoot::reference {
namespace {

// Sizes, or a place within them. Outermost first.
using Index = std::array<size_t, SFP_MAX_DIMENSIONS>;

constexpr size_t kRow = SFP_MAX_DIMENSIONS - 2;
constexpr size_t kColumn = SFP_MAX_DIMENSIONS - 1;

Index sizes_of(const sfp_op& op, const Matrix& result) {
  if (op.rows != SFP_ROWS_FIXED) return {1, 1, 1, result.rows(), op.columns};
  return {op.outer[0], op.outer[1], op.outer[2], op.outer[3], op.columns};
}

Index place_of(size_t element, const Index& sizes) {
  Index place{};
  for (size_t i = sizes.size(); i-- > 0; element /= sizes[i]) place[i] = element % sizes[i];
  return place;
}

// A dimension of size 1 is repeated.
double element_at(const sfp_op& op, const Matrix& result, const Index& place) {
  const Index sizes = sizes_of(op, result);
  size_t element = 0;
  for (size_t i = 0; i < sizes.size(); ++i) element = (element * sizes[i]) + (sizes[i] == 1 ? 0 : place[i]);
  return result.values[element];
}

// Both give NaN if either is.
double least(double a, double b) { return std::isnan(a) || a < b ? a : b; }
double greatest(double a, double b) { return std::isnan(a) || a > b ? a : b; }

double joined(sfp_binary kind, double x, double y) {
  switch (kind) {
    case SFP_BINARY_ADD:
      return x + y;
    case SFP_BINARY_SUBTRACT:
      return x - y;
    case SFP_BINARY_MULTIPLY:
      return x * y;
    case SFP_BINARY_DIVIDE:
      return x / y;
    case SFP_BINARY_MINIMUM:
      return least(x, y);
    case SFP_BINARY_MAXIMUM:
      break;
  }
  return greatest(x, y);
}

double applied(const sfp_post_op& post_op, double x) {
  switch (post_op.kind) {
    case SFP_POST_RELU:
      return greatest(x, 0);
    case SFP_POST_GELU:
      return gelu(x);
    case SFP_POST_SILU:
      return x / (1 + std::exp(-x));
    case SFP_POST_SIGMOID:
      return 1 / (1 + std::exp(-x));
    case SFP_POST_TANH:
      return std::tanh(x);
    case SFP_POST_AFFINE:
      return (post_op.a * x) + post_op.b;
    case SFP_POST_CLAMP:
      break;
  }
  return least(greatest(x, post_op.a), post_op.b);
}

float after_post_ops(const sfp_op& op, double value) {
  for (const sfp_post_op& post_op : std::span(op.post_ops, op.post_op_count)) value = applied(post_op, value);
  return static_cast<float>(value);
}

}  // namespace

double gelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }

void layer_norm(const sfp_op& op, const Operands& in, Matrix& out) {
  const std::vector<float> gains = in.v != nullptr ? in.v->row(0) : std::vector<float>(op.columns, 1);
  const std::vector<float> bias = in.w != nullptr ? in.w->row(0) : std::vector<float>(op.columns);
  for (size_t r = 0; r < out.rows(); ++r) {
    const std::span<const float> x = in.x->row(r);
    const double mean = std::accumulate(x.begin(), x.end(), 0.0) / op.columns;
    double squares = 0;
    for (const float value : x) squares += (value - mean) * (value - mean);
    const double root = std::sqrt((squares / op.columns) + op.epsilon);
    for (size_t c = 0; c < x.size(); ++c)
      out.row(r)[c] = static_cast<float>(((x[c] - mean) / root * gains[c]) + bias[c]);
  }
}

void softmax(const Operands& in, Matrix& out) {
  for (size_t r = 0; r < out.rows(); ++r) {
    const std::span<const float> x = in.x->row(r);
    const double largest = std::accumulate(x.begin(), x.end(), double{x[0]}, greatest);
    double total = 0;
    for (const float value : x) total += std::exp(value - largest);
    for (size_t c = 0; c < x.size(); ++c) out.row(r)[c] = static_cast<float>(std::exp(x[c] - largest) / total);
  }
}

void matmul(const sfp_op& op, const Operands& in, Matrix& out) {
  const bool x_transposed = (op.transposed & 1) != 0;
  const bool y_transposed = (op.transposed & 2) != 0;
  const size_t depth = sizes_of(*in.x_op, *in.x)[x_transposed ? kRow : kColumn];
  for (size_t i = 0; i < out.values.size() && !*in.abandoned; ++i) {
    Index in_x = place_of(i, sizes_of(op, out));
    Index in_y = in_x;
    if (x_transposed) std::swap(in_x[kRow], in_x[kColumn]);
    if (y_transposed) std::swap(in_y[kRow], in_y[kColumn]);
    double sum = 0;
    for (size_t k = 0; k < depth; ++k) {
      in_x[x_transposed ? kRow : kColumn] = k;
      in_y[y_transposed ? kColumn : kRow] = k;
      sum += element_at(*in.x_op, *in.x, in_x) * element_at(*in.y_op, *in.y, in_y);
    }
    out.values[i] = after_post_ops(op, sum);
  }
}

void binary(const sfp_op& op, const Operands& in, Matrix& out) {
  for (size_t i = 0; i < out.values.size(); ++i) {
    const Index place = place_of(i, sizes_of(op, out));
    const double x = element_at(*in.x_op, *in.x, place);
    out.values[i] = after_post_ops(op, in.y == nullptr ? x : joined(op.binary, x, element_at(*in.y_op, *in.y, place)));
  }
}

}  // namespace surefoot::reference
