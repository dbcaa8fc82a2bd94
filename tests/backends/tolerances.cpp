#include "backends/tolerances.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/subjects.h"

namespace surefoot::test {
namespace {

// How far a dot product may stray: six deviations of the noise from rounding each run to `levels` steps either side of
// zero, and a few roundings at the size of the terms, where a weight counts as its row's largest because of offsets.
double dot_tolerance(std::span<const float> x, std::span<const float> weights, double levels) {
  const auto largest = [](std::span<const float> values) {
    return std::abs(std::ranges::max(values, {}, [](float value) { return std::abs(value); }));
  };
  double variance = 0;
  double size = 0;
  for (size_t first = 0; first < x.size(); first += 32) {
    const std::span<const float> run = x.subspan(first, std::min<size_t>(32, x.size() - first));
    const double step = largest(run) / levels;
    for (size_t i = 0; i < run.size(); ++i) {
      variance += step * weights[first + i] * step * weights[first + i] / 12;
      size += std::abs(run[i]);
    }
  }
  return (6 * std::sqrt(variance)) + (4 * kEpsilon * size * largest(weights));
}

// The worst case, since a run of equal weights is rounded all one way: half a unit in the last place of both factors
// of each term and, where halves do the summing, of each partial sum of a run's even and odd terms.
double halves_tolerance(std::span<const float> x, std::span<const float> weights, bool sums_in_halves) {
  double size = 0;
  std::array<double, 2> sums = {};
  for (size_t i = 0; i < x.size(); ++i) {
    if (i % 32 == 0) sums = {};
    const double term = double{x[i]} * weights[i];
    sums[i % 2] += term;
    size += (2 * std::abs(term)) + (sums_in_halves ? std::abs(sums[i % 2]) : 0);
  }
  return size * 0x1p-11;
}

}  // namespace

std::vector<float> on_byte_grid(std::vector<float> values, size_t columns) {
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t row = i / columns;
    const float step = std::ldexp(1.0F, -5 - static_cast<int>(i % columns / 32 % 3));
    float code = i % columns % 16 == row % 16 ? 127 : std::clamp(std::round(values[i] * 40), -127.0F, 127.0F);
    if (row < 2) code = row == 0 ? 127 : -127;
    values[i] = code * step;
  }
  return values;
}

double product_tolerance(const std::string& subject, Format format, uint32_t height, std::span<const float> x,
                         std::span<const float> weights, double levels) {
  const uint32_t halves = features_of(subject) & (SFP_FEATURE_FP16 | SFP_FEATURE_COOPERATIVE_MATRIX);
  if (halves == 0 || height <= 4 || format == Format::kF32) return dot_tolerance(x, weights, levels);
  return dot_tolerance(x, weights, 1e9) + halves_tolerance(x, weights, halves == SFP_FEATURE_FP16);
}

// A rounding is spread evenly up to 2^-11 of its value. Six deviations of a score's error move a weight of at most a
// half from one value under 5 to another, and a weight's own error counts in full.
double attention_rounding(const std::string& subject) {
  if (subject != "cuda_cooperative_matrix") return 0;
  return ((6 * 2 / std::sqrt(3.0) / 2) + 1) * 0x1p-11 * 5;
}

}  // namespace surefoot::test
