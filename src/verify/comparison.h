// How far some values are from those expected, each against a tolerance of its own. It knows no op and no device.
#pragma once

#include <cstddef>
#include <span>

namespace surefoot::verification {

struct Comparison {
  struct Element {
    size_t index = 0;
    float actual = 0;
    float expected = 0;
    float tolerance = 0;
  };

  size_t beyond = 0;      // Elements outside their tolerance. One that is not finite, on either side, always is.
  size_t not_finite = 0;  // Of the actual values.
  double max_error = 0;   // These three are over the finite elements.
  double rms_error = 0;
  double tolerance = 0;  // Of the element with the largest error.
  Element worst;         // The first element whose error is the largest share of its tolerance,
  double ratio = 0;      // and that share.
  double coverage = 1;   // Of the expected values that are not zero, the share for which a zero would be beyond.
};

// The three have one length.
Comparison compare(std::span<const float> actual, std::span<const float> expected, std::span<const float> tolerances);

}  // namespace surefoot::verification
