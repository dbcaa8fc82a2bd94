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

// A weight is a product less an offset, and either may be twice the row's largest weight. A scale rounds again.
void add_embed_noise(const sfp_op& op, Estimate& result) {
  const double step = (op.scale == 1 ? 4 : 5) * kFloatStep;
  std::vector<double> largest(result.values.rows());
  for (size_t row = 0; row < largest.size(); ++row) {
    for (const float value : result.values.row(row)) largest[row] = std::max<double>(largest[row], std::abs(value));
  }
  add_to_each(result, [&](size_t, size_t i) { return bounded_noise(step * largest[i / result.values.columns]); });
}

// `y` is the residual, or null.
void add_norm_noise(const Graph& graph, const sfp_op& op, const Estimate& x, const Estimate* y, Estimate& result) {
  const size_t size = op.head_size != 0 ? op.head_size : op.columns;
  std::vector<float> gains(size, 1);
  if (op.weights[0] != SFP_NONE) std::ranges::copy(WeightRows(graph.weights()[op.weights[0]]).at(0), gains.begin());
  for (float& gain : gains) gain += op.gain_offset;
  // After an outlier, each square may be lost from the sum entirely. The root halves that error.
  const auto count = static_cast<double>(size);
  const double relative = (8 + (count / 4)) * kFloatStep;
  for (size_t first = 0; first < x.values.values.size(); first += size) {
    const auto values = std::span(x.values.values).subspan(first, size);
    const double total = sum_of_squares(values) + (op.epsilon * count);
    for (size_t track = 0; track < result.variances.size(); ++track) {
      // An error in one feature moves all of them through the root, by that feature's part in the sum.
      const auto noise = std::span(x.variances[track].values).subspan(first, size);
      double common = 0;
      for (size_t c = 0; c < size; ++c) common += squared(values[c]) / total * noise[c];
      for (size_t c = 0; c < size; ++c) {
        const double part = squared(values[c]) / total;
        const double carried = std::max((noise[c] * (1 - (2 * part))) + (part * common), 0.0);
        const double normed = values[c] * std::sqrt(count / total) * gains[c];
        const double added = y != nullptr ? 2 * kFloatStep * std::abs(result.values.values[first + c]) : 0;
        result.variances[track].values[first + c] += static_cast<float>(
            (squared(gains[c]) * count / total * carried) + bounded_noise((relative * std::abs(normed)) + added) +
            (y != nullptr ? variance_at(*y, track, first + c) : 0));
      }
    }
  }
}

// It is an RMS norm of the centred values. The mean is a sum too, whose error the gains carry to every feature.
void add_layer_norm_noise(const Graph& graph, const sfp_op& op, const Estimate& x, Estimate& result) {
  WeightRows gain_row(graph.weights()[op.weights[0]]);
  const std::span<const float> gains = gain_row.at(0);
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
  add_norm_noise(graph, op, centred, nullptr, unbiased);
  add_to_each(result, [&](size_t track, size_t i) {
    return variance_at(unbiased, track, i) +
           bounded_noise((mean_errors[i / op.columns] * std::abs(gains[i % op.columns])) +
                         (2 * kFloatStep * std::abs(result.values.values[i])));
  });
}

void add_gain_noise(const Graph& graph, const sfp_op& op, const Estimate& x, Estimate& result) {
  WeightRows gain_row(graph.weights()[op.weights[0]]);
  const std::span<const float> gains = gain_row.at(0);
  add_to_each(result, [&](size_t track, size_t i) {
    return (squared(gains[i % op.columns]) * variance_at(x, track, i)) +
           bounded_noise(2 * kFloatStep * std::abs(result.values.values[i]));
  });
}

