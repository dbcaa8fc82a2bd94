#include "models/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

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

}  // namespace

std::vector<float> rope_frequencies(const RopeConfig& config, Weights& weights) {
  const uint32_t pairs = config.dimensions / 2;
  const std::vector<float> divisors =
      weights.has("rope_freqs.weight") ? weights.read("rope_freqs.weight", pairs) : std::vector<float>(pairs, 1);
  std::vector<float> frequencies(pairs);
  for (uint32_t pair = 0; pair < pairs; ++pair) {
    double frequency = std::pow(double{config.theta}, -static_cast<double>(pair) / pairs);
    if (config.llama3) frequency = llama3_scaled(frequency, *config.llama3);
    frequencies[pair] = static_cast<float>(frequency / divisors[pair] / config.linear_factor);
  }
  return frequencies;
}

}  // namespace surefoot
