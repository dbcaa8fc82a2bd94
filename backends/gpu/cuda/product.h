// The two ends of a multiply by weights: reading and rounding its rows, and storing its sums.
#pragma once

#include "gpu/cuda/common.h"

namespace surefoot::gpu::cuda {

// A row, with the gains of a norm that was folded into the multiply. The norm's scale is left for the sums.
class NormedRow {
 public:
  SUREFOOT_DEVICE NormedRow(Pointer<const float> x, uint32_t row, uint32_t columns, Pointer<const float> vectors,
                            uint32_t gains)
      : values_(x + (row * columns)),
        gains_(as<const Floats>(vectors + (gains == SFP_NONE ? 0 : gains))),
        columns_(columns),
        has_norm_(gains != SFP_NONE) {}

  [[nodiscard]] SUREFOOT_DEVICE bool has_norm() const { return has_norm_; }

  // Columns 4 * quad and on, and zeros past the row's end. Adds their squares, before the gains, to `squares`.
  SUREFOOT_DEVICE Floats read(uint32_t quad, float& squares) const {
    Floats values = {};
    Floats gains = {{1, 1, 1, 1}};
    const bool is_inside = quad * 4 < columns_;
    if (is_inside && has_norm_) gains = gains_[quad];
    if (is_inside && columns_ % 4 == 0) values = as<const Floats>(values_)[quad];
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      if (columns_ % 4 != 0 && (quad * 4) + i < columns_) values[i] = values_[(quad * 4) + i];
      squares += values[i] * values[i];
      values[i] *= gains[i];
    }
    return values;
  }

  // An epsilon below zero asks for the gains alone.
  [[nodiscard]] SUREFOOT_DEVICE float scale(float squares, float epsilon) const {
    return has_norm_ && epsilon >= 0 ? inverse_root((squares / static_cast<float>(columns_)) + epsilon) : 1;
  }

 private:
  Pointer<const float> values_;
  Pointer<const Floats> gains_;
  uint32_t columns_;
  bool has_norm_;
};

// The bits of the largest magnitude. They compare as the magnitudes do, with a NaN above all.
SUREFOOT_DEVICE uint32_t peak_bits(const Floats& values) {
  uint32_t peak = 0;
  SUREFOOT_UNROLL
  for (uint32_t i = 0; i < 4; ++i) peak = greater(peak, bits_of(values[i]) & 0x7FFFFFFF);
  return peak;
}

// Rounds values of up to a peak to signed bytes.
struct ByteRounding {
  SUREFOOT_DEVICE explicit ByteRounding(float peak)
      : scale(peak * (1.0F / 127)), multiplier(peak > 1e-35F ? 127 / peak : 0) {}

  [[nodiscard]] SUREFOOT_DEVICE uint32_t bytes_of(const Floats& values) const {
    // Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits.
    const auto code = [&](uint32_t i) { return bits_of((values[i] * multiplier) + 0x1.8p23F); };
    return choose_bytes(choose_bytes(code(0), code(1), 0x40), choose_bytes(code(2), code(3), 0x40), 0x5410);
  }

  float scale;
  float multiplier;
};

inline constexpr uint32_t kFourOnes = 0x01010101;

// Where one matrix's products go.
struct Target {
  uint32_t outputs;
  uint32_t row_length;  // Of the result.
  uint32_t first_column;
  uint32_t bias;  // In the vectors, or SFP_NONE.
};

// One element of a result. What its product is combined with is loaded first, and can be on its way meanwhile.
class Destination {
 public:
  // `a` has `vectors`, `y`, `result`, `combine` and `cap`. Past the target's outputs, nothing is read or stored.
  template <typename Arguments>
  SUREFOOT_DEVICE void load(const Arguments& a, const Target& target, uint32_t row, uint32_t output) {
    is_inside_ = output < target.outputs;
    at_ = (row * target.row_length) + target.first_column + output;
    bias_ = is_inside_ && target.bias != SFP_NONE ? a.vectors[target.bias + output] : 0;
    y_ = is_inside_ && (a.combine == Combine::kAddY || gates(a.combine)) ? a.y[at_] : 0;
  }

  template <typename Arguments>
  SUREFOOT_DEVICE void store(const Arguments& a, float value) const {
    if (!is_inside_) return;
    value += bias_;
    if (a.combine == Combine::kAddY) value += y_;
    if (gates(a.combine)) value *= opened(y_, a.combine == Combine::kGeluGateByY);
    if (a.combine == Combine::kGelu) value = gelu(value);
    if (a.combine == Combine::kCap) value = capped(value, a.cap);
    a.result[at_] = value;
  }

 private:
  SUREFOOT_DEVICE static bool gates(Combine combine) {
    return combine == Combine::kGateByY || combine == Combine::kGeluGateByY;
  }

  bool is_inside_;
  uint32_t at_;
  float bias_;
  float y_;
};

}  // namespace surefoot::gpu::cuda