// A linear's sums with their bias, and what may become of each: `error(sum, reach, result)`, where the sum may be off
// by `reach`. What follows the sum bends, so that error counts in full.
template <typename Error>
void add_bent_noise(const Graph& graph, const sfp_op& op, const Estimate& product, Estimate& result,
                    const Error& error) {
  std::vector<float> bias(op.columns);
  if (op.weights[1] != SFP_NONE) std::ranges::copy(WeightRows(graph.weights()[op.weights[1]]).at(0), bias.begin());
  add_to_each(result, [&](size_t track, size_t i) {
    const double sum = double{product.values.values[i]} + bias[i % op.columns];
    const double reach = (kDeviations * std::sqrt(variance_at(product, track, i))) + (4 * kFloatStep * std::abs(sum));
    return bounded_noise(error(sum, reach, result.values.values[i]));
  });
}

template <typename Function>
double moved_by(const Function& function, double at, double reach) {
  const double middle = function(at);
  return std::max(std::abs(function(at + reach) - middle), std::abs(function(at - reach) - middle));
}

void add_gelu_noise(const Graph& graph, const sfp_op& op, const Estimate& product, Estimate& result) {
  const auto gelu = [](double value) { return value * std::erfc(-value / std::numbers::sqrt2) / 2; };
  add_bent_noise(graph, op, product, result, [&](double sum, double reach, double value) {
    return moved_by(gelu, sum, reach) + ((16 + squared(std::min(sum, 0.0))) * kFloatStep * std::abs(value));
  });
}

void add_cap_noise(const Graph& graph, const sfp_op& op, const Estimate& product, Estimate& result) {
  const auto capped = [&](double value) { return op.cap * std::tanh(value / op.cap); };
  add_bent_noise(graph, op, product, result, [&](double sum, double reach, double /*value*/) {
    return moved_by(capped, sum, reach) + (kCapStep * op.cap);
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

void add_gate_noise(sfp_gating gating, const Estimate& gates, const Estimate& ups, Estimate& result) {
  // Either gating is its argument times the sigmoid of this.
  const bool is_cubic = gating == SFP_GATING_TANH_GELU;
  const auto exponent = [&](double gate) {
    return is_cubic ? std::sqrt(8 / std::numbers::pi) * gate * (1 + (0.044715 * gate * gate)) : gate;
  };
  const auto opened = [&](double gate) { return gate / (1 + std::exp(-exponent(gate))); };
  add_to_each(result, [&](size_t track, size_t i) {
    const double gate = gates.values.values[i];
    const double up = ups.values.values[i];
    // It bends, and the two errors come from the same activations. So both count at their full reach, together.
    const double gate_reach = kDeviations * std::sqrt(variance_at(gates, track, i));
    const double up_reach = kDeviations * std::sqrt(variance_at(ups, track, i));
    // Vulkan allows an exponential 3 + 2 |x| last places, and a division 2.5. The cubic has five roundings, which count
    // only where the sigmoid is small.
    const double places = is_cubic ? 14 + (7 * std::max(-exponent(gate), 0.0)) : 12 + (2 * std::abs(gate));
    const double own = places * kFloatStep * std::abs(result.values.values[i]);
    return bounded_noise((moved_by(opened, gate, gate_reach) * (std::abs(up) + up_reach)) +
                         (std::abs(opened(gate)) * up_reach) + own);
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
    return squared(op.scale) *
           (std::lerp(variance_at(x, track, partner), variance_at(x, track, i), kept) +
            bounded_noise(16 * kFloatStep * std::hypot(x.values.values[i], x.values.values[partner])));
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
      add_embed_noise(op, result);
      break;
    case SFP_OP_RMS_NORM:
      add_norm_noise(graph, op, *operands.x, operands.y, result);
      break;
    case SFP_OP_GAIN:
      add_gain_noise(graph, op, *operands.x, result);
      break;
    case SFP_OP_LINEAR:
      if (op.gelu != 0) {
        add_gelu_noise(graph, op, product(0), result);
      } else if (op.cap != 0) {
        add_cap_noise(graph, op, product(0), result);
      } else {
        add_linear_noise(product(0), operands.y, result);
      }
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
      add_gate_noise(op.gating, product(0), product(1), result);
      break;
    case SFP_OP_GATE:
      add_gate_noise(op.gating, *operands.x, *operands.y, result);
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
