#include "models/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace surefoot {
namespace {

// A pair that turns often within the original context keeps its frequency, one that turns seldom is slowed by the
// whole factor, and those between are blended.
double llama3_scaled(double frequency, const RopeConfig::Llama3Scaling& scaling) {
  const double turns = scaling.original_context * frequency / (2 * std::numbers::pi);
  const double kept = std::clamp(
      (turns - scaling.low_frequency_factor) / (scaling.high_frequency_factor - scaling.low_frequency_factor), 0.0,
      1.0);
  return std::lerp(frequency / scaling.factor, frequency, kept);
}

// What divides each pair's frequency. config.json lists them, and GGUF has them as a tensor.
std::vector<float> divisors_of(const std::vector<float>& listed, const std::string& tensor, uint32_t pairs,
                               Weights& weights) {
  if (!listed.empty()) return listed;
  std::vector<float> divisors = weights.read(tensor, pairs);
  if (!std::ranges::all_of(divisors, [](float divisor) { return divisor > 0; })) {
    fail(SF_ERROR_CORRUPT, "tensor {} has a factor that is not above zero", tensor);
  }
  return divisors;
}

// In radians for each position.
std::vector<float> frequencies_of(const RopeConfig& config, const std::vector<float>& divisors) {
  std::vector<float> frequencies(divisors.size());
  for (size_t pair = 0; pair < divisors.size(); ++pair) {
    double frequency = std::pow(double{config.theta}, -2 * static_cast<double>(pair) / config.dimensions);
    if (config.llama3) frequency = llama3_scaled(frequency, *config.llama3);
    frequencies[pair] = static_cast<float>(frequency / divisors[pair] / config.linear_factor);
  }
  return frequencies;
}

}  // namespace

Rotation add_rope(const RopeConfig& config, uint32_t head_size, Weights& weights, Graph& graph) {
  const uint32_t pairs = config.dimensions / 2;
  std::vector<float> frequencies = config.frequencies;
  std::vector<float> long_frequencies = config.long_frequencies;
  if (frequencies.empty() && config.short_context != 0) {
    frequencies =
        frequencies_of(config, divisors_of(config.short_factors, "rope_factors_short.weight", pairs, weights));
    long_frequencies =
        frequencies_of(config, divisors_of(config.long_factors, "rope_factors_long.weight", pairs, weights));
  } else if (frequencies.empty()) {
    const std::vector<float> ones(weights.has("rope_freqs.weight") ? 0 : pairs, 1);
    frequencies = frequencies_of(config, divisors_of(ones, "rope_freqs.weight", pairs, weights));
  }
  return graph.add_rotation(head_size, frequencies, config.interleaved, config.magnitude, long_frequencies);
}

}  // namespace surefoot
