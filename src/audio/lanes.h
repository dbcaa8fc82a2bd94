// Four floats that are added and multiplied as one vector.
#pragma once

#include <array>
#include <cstddef>

namespace surefoot {

inline constexpr size_t kLanes = 4;

#if defined(__GNUC__) || defined(__clang__)
using Lanes = float __attribute__((vector_size(16)));
#else
// The same in standard C++, which leaves it to the compiler to find the vectors.
struct Lanes : std::array<float, kLanes> {
  friend Lanes operator+(Lanes a, Lanes b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}; }
  friend Lanes operator-(Lanes a, Lanes b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]}; }
  friend Lanes operator*(Lanes a, Lanes b) { return {a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]}; }
  friend Lanes operator+(Lanes a, float b) { return a + Lanes{b, b, b, b}; }
  friend Lanes operator*(Lanes a, float b) { return a * Lanes{b, b, b, b}; }
  friend Lanes& operator+=(Lanes& a, Lanes b) { return a = a + b; }
};
#endif

}  // namespace surefoot
