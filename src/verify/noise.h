// What the sources behind tolerance.h share: the sizes of roundings, and the rules for the two costly kinds of op.
#pragma once

#include <span>
#include <vector>

#include "quant/weight_reader.h"
#include "verify/tolerance.h"

namespace surefoot::verification {

// One rounding, relative to the value. Each is a whole last place, since a GPU may round towards zero.
inline constexpr double kFloatStep = 0x1p-23;
inline constexpr double kHalfStep = 0x1p-10;
// A GPU may flush anything smaller to zero.
inline constexpr double kSmallestHalf = 0x1p-14;

// What a soft cap may be off by, relative to the cap: a GPU works it out from an exponential and a division.
inline constexpr double kCapStep = 8 * kFloatStep;

// Normal noise passes this many deviations three times in 10^12, and a large model's check has 10^8 elements.
inline constexpr double kDeviations = 7;

inline double squared(double value) { return value * value; }

// The variance of an error that is spread evenly up to `most`.
inline double even_noise(double most) { return most * most / 3; }

// A variance that leaves room for an error which may always be as large as `most`.
inline double bounded_noise(double most) { return squared(most / kDeviations); }

// A weight's rows as a back end multiplies by them: after any conversion.
class WeightRows {
 public:
  explicit WeightRows(const sfp_weight& weight);

  // Valid until the next call.
  std::span<const float> at(size_t row);

 private:
  WeightReader reader_;
  std::vector<std::byte> bytes_;
  std::vector<float> floats_;
};

// x times the transpose of `matrix`. Its values are only good to F32.
Estimate estimate_product(const Estimate& x, sfp_rows kind, const sfp_weight& matrix, Arithmetic arithmetic,
                          const Control& control);

void add_attention_noise(const sfp_op& op, const sfp_cache_layer& layer, const Operands& operands,
                         Arithmetic arithmetic, const Control& control, Estimate& result);

}  // namespace surefoot::verification
