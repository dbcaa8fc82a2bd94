// Each kernel passes once over a run that lies in the first-level cache.

#include "cpu/kernels/runs.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "cpu/kernels/float_multiply.h"
#include "cpu/kernels/vector_math.h"

namespace surefoot::cpu {
namespace {

template <typename Function>
void map_run(float* x, size_t count, Function function) {
  for (size_t i = 0; i < count; i += kLanes) store(x + i, function(load(x + i)));
}

template <typename Function>
void map_runs(float* x, const float* y, size_t count, Function function) {
  for (size_t i = 0; i < count; i += kLanes) store(x + i, function(load(x + i), load(y + i)));
}

// The sum of vector_term(i) over the whole vectors, four at a time so that no addition waits, and of term(i) after.
template <typename VectorTerm, typename Term>
float sum_terms(size_t count, VectorTerm vector_term, Term term) {
  Floats sums[4] = {splat(0), splat(0), splat(0), splat(0)};
  size_t i = 0;
  for (; i + (4 * kLanes) <= count; i += 4 * kLanes) {
    SUREFOOT_UNROLL
    for (int v = 0; v < 4; ++v) sums[v] = add(sums[v], vector_term(i + (v * kLanes)));
  }
  for (; i + kLanes <= count; i += kLanes) sums[0] = add(sums[0], vector_term(i));
  float sum = sum_of(add(add(sums[0], sums[1]), add(sums[2], sums[3])));
  for (; i < count; ++i) sum += term(i);
  return sum;
}

// `pick` gives its second argument if either is NaN, so one order or the other keeps a NaN.
template <typename Pick>
Floats keeping_nan(Pick pick, Floats a, Floats b) {
  return as_floats(bit_or(as_ints(pick(a, b)), as_ints(pick(b, a))));
}

void apply_post_op(const sfp_post_op& post_op, float* x, size_t count) {
  const Floats a = splat(post_op.a);
  const Floats b = splat(post_op.b);
  switch (post_op.kind) {
    case SFP_POST_RELU:
      return map_run(x, count, [](Floats value) { return larger(splat(0), value); });
    case SFP_POST_GELU:
      return map_run(x, count, [](Floats value) { return gelu(value); });
    case SFP_POST_SILU:
      return map_run(x, count, [](Floats value) { return multiply(value, sigmoid(value)); });
    case SFP_POST_SIGMOID:
      return map_run(x, count, [](Floats value) { return sigmoid(value); });
    case SFP_POST_TANH:
      return map_run(x, count, [](Floats value) { return hyperbolic_tangent(value); });
    case SFP_POST_AFFINE:
      return map_run(x, count, [&](Floats value) { return multiply_add(a, value, b); });
    case SFP_POST_CLAMP:
      return map_run(x, count, [&](Floats value) { return smaller(b, larger(a, value)); });
  }
}

}  // namespace

void load_run(Elements from, size_t first, size_t count, float* run) {
  if (from.format == Format::kF32) {
    std::memcpy(run, from.data + (first * sizeof(float)), count * sizeof(float));
    return;
  }
  const Half* halves = reinterpret_cast<const Half*>(from.data) + first;
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(run + i, load(halves + i));
  for (; i < count; ++i) run[i] = to_float(halves[i]);
}

void store_run(const float* run, size_t count, Elements to, size_t first) {
  if (to.format == Format::kF32) {
    std::memcpy(to.data + (first * sizeof(float)), run, count * sizeof(float));
    return;
  }
  Half* halves = reinterpret_cast<Half*>(to.data) + first;
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(halves + i, load(run + i));
  for (; i < count; ++i) halves[i] = to_half(run[i]);
}

void join_runs(sfp_binary kind, float* x, const float* y, size_t count) {
  switch (kind) {
    case SFP_BINARY_ADD:
      return map_runs(x, y, count, [](Floats a, Floats b) { return add(a, b); });
    case SFP_BINARY_SUBTRACT:
      return map_runs(x, y, count, [](Floats a, Floats b) { return multiply_add(b, splat(-1), a); });
    case SFP_BINARY_MULTIPLY:
      return map_runs(x, y, count, [](Floats a, Floats b) { return multiply(a, b); });
    case SFP_BINARY_DIVIDE:
      return map_runs(x, y, count, [](Floats a, Floats b) { return divide(a, b); });
    case SFP_BINARY_MINIMUM:
      return map_runs(x, y, count, [](Floats a, Floats b) { return keeping_nan(smaller, a, b); });
    case SFP_BINARY_MAXIMUM:
      return map_runs(x, y, count, [](Floats a, Floats b) { return keeping_nan(larger, a, b); });
  }
}

void apply_post_ops(std::span<const sfp_post_op> post_ops, float* x, size_t count) {
  for (const sfp_post_op& post_op : post_ops) apply_post_op(post_op, x, count);
}

void center_and_scale(float* x, size_t count, float center, float scale) {
  map_run(x, count, [&](Floats value) { return multiply(add(value, splat(-center)), splat(scale)); });
}

void exponentiate(float* x, size_t count, float center) {
  map_run(x, count, [&](Floats value) { return exponential(add(value, splat(-center))); });
}

float largest_in(const float* x, size_t count) {
  Floats lanes = splat(-std::numeric_limits<float>::infinity());
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) lanes = larger(load(x + i), lanes);
  float largest = largest_of(lanes);
  for (; i < count; ++i) largest = std::max(largest, x[i]);
  return largest;
}

float sum_in(const float* x, size_t count, float center) {
  return sum_terms(
      count, [&](size_t i) { return add(load(x + i), splat(-center)); }, [&](size_t i) { return x[i] - center; });
}

float sum_of_squares(const float* x, size_t count, float center) {
  const auto squared = [&](size_t i) {
    const Floats difference = add(load(x + i), splat(-center));
    return multiply(difference, difference);
  };
  return sum_terms(count, squared, [&](size_t i) { return (x[i] - center) * (x[i] - center); });
}

float dot_runs(const float* x, const float* y, size_t count) {
  return sum_terms(
      count, [&](size_t i) { return multiply(load(x + i), load(y + i)); }, [&](size_t i) { return x[i] * y[i]; });
}

void multiply_rows(Rows a, Rows b, size_t rows, size_t depth, size_t columns, Rows c) {
  multiply_floats<float>({.a = a, .b = b.data, .b_stride = b.stride, .b_vector_stride = kLanes, .depth = depth, .c = c},
                         rows, rounded_up(columns, 2 * kLanes));
}

}  // namespace surefoot::cpu
