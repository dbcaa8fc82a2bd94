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

inline Floats sigmoid(Floats x) { return divide(splat(1), add(splat(1), exponential(multiply(x, splat(-1))))); }

// It is e / (e + 2), where e = exp(2x) - 1 is worked out without the 1, so that small values keep their digits.
inline Floats hyperbolic_tangent(Floats x) {
  x = smaller(splat(20), larger(splat(-20), add(x, x)));
  const Ints twos = rounded(multiply(x, splat(1.44269504F)));
  Floats rest = multiply_add(to_floats(twos), splat(-0.693359375F), x);
  rest = multiply_add(to_floats(twos), splat(2.12194440e-4F), rest);
  Floats series = splat(1.0F / 5040);
  SUREFOOT_UNROLL
  for (const float coefficient : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F}) {
    series = multiply_add(series, rest, splat(coefficient));
  }
  const Floats power = as_floats(shift_left(add(twos, splat_int(127)), 23));
  const Floats grown = multiply_add(multiply(series, rest), power, add(power, splat(-1)));
  return divide(grown, add(grown, splat(2)));
}

inline Floats capped(Floats x, float cap) {
  return multiply(hyperbolic_tangent(multiply(x, splat(1 / cap))), splat(cap));
}

// GELU's approximation by tanh, which is x times the sigmoid of a cubic. The exponential stops growing, so x must
// too for the far tail to be 0.
inline Floats tanh_gelu(Floats x) {
  const Floats minus_cubic = multiply(x, multiply_add(multiply(x, x), splat(-0.0713548163F), splat(-1.59576912F)));
  return divide(larger(splat(-20), x), add(splat(1), exponential(minus_cubic)));
}

// It is max(x, 0) - |x| Q(|x|), where the normal distribution's upper tail Q(a) is t p(t) exp(-a^2 / 2) with
// t = 1 / (1 + a / 3). The polynomial is a least-squares fit, within 2e-7 of its own size up to a = 14.
inline Floats gelu(Floats x) {
  const Floats size = smaller(splat(14), as_floats(bit_and(as_ints(x), splat_int(INT32_MAX))));
  const Floats t = divide(splat(3), add(size, splat(3)));
  Floats tail = splat(-0.0234533157F);
  SUREFOOT_UNROLL
  for (const float coefficient : {0.132701769F, -0.277174741F, 0.225085765F, -0.0571765713F, 0.121354245F, 0.112095773F,
                                  0.133614168F, 0.132952929F}) {
    tail = multiply_add(tail, t, splat(coefficient));
  }
  const Floats minus_size = multiply(size, splat(-1));
  const Floats bell = exponential(multiply(multiply(minus_size, splat(0.5F)), size));
  return multiply_add(multiply(minus_size, multiply(tail, t)), bell, larger(splat(0), x));
}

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
