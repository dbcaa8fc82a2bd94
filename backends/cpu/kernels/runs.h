// More of the seam of kernels.h: kernels over a run of floats in a thread's scratch memory, which is padded as a row
// is. Tensors have no padding, and only the first two functions touch them.
#pragma once

#include <span>

#include "cpu/kernels/kernels.h"
#include "surefoot/plugin.h"

namespace surefoot::cpu {

// Elements in F32 or F16.
struct Elements {
  std::byte* data;
  Format format;
};

// These touch exactly `count` elements on either side.
void load_run(Elements from, size_t first, size_t count, float* run);
void store_run(const float* run, size_t count, Elements to, size_t first);

// Replaces x.
void join_runs(sfp_binary kind, float* x, const float* y, size_t count);
void apply_post_ops(std::span<const sfp_post_op> post_ops, float* x, size_t count);
// x becomes (x - center) * scale.
void center_and_scale(float* x, size_t count, float center, float scale);
// x becomes exp(x - center).
void exponentiate(float* x, size_t count, float center);

// It may pass over a NaN.
float largest_in(const float* x, size_t count);
// Of x - center.
float sum_in(const float* x, size_t count, float center);
float sum_of_squares(const float* x, size_t count, float center);
float dot_runs(const float* x, const float* y, size_t count);

// c += a b, where b has `depth` rows. Each row of b and c is taken to be padded.
void multiply_rows(Rows a, Rows b, size_t rows, size_t depth, size_t columns, Rows c);

}  // namespace surefoot::cpu
