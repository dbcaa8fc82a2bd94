// The noise of a matrix multiply. An error in an activation reaches each sum times a weight, so the variances of the
// activations times the squares of the weights give the variances of the sums.

#include <algorithm>
#include <array>
#include <cmath>

#include "verify/noise.h"

namespace surefoot::verification {
namespace {

constexpr size_t kByteGroup = 32;
// Of a product that is taken in halves: two operands, the product, and up to 16 partial sums that it is part of.
constexpr double kHalfRoundings = 19;

// In partial sums, which the compiler keeps in vectors.
float quick_dot(std::span<const float> a, std::span<const float> b) {
  std::array<float, 16> sums{};
  size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
#pragma GCC unroll 16
    for (size_t j = 0; j < sums.size(); ++j) sums[j] += a[i + j] * b[i + j];
  }
  float total = 0;
  for (; i < a.size(); ++i) total += a[i] * b[i];
  for (const float sum : sums) total += sum;
  return total;
}

float largest_magnitude(std::span<const float> values) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// What a row may lose of any half, once it is scaled so that its largest value is 32 or more.
double flushing_noise(std::span<const float> x) { return even_noise(kSmallestHalf * largest_magnitude(x) / 32); }

// The noise of one row of activations that grows with the square of the weight that each one meets.
void add_activation_noise(std::span<const float> x, Arithmetic arithmetic, std::span<float> variances) {
  // A term is part of up to x.size() partial sums, each of which is rounded.
  double relative = static_cast<double>(x.size()) * even_noise(kFloatStep);
  double floor = 0;
  if (arithmetic.halves) {
    relative += kHalfRoundings * even_noise(kHalfStep);
    floor = flushing_noise(x);
  }
  for (size_t first = 0; first < x.size(); first += kByteGroup) {
    const std::span<const float> group = x.subspan(first, std::min(kByteGroup, x.size() - first));
    const double rounding = arithmetic.bytes ? even_noise(largest_magnitude(group) / 127.0 / 2) : 0;
    for (size_t i = 0; i < group.size(); ++i) {
      variances[first + i] += static_cast<float>((relative * squared(group[i])) + floor + rounding);
    }
  }
}

// The rest of the noise in a sum over one row of activations.
class SumNoise {
 public:
  SumNoise(std::span<const float> x, bool halves) : relative_(static_cast<double>(x.size()) * even_noise(kFloatStep)) {
    for (const float value : x) size_ += std::abs(value);
    if (!halves) return;
    // Rounding towards zero shrinks a sum of 16 halves by up to half of its 16 roundings.
    relative_ += bounded_noise(8 * kHalfStep);
    flushed_ = (quick_dot(x, x) * even_noise(kSmallestHalf)) + (static_cast<double>(x.size()) * flushing_noise(x));
  }

  // A block format's offsets are summed apart from its codes, so each weight counts as its row's largest.
  [[nodiscard]] double of(double sum, double largest_weight) const {
    return (relative_ * squared(sum)) + flushed_ + bounded_noise(4 * kFloatStep * size_ * largest_weight);
  }

 private:
  double relative_;
  double flushed_ = 0;  // Of small weights, and of small partial sums.
  double size_ = 0;
};

}  // namespace

WeightRows::WeightRows(const sfp_weight& weight)
    : reader_(weight), bytes_(reader_.row_bytes()), floats_(weight.columns) {}

std::span<const float> WeightRows::at(size_t row) {
  reader_.read(row, bytes_);
  decode(reader_.format(), bytes_.data(), floats_);
  return floats_;
}

Estimate estimate_product(const Estimate& x, sfp_rows kind, const sfp_weight& matrix, Arithmetic arithmetic,
                          const Control& control) {
  const size_t rows = x.values.rows();
  const bool bytes = arithmetic.bytes && !info(Format{matrix.format}).is_float();
  std::vector<Matrix> inputs = x.variances;
  std::vector<SumNoise> sums;
  for (size_t row = 0; row < rows; ++row) {
    const bool halves =
        arithmetic.halves && Format{matrix.format} != Format::kF32 && (row + 1 < rows || kind == SFP_ROW_PER_FRAME);
    for (Matrix& track : inputs) add_activation_noise(x.values.row(row), {bytes, halves}, track.row(row));
    sums.emplace_back(x.values.row(row), halves);
  }

  Estimate product = Estimate::exact(Matrix::zeros(rows, matrix.rows), inputs.size());
  WeightRows reader(matrix);
  std::vector<float> squares(matrix.columns);
  for (size_t output = 0; output < matrix.rows; ++output) {
    control.stop_if_cancelled();
    const std::span<const float> weights = reader.at(output);
    std::ranges::transform(weights, squares.begin(), [](float weight) { return weight * weight; });
    const float largest = largest_magnitude(weights);
    for (size_t row = 0; row < rows; ++row) {
      const float sum = quick_dot(x.values.row(row), weights);
      const auto rest = static_cast<float>(sums[row].of(sum, largest));
      product.values.row(row)[output] = sum;
      for (size_t track = 0; track < inputs.size(); ++track) {
        product.variances[track].row(row)[output] = quick_dot(inputs[track].row(row), squares) + rest;
      }
    }
  }
  return product;
}

}  // namespace surefoot::verification
