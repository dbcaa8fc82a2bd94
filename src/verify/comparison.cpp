#include "verify/comparison.h"

#include <cmath>
#include <limits>

namespace surefoot::verification {

Comparison compare(std::span<const float> actual, std::span<const float> expected, std::span<const float> tolerances) {
  Comparison found;
  double squares = 0;
  size_t finite = 0;
  size_t not_zero = 0;
  size_t covered = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(double{actual[i]} - expected[i]);
    double ratio = std::numeric_limits<double>::infinity();
    if (std::isfinite(error)) {
      if (tolerances[i] > 0 || error == 0) ratio = error == 0 ? 0 : error / tolerances[i];
      if (finite++ == 0 || error > found.max_error) {
        found.max_error = error;
        found.tolerance = tolerances[i];
      }
      squares += error * error;
    }
    if (i == 0 || ratio > found.ratio) {
      found.worst = {i, actual[i], expected[i], tolerances[i]};
      found.ratio = ratio;
    }
    if (ratio > 1) ++found.beyond;
    if (!std::isfinite(actual[i])) ++found.not_finite;
    if (expected[i] != 0) ++not_zero;
    if (std::abs(expected[i]) > tolerances[i]) ++covered;
  }
  if (finite > 0) found.rms_error = std::sqrt(squares / static_cast<double>(finite));
  if (not_zero > 0) found.coverage = static_cast<double>(covered) / static_cast<double>(not_zero);
  return found;
}

}  // namespace surefoot::verification
