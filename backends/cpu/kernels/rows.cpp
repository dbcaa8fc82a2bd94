// Kernels that pass over each row once. They are bound by the caches.

#include <cmath>

#include "cpu/isa/subnormals.h"
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/runs.h"
#include "cpu/kernels/vector_math.h"

namespace surefoot::cpu {

void prepare_thread() { flush_subnormals(); }

void rms_norm(const float* x, const float* gains, float epsilon, size_t columns, float* out) {
  Floats lanes = splat(0);
  size_t c = 0;
  for (; c + kLanes <= columns; c += kLanes) lanes = multiply_add(load(x + c), load(x + c), lanes);
  float squares = sum_of(lanes);
  for (; c < columns; ++c) squares += x[c] * x[c];

  const float scale = 1 / std::sqrt((squares / static_cast<float>(columns)) + epsilon);
  for (c = 0; c + kLanes <= columns; c += kLanes) {
    store(out + c, multiply(multiply(load(x + c), splat(scale)), load(gains + c)));
  }
  for (; c < columns; ++c) out[c] = x[c] * scale * gains[c];
}

void layer_norm(const float* x, const float* gains, const float* bias, float epsilon, size_t columns, float* out) {
  const float mean = sum_in(x, columns, 0) / static_cast<float>(columns);
  const Floats scale = splat(1 / std::sqrt((sum_of_squares(x, columns, mean) / static_cast<float>(columns)) + epsilon));
  for (size_t c = 0; c < columns; c += kLanes) {
    store(out + c, multiply_add(multiply(add(load(x + c), splat(-mean)), scale), load(gains + c), load(bias + c)));
  }
}

void gate_rows(sfp_gating gating, Rows gates, Rows ups, size_t rows, size_t columns, Rows out) {
  const auto gate_by = [&](auto opened) {
    for (size_t r = 0; r < rows; ++r) {
      for (size_t c = 0; c < columns; c += kLanes) {
        store(out[r] + c, multiply(opened(load(gates[r] + c)), load(ups[r] + c)));
      }
    }
  };
  if (gating == SFP_GATING_TANH_GELU) {
    gate_by([](Floats gate) { return tanh_gelu(gate); });
  } else {
    gate_by([](Floats gate) { return silu(gate); });
  }
}

void cap_rows(Rows x, float cap, size_t rows, size_t columns) {
  for (size_t r = 0; r < rows; ++r) {
    for (size_t c = 0; c < columns; c += kLanes) store(x[r] + c, capped(load(x[r] + c), cap));
  }
}

void gelu_rows(Rows sums, const float* bias, size_t rows, size_t columns, Rows out) {
  for (size_t r = 0; r < rows; ++r) {
    for (size_t c = 0; c < columns; c += kLanes) {
      store(out[r] + c, gelu(add(load(sums[r] + c), bias != nullptr ? load(bias + c) : splat(0))));
    }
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
