// Functions of vectors, built from the primitives. NaN goes through each of them.
#pragma once

#include <algorithm>

#include "cpu/isa/isa.h"

namespace surefoot::cpu {

// Within 3e-7 of the true value from -87 to 88. It is exactly 0 at -88 and below, and stays finite above 88.
inline Floats exponential(Floats x) {
  x = smaller(splat(88), larger(splat(-88), x));
  const Ints twos = rounded(multiply(x, splat(1.44269504F)));
  // x = twos * ln 2 + rest, with ln 2 in two parts, of which the first multiplies exactly.
  Floats rest = multiply_add(to_floats(twos), splat(-0.693359375F), x);
  rest = multiply_add(to_floats(twos), splat(2.12194440e-4F), rest);
  Floats series = splat(1.0F / 720);
  SUREFOOT_UNROLL
  for (const float coefficient : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = multiply_add(series, rest, splat(coefficient));
  }
  return multiply(series, as_floats(shift_left(add(twos, splat_int(127)), 23)));
}

inline Floats silu(Floats x) { return divide(x, add(splat(1), exponential(multiply(x, splat(-1))))); }

// Joins the lanes pairwise.
template <typename Join>
SUREFOOT_INLINE float joined_lanes(Floats x, Join join) {
  float lanes[kLanes];
  store(lanes, x);
  SUREFOOT_UNROLL
  for (int half = kLanes / 2; half > 0; half /= 2) {
    SUREFOOT_UNROLL
    for (int i = 0; i < half; ++i) lanes[i] = join(lanes[i], lanes[half + i]);
  }
  return lanes[0];
}

inline float sum_of(Floats x) {
  return joined_lanes(x, [](float a, float b) { return a + b; });
}

// The exception: this may pass over a NaN.
inline float largest_of(Floats x) {
  return joined_lanes(x, [](float a, float b) { return std::max(a, b); });
}

}  // namespace surefoot::cpu
