// What every kernel starts with: sums across threads, and arithmetic that keeps a NaN.
#pragma once

#include <algorithm>
#include <cmath>

#include SUREFOOT_CUDA_PRIMITIVES
#include "gpu/cuda/shapes.h"
#include "gpu/cuda/step.h"

namespace surefoot::gpu::cuda {

struct NothingShared {};

SUREFOOT_DEVICE uint32_t lane() { return thread() % kLanes; }
SUREFOOT_DEVICE uint32_t warp() { return thread() / kLanes; }

SUREFOOT_DEVICE uint32_t lesser(uint32_t a, uint32_t b) { return a < b ? a : b; }
SUREFOOT_DEVICE uint32_t greater(uint32_t a, uint32_t b) { return a > b ? a : b; }
SUREFOOT_DEVICE uint32_t parts_of(uint32_t count, uint32_t size) { return (count + size - 1) / size; }

struct Sum {
  SUREFOOT_DEVICE float operator()(float a, float b) const { return a + b; }
};

// It drops a NaN.
struct Largest {
  SUREFOOT_DEVICE float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Over each `width` neighbouring lanes, a power of two. The whole warp takes part.
template <typename Join>
SUREFOOT_DEVICE float across_lanes(float value, Join join, uint32_t width = kLanes) {
  SUREFOOT_UNROLL
  for (uint32_t mask = 1; mask < kLanes; mask *= 2) {
    if (mask < width) value = join(value, float_of(exchange(bits_of(value), mask)));
  }
  return value;
}

template <uint32_t kThreads>
using WarpShares = Array<float, kThreads / kLanes>;

// Over each `width` neighbouring threads, a power of two. The whole block takes part.
template <uint32_t kWarps, typename Join>
SUREFOOT_DEVICE float across_threads(float value, Join join, Array<float, kWarps>& shares,
                                     uint32_t width = kWarps * kLanes) {
  value = across_lanes(value, join, width);
  if (width <= kLanes) return value;
  if (lane() == 0) shares[warp()] = value;
  sync_block();
  const uint32_t first = thread() / width * (width / kLanes);
  value = shares[first];
  for (uint32_t other = 1; other < width / kLanes; ++other) value = join(value, shares[first + other]);
  sync_block();
  return value;
}

SUREFOOT_DEVICE float add_dot(float sum, const Floats& a, const Floats& b) {
  SUREFOOT_UNROLL
  for (uint32_t i = 0; i < 4; ++i) sum += a[i] * b[i];
  return sum;
}

SUREFOOT_DEVICE int32_t add_dot(int32_t sum, const Quad& a, const Quad& b) {
  SUREFOOT_UNROLL
  for (uint32_t i = 0; i < 4; ++i) sum = add_dot(sum, a[i], b[i]);
  return sum;
}

SUREFOOT_DEVICE Floats from_halves(uint32_t first, uint32_t second) {
  return {{low_half(first), high_half(first), low_half(second), high_half(second)}};
}

SUREFOOT_DEVICE float silu(float value) { return value / (1 + expf(-value)); }
SUREFOOT_DEVICE float gelu(float value) { return value * normal_distribution(value); }

// SiLU, or GELU's approximation by tanh, which is x times the sigmoid of a cubic.
SUREFOOT_DEVICE float opened(float gate, bool by_gelu) {
  return gate / (1 + expf(by_gelu ? gate * (-1.59576912F - (0.0713548163F * (gate * gate))) : -gate));
}

// cap * tanh(value / cap), to a few last places of the cap, in far less code than tanhf.
SUREFOOT_DEVICE float capped(float value, float cap) {
  const float decay = quick_exp2(fabsf(value) * (-2 * 1.44269504F / cap));
  return (value < 0 ? -cap : cap) * ((1 - decay) / (1 + decay));
}

#ifdef SUREFOOT_TENSOR_CORES
// Adds a 16x16 matrix times a 16x8 one. With g = lane / 4 and t = lane % 4, a lane has columns 2t and 2t + 1:
//   of `a`, in rows g and g + 8, and then the same eight columns on;
//   of `sums`, in rows g and g + 8.
// Of the other matrix it has column g: rows 2t and 2t + 1 in b0, and eight rows on in b1.
SUREFOOT_DEVICE void add_product(Floats& sums, const Quad& a, uint32_t b0, uint32_t b1) {
  if (has_deep_mma()) return mma_16x8x16(sums, a, b0, b1);
  mma_16x8x8(sums, a[0], a[1], b0);
  mma_16x8x8(sums, a[2], a[3], b1);
}
#endif

}  // namespace surefoot::gpu::cuda
