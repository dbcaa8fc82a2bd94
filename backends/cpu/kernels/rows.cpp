// Kernels that pass over each row once. They are bound by the caches.

#include <xmmintrin.h>

#include <cmath>

#include "cpu/kernels/kernels.h"
#include "cpu/kernels/vector_math.h"

namespace surefoot::cpu {

void prepare_thread() { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }

void rms_norm(const float* x, const float* gains, float epsilon, size_t columns, float* out) {
  Floats lanes = splat(0);
  size_t c = 0;
  for (; c + kLanes <= columns; c += kLanes) lanes = multiply_add(load(x + c), load(x + c), lanes);
  float squares = sum_of(lanes);
  for (; c < columns; ++c) squares += x[c] * x[c];

  const Floats scale = splat(1 / std::sqrt((squares / static_cast<float>(columns)) + epsilon));
  for (c = 0; c < columns; c += kLanes) store(out + c, multiply(multiply(load(x + c), scale), load(gains + c)));
}

void to_halves(const float* x, size_t columns, Half* out) {
  for (size_t c = 0; c < columns; c += kLanes) store(out + c, load(x + c));
}

void gate_rows(Rows gates, Rows ups, size_t rows, size_t columns, Rows out) {
  for (size_t r = 0; r < rows; ++r) {
    for (size_t c = 0; c < columns; c += kLanes)
      store(out[r] + c, multiply(silu(load(gates[r] + c)), load(ups[r] + c)));
  }
}

void add_rows(Rows sums, const float* bias, Rows residual, size_t rows, size_t columns, Rows out) {
  for (size_t r = 0; r < rows; ++r) {
    for (size_t c = 0; c < columns; c += kLanes) {
      Floats sum = load(sums[r] + c);
      if (bias != nullptr) sum = add(sum, load(bias + c));
      if (residual.data != nullptr) sum = add(sum, load(residual[r] + c));
      store(out[r] + c, sum);
    }
  }
}

}  // namespace surefoot::cpu
