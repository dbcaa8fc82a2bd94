// How far a product may stray, from the arithmetic that a back end is allowed: floats, activations in 8-bit groups of
// up to 32 and, on a GPU that says so, halves.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "quant/format.h"

namespace surefoot::test {

inline constexpr double kEpsilon = std::numeric_limits<float>::epsilon();

// The rows of an input over several steps, kept for working out tolerances.
struct Rows {
  size_t columns;
  std::vector<float> values;

  [[nodiscard]] std::span<const float> at(size_t row) const {
    return std::span(values).subspan(row * columns, columns);
  }
};

// Moves the values onto grids that 8 bits hold exactly, in groups of 16 or 32. The first two rows are all extremes.
std::vector<float> on_byte_grid(std::vector<float> values, size_t columns);

// Of `x` times `weights` in a step of `height` rows, where activations are rounded to `levels` steps either side of
// zero.
double product_tolerance(const std::string& subject, Format format, uint32_t height, std::span<const float> x,
                         std::span<const float> weights, double levels);

// What attention may stray by beyond floats' errors, where tensor cores round its queries and weights to halves. It
// holds for normal inputs, and scores with a deviation of up to 2. 0 for other subjects.
double attention_rounding(const std::string& subject);

}  // namespace surefoot::test
