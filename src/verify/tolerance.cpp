#include "verify/tolerance.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/error.h"
#include "verify/noise.h"

namespace surefoot::verification {
namespace {

// Adds `variance(track, index)` to each element.
template <typename Variance>
void add_to_each(Estimate& result, const Variance& variance) {
  for (size_t track = 0; track < result.variances.size(); ++track) {
    std::vector<float>& variances = result.variances[track].values;
    for (size_t i = 0; i < variances.size(); ++i) variances[i] += static_cast<float>(variance(track, i));
  }
}

double variance_at(const Estimate& estimate, size_t track, size_t index) {
  return estimate.variances[track].values[index];
}

double sum_of_squares(std::span<const float> values) {
  double total = 0;
  for (const float value : values) total += squared(value);
  return total;
}

// A weight is a product less an offset, and either may be twice the row's largest weight.
void add_embed_noise(Estimate& result) {
  std::vector<double> largest(result.values.rows());
  for (size_t row = 0; row < largest.size(); ++row) {
    for (const float value : result.values.row(row)) largest[row] = std::max<double>(largest[row], std::abs(value));
  }
  add_to_each(result,
              [&](size_t, size_t i) { return bounded_noise(4 * kFloatStep * largest[i / result.values.columns]); });
}

void add_norm_noise(const Graph& graph, const sfp_op& op, const Estimate& x, Estimate& result) {
  std::vector<float> gains(op.columns, 1);
  if (op.weights[0] != SFP_NONE) std::ranges::copy(WeightRows(graph.weights()[op.weights[0]]).at(0), gains.begin());
  // After an outlier, each square may be lost from the sum entirely. The root halves that error.
  const double relative = (8 + (op.columns / 4.0)) * kFloatStep;
  for (size_t row = 0; row < x.values.rows(); ++row) {
    const std::span<const float> values = x.values.row(row);
    const double total = sum_of_squares(values) + (double{op.epsilon} * op.columns);
    for (size_t track = 0; track < result.variances.size(); ++track) {
      // An error in one feature moves all of them through the root, by that feature's part in the sum.
      const std::span<const float> noise = x.variances[track].row(row);
      double common = 0;
      for (size_t c = 0; c < op.columns; ++c) common += squared(values[c]) / total * noise[c];
      for (size_t c = 0; c < op.columns; ++c) {
        const double part = squared(values[c]) / total;
        const double carried = std::max((noise[c] * (1 - (2 * part))) + (part * common), 0.0);
        result.variances[track].row(row)[c] += static_cast<float>((squared(gains[c]) * op.columns / total * carried) +
                                                                  bounded_noise(relative * result.values.row(row)[c]));
      }
    }
  }
}

// It is an RMS norm of the centred values. The mean is a sum too, whose error the gains carry to every feature.
void add_layer_norm_noise(const Graph& graph, const sfp_op& op, const Estimate& x, Estimate& result) {
  WeightRows gain_row(graph.weights()[op.weights[0]]);
  WeightRows bias_row(graph.weights()[op.weights[1]]);
  const std::span<const float> gains = gain_row.at(0);
  const std::span<const float> bias = bias_row.at(0);
  Estimate centred = x;
  std::vector<double> mean_errors;
  for (size_t row = 0; row < x.values.rows(); ++row) {
    const std::span<float> values = centred.values.row(row);
    const double size = std::sqrt(sum_of_squares(values) / op.columns);
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / op.columns;
    for (float& value : values) value -= static_cast<float>(mean);
    const double root = std::sqrt((sum_of_squares(values) / op.columns) + op.epsilon);
    mean_errors.push_back((8 + std::sqrt(op.columns)) * kFloatStep * size / root);
    for (Matrix& track : centred.variances) {
      const std::span<float> noise = track.row(row);
      const double of_mean = std::accumulate(noise.begin(), noise.end(), 0.0) / squared(op.columns);
      for (float& variance : noise) variance += static_cast<float>(of_mean);
    }
  }
  Estimate unbiased = Estimate::exact(result.values, result.variances.size());
  for (size_t i = 0; i < unbiased.values.values.size(); ++i) unbiased.values.values[i] -= bias[i % op.columns];
  add_norm_noise(graph, op, centred, unbiased);
  add_to_each(result, [&](size_t track, size_t i) {
    return variance_at(unbiased, track, i) +
           bounded_noise((mean_errors[i / op.columns] * std::abs(gains[i % op.columns])) +
                         (2 * kFloatStep * std::abs(result.values.values[i])));
  });
}

// GELU bends, so the sum's error counts at its full reach.
void add_gelu_noise(const Graph& graph, const sfp_op& op, const Estimate& product, Estimate& result) {
  std::vector<float> bias(op.columns);
  if (op.weights[1] != SFP_NONE) std::ranges::copy(WeightRows(graph.weights()[op.weights[1]]).at(0), bias.begin());
  const auto gelu = [](double value) { return value * std::erfc(-value / std::numbers::sqrt2) / 2; };
  add_to_each(result, [&](size_t track, size_t i) {
    const double sum = double{product.values.values[i]} + bias[i % op.columns];
    const double reach = (kDeviations * std::sqrt(variance_at(product, track, i))) + (4 * kFloatStep * std::abs(sum));
    const double moved = std::max(std::abs(gelu(sum + reach) - gelu(sum)), std::abs(gelu(sum - reach) - gelu(sum)));
    return bounded_noise(moved + ((16 + squared(std::min(sum, 0.0))) * kFloatStep * std::abs(result.values.values[i])));
  });
}

void add_position_noise(const Estimate& x, Estimate& result) {
  add_to_each(result, [&](size_t track, size_t i) {
    return variance_at(x, track, i) +
           bounded_noise(2 * kFloatStep * (std::abs(x.values.values[i]) + std::abs(result.values.values[i])));
  });
}

void add_taps_noise(const Estimate& even, const Estimate& odd, Estimate& result) {
  const size_t columns = even.values.columns;
  add_to_each(result, [&](size_t track, size_t i) {
    if (i % 3 != 0) return variance_at(i % 3 == 1 ? even : odd, track, i / 3);
    return i / 3 < columns ? 0 : variance_at(odd, track, (i / 3) - columns);
  });
}

void add_linear_noise(const Estimate& product, const Estimate* residual, Estimate& result) {
  add_to_each(result, [&](size_t track, size_t i) {
    double size = std::abs(result.values.values[i]) + std::abs(product.values.values[i]);
    if (residual != nullptr) size += std::abs(residual->values.values[i]);
    return variance_at(product, track, i) + (residual != nullptr ? variance_at(*residual, track, i) : 0) +
           bounded_noise(4 * kFloatStep * size);
  });
}

void add_gate_noise(const Estimate& gates, const Estimate& ups, Estimate& result) {
  add_to_each(result, [&](size_t track, size_t i) {
    const double gate = gates.values.values[i];
    const double up = ups.values.values[i];
    // silu bends, and the two errors come from the same activations. So both count at their full reach, together.
    const double gate_reach = kDeviations * std::sqrt(variance_at(gates, track, i));
    const double up_reach = kDeviations * std::sqrt(variance_at(ups, track, i));
    const auto silu = [](double value) { return value / (1 + std::exp(-value)); };
    const double middle = silu(gate);
    const double moved =
        std::max(std::abs(silu(gate + gate_reach) - middle), std::abs(silu(gate - gate_reach) - middle));
    // Vulkan allows an exponential 3 + 2 |x| last places, and a division 2.5.
    const double own = (12 + (2 * std::abs(gate))) * kFloatStep * std::abs(result.values.values[i]);
    return bounded_noise((moved * (std::abs(up) + up_reach)) + (std::abs(middle) * up_reach) + own);
  });
}

void add_rope_noise(const Graph& graph, const sfp_op& op, const Estimate& x, Estimate& result) {
  const float* frequencies = graph.view().constants + op.frequencies;
  add_to_each(result, [&](size_t track, size_t i) {
    const size_t feature = i % op.head_size;
    if (feature >= size_t{2} * op.pairs) return variance_at(x, track, i);
    const size_t pair = op.interleaved != 0 ? feature / 2 : feature % op.pairs;
    const size_t partner = i - feature + (op.interleaved != 0 ? feature ^ 1U : (feature + op.pairs) % (2 * op.pairs));
    const size_t position = i / op.columns;
    const double kept = squared(std::cos(static_cast<double>(position) * frequencies[pair]));
    return std::lerp(variance_at(x, track, partner), variance_at(x, track, i), kept) +
           bounded_noise(16 * kFloatStep * std::hypot(x.values.values[i], x.values.values[partner]));
  });
}

// The outputs are the last rows.
void add_select_noise(const Estimate& x, Estimate& result) {
  const size_t skipped = x.values.values.size() - result.values.values.size();
  add_to_each(result, [&](size_t track, size_t i) { return variance_at(x, track, skipped + i); });
}

}  // namespace

Arithmetic arithmetic_of(const sfp_device_info& device) {
  return {.bytes = device.kind == SFP_DEVICE_CPU || (device.features & SFP_FEATURE_INTEGER_DOT) != 0,
          .halves = (device.features & (SFP_FEATURE_FP16 | SFP_FEATURE_COOPERATIVE_MATRIX)) != 0,
          .words = device.kind == SFP_DEVICE_CPU};
}

Estimate Estimate::exact(Matrix values, size_t tracks) {
  std::vector<Matrix> variances(tracks, Matrix::zeros(values.rows(), values.columns));
  return {std::move(values), std::move(variances)};
}

void add_noise(const Graph& graph, const sfp_op& op, const Operands& operands, Arithmetic arithmetic,
               const Control& control, Estimate& result) {
  const auto product = [&](size_t weight) {
    return estimate_product(*operands.x, op.rows, graph.weights()[op.weights[weight]], arithmetic, control);
  };
  switch (op.kind) {
    case SFP_OP_EMBED:
      add_embed_noise(result);
      break;
    case SFP_OP_RMS_NORM:
      add_norm_noise(graph, op, *operands.x, result);
      break;
    case SFP_OP_LINEAR:
      op.gelu != 0 ? add_gelu_noise(graph, op, product(0), result) : add_linear_noise(product(0), operands.y, result);
      break;
    case SFP_OP_LAYER_NORM:
      add_layer_norm_noise(graph, op, *operands.x, result);
      break;
    case SFP_OP_POSITION:
      add_position_noise(*operands.x, result);
      break;
    case SFP_OP_TAPS:
      add_taps_noise(*operands.x, *operands.y, result);
      break;
    case SFP_OP_GATED_LINEAR:
      add_gate_noise(product(0), product(1), result);
      break;
    case SFP_OP_GATE:
      add_gate_noise(*operands.x, *operands.y, result);
      break;
    case SFP_OP_ROPE:
      add_rope_noise(graph, op, *operands.x, result);
      break;
    case SFP_OP_ATTENTION:
      add_attention_noise(op, graph.view().cache_layers[op.layer], operands, arithmetic, control, result);
      break;
    case SFP_OP_SELECT:
      add_select_noise(*operands.x, result);
      break;
    default:
      fail(SF_ERROR_INTERNAL, "op {} is of a kind that has no tolerance", op.name);
  }
}

void Drift::add(const Matrix& values, const Matrix& variances) {
  // Where a block selects rows, it is the last ones.
  if (shares_.size() > values.rows())
    shares_.erase(shares_.begin(), shares_.end() - static_cast<ptrdiff_t>(values.rows()));
  shares_.resize(values.rows());
  for (size_t row = 0; row < values.rows(); ++row) {
    const std::span<const float> noise = variances.row(row);
    const double energy = sum_of_squares(values.row(row));
    if (energy > 0) shares_[row] += std::accumulate(noise.begin(), noise.end(), 0.0) / energy;
  }
}

Matrix Drift::variances_of(const Matrix& values) const {
  Matrix variances = Matrix::zeros(values.rows(), values.columns);
  for (size_t row = 0; row < values.rows(); ++row) {
    const double mean_square = sum_of_squares(values.row(row)) / static_cast<double>(values.columns);
    std::ranges::fill(variances.row(row), static_cast<float>(shares_.at(row) * mean_square));
  }
  return variances;
}

Matrix tolerances_from(Matrix variances, Reach reach) {
  // The variances are floats, which cannot hold the square of anything much smaller.
  constexpr double kLeast = 1e-18;
  const double deviations = reach == Reach::kOneOp ? kDeviations : 2 * kDeviations;
  for (float& value : variances.values) {
    value = std::isnan(value) ? INFINITY : static_cast<float>((deviations * std::sqrt(double{value})) + kLeast);
  }
  return variances;
}

}  // namespace surefoot::verification
