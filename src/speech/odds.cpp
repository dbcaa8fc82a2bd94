// Whisper leaves tens of thousands of tokens too likely to pass over, so rows are taken in blocks, by loops that
// compilers vectorise without leave to reorder arithmetic.
#include "speech/odds.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>

namespace surefoot::speech {
namespace {

constexpr size_t kBlock = 128;
// All the tokens that are so far under the likeliest have together about a part in 10,000 at most.
constexpr float kNegligible = 20;

using Block = std::span<const float, kBlock>;
using Weights = std::array<float, kBlock>;

// kNever fills up the last.
class Blocks {
 public:
  explicit Blocks(std::span<const float> logits) : logits_(logits) {
    std::fill(std::ranges::copy(logits.last(logits.size() % kBlock), last_.begin()).out, last_.end(), kNever);
  }

  [[nodiscard]] size_t size() const { return (logits_.size() + kBlock - 1) / kBlock; }
  Block operator[](size_t i) const {
    return Block(i < logits_.size() / kBlock ? &logits_[i * kBlock] : last_.data(), kBlock);
  }

 private:
  std::span<const float> logits_;
  Weights last_;
};

template <size_t kSize, typename Join>
float folded(std::span<const float, kSize> values, Join join) {
  if constexpr (kSize == 2) {
    return join(values[0], values[1]);
  } else {
    constexpr size_t kPart = kSize / 4;
    std::array<float, kPart> part;
    for (size_t i = 0; i < kPart; ++i) {
      part[i] = join(join(values[i], values[i + kPart]), join(values[i + (2 * kPart)], values[i + (3 * kPart)]));
    }
    return folded<kPart>(part, join);
  }
}

float largest_in(Block block) {
  return folded(block, [](float a, float b) { return a > b ? a : b; });
}

// The exponential of (logit - largest) / temperature, to three parts in a million. It is exactly 0 for kNever.
Weights weights_of(Block block, float largest, float temperature) {
  constexpr float kRounder = 0x1.8p23F + 127;  // A sum with it has the nearest integer's exponent in its low bits.
  const float scale = std::min(std::numbers::log2e_v<float> / temperature, std::numeric_limits<float>::max());
  Weights weights;
  for (size_t i = 0; i < kBlock; ++i) weights[i] = std::max((block[i] - largest) * scale, -127.0F);
  for (float& value : weights) {
    const float rounded = value + kRounder;
    const float x = (value - (rounded - kRounder)) * std::numbers::ln2_v<float>;
    const float series = 1 + (x * (1 + (x * (0.5F + (x * ((1.0F / 6) + (x * ((1.0F / 24) + (x * (1.0F / 120))))))))));
    value = series * std::bit_cast<float>(std::bit_cast<uint32_t>(rounded) << 23);
  }
  return weights;
}

float weight_of(Block block, float largest, float temperature) {
  if (largest_in(block) - largest < -kNegligible * temperature) return 0;
  return folded<kBlock>(weights_of(block, largest, temperature), std::plus());
}

float log_total_under(float largest, const Blocks& blocks) {
  if (largest == kNever) return kNever;
  double total = 0;
  for (size_t i = 0; i < blocks.size(); ++i) total += weight_of(blocks[i], largest, 1);
  return largest + static_cast<float>(std::log(total));
}

// The first whose running sum passes `point`, which is left as how far into that one it lies. Where rounding leaves
// the sum short, it is the last that has any weight.
size_t index_at(std::span<const float> weights, double& point) {
  size_t found = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    if (point < weights[i]) return i;
    point -= weights[found = i];
  }
  point = weights[found];
  return found;
}

}  // namespace

float largest_of(std::span<const float> logits) {
  const Blocks blocks(logits);
  float largest = kNever;
  for (size_t i = 0; i < blocks.size(); ++i) largest = std::max(largest, largest_in(blocks[i]));
  return largest;
}

float log_total(std::span<const float> logits) { return log_total_under(largest_of(logits), Blocks(logits)); }

std::vector<Candidate> likeliest(std::span<const float> logits, size_t count) {
  const Blocks blocks(logits);
  std::vector<Candidate> best;
  float floor = kNever;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (largest_in(blocks[i]) <= floor) continue;
    for (size_t token = i * kBlock; token < std::min((i + 1) * kBlock, logits.size()); ++token) {
      if (logits[token] <= floor) continue;
      const auto place = std::ranges::upper_bound(best, logits[token], std::greater(), &Candidate::log_probability);
      best.insert(place, {static_cast<Token>(token), logits[token]});
      if (best.size() > count) best.pop_back();
      if (best.size() == count) floor = best.back().log_probability;
    }
  }
  const float logarithm = log_total_under(best.front().log_probability, blocks);
  for (Candidate& each : best) each.log_probability -= logarithm;
  return best;
}

Candidate drawn_from(std::span<const float> logits, float temperature, double point) {
  const Blocks blocks(logits);
  const float largest = largest_of(logits);
  std::vector<float> sums(blocks.size());
  double total = 0;
  for (size_t i = 0; i < blocks.size(); ++i) total += sums[i] = weight_of(blocks[i], largest, temperature);
  point *= total;
  const size_t block = index_at(sums, point);
  const size_t token = (block * kBlock) + index_at(weights_of(blocks[block], largest, temperature), point);
  return {static_cast<Token>(token), logits[token] - log_total_under(largest, blocks)};
}

}  // namespace surefoot::speech
