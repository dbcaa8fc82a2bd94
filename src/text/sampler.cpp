// One vectorised pass finds the largest logit of each block. Everything after it visits only the blocks that can hold
// a candidate, so the usual settings cost little more than reading the row once.
#include "text/sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "base/error.h"

namespace surefoot {
namespace {

constexpr size_t kBlock = 128;
constexpr float kLargest = std::numeric_limits<float>::max();

// The likeliest token weighs 2^kWeightBits, which leaves room to add up 2^27 tokens.
constexpr int kWeightBits = 36;
constexpr double kLn2 = 0.6931471805599453;

std::span<const float> block_of(std::span<const float> logits, size_t block) {
  const std::span<const float> rest = logits.subspan(block * kBlock);
  return rest.first(std::min(kBlock, rest.size()));
}

// The largest of each column, with the numbers in four rows. That is element by element, which compilers vectorise
// without leave to reorder arithmetic.
template <size_t kColumns>
std::array<float, kColumns> column_maxima(const float* rows) {
  std::array<float, kColumns> maxima;
  for (size_t i = 0; i < kColumns; ++i) {
    const float* column = rows + i;
    const float upper = column[0] > column[kColumns] ? column[0] : column[kColumns];
    const float lower = column[2 * kColumns] > column[3 * kColumns] ? column[2 * kColumns] : column[3 * kColumns];
    maxima[i] = upper > lower ? upper : lower;
  }
  return maxima;
}

float largest_of(std::span<const float> block) {
  if (block.size() < kBlock) return std::ranges::max(block);
  const auto pair = column_maxima<2>(column_maxima<8>(column_maxima<kBlock / 4>(block.data()).data()).data());
  return pair[0] > pair[1] ? pair[0] : pair[1];
}

// 2^(kWeightBits + x) for x <= 0, to nine digits. std::exp2 rounds differently from one C library to the next.
uint64_t weight_of(double x) {
  const double exponent = kWeightBits + x;
  if (exponent < 0) return 0;
  const auto whole = static_cast<int>(exponent);
  const double rest = (exponent - whole) * kLn2;
  double series = 0;
  for (const double coefficient : {1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24,
                                   1.0 / 6, 1.0 / 2, 1.0, 1.0}) {
    series = series * rest + coefficient;
  }
  return static_cast<uint64_t>(static_cast<int64_t>(series * static_cast<double>(int64_t{1} << whole)));
}

// SplitMix64, as a number in [0, 1).
double next_uniform(uint64_t& state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

template <typename Candidates>
uint64_t total_weight(const Candidates& candidates) {
  uint64_t total = 0;
  for (const auto& candidate : candidates) total += candidate.weight;
  return total;
}

template <typename Number>
void require(bool holds, const char* option, const char* range, Number value) {
  if (!holds) fail(SF_ERROR_ARGUMENT, "{} must be {}, not {}", option, range, value);
}

}  // namespace

Sampler::Sampler(const SamplingOptions& options) : options_(options), random_state_(options.seed) {
  const auto& [temperature, top_k, top_p, min_p, penalty, window, seed, presence, frequency, biases] = options;
  require(std::isfinite(temperature) && temperature >= 0, "temperature", "a number from 0 up", temperature);
  require(top_k >= 0, "top_k", "a number from 0 up", top_k);
  require(top_p >= 0 && top_p <= 1, "top_p", "between 0 and 1", top_p);
  require(min_p >= 0 && min_p <= 1, "min_p", "between 0 and 1", min_p);
  require(std::isfinite(penalty) && penalty > 0, "repetition_penalty", "a number above 0", penalty);
  require(window >= 0, "repetition_window", "a number from 0 up", window);
  require(std::isfinite(presence), "presence_penalty", "a finite number", presence);
  require(std::isfinite(frequency), "frequency_penalty", "a finite number", frequency);
  for (const auto& [token, bias] : biases) require(bias <= kLargest, "a logit bias", "finite or minus infinity", bias);
}

Token Sampler::sample(std::span<float> logits, std::span<const Token> history) {
  if (options_.repetition_penalty != 1) penalize(logits, history);
  shift(logits);
  const Token token = choose(logits);
  count(token);
  return token;
}

// The choice depends only on the likeliest allowed tokens and their order, so it is made among a list that has those.
std::optional<Token> Sampler::sample(std::span<float> logits, std::span<const Token> history, TokenFilter& filter,
                                     bool may_be_shortlist) {
  if (options_.repetition_penalty != 1) penalize(logits, history);
  shift(logits);
  size_t wanted = options_.temperature == 0 ? 1 : options_.top_k;
  if (may_be_shortlist) wanted = best_needed(history.size());
  if (!filter.list_if_few(allowed_) && (wanted == 0 || !list_best_allowed(logits, filter, wanted))) {
    filter.list(allowed_);
  }
  while (!allowed_.empty() && allowed_.back() >= std::ssize(logits)) allowed_.pop_back();
  allowed_logits_.resize(allowed_.size());
  std::ranges::transform(allowed_, allowed_logits_.begin(), [&](Token token) { return logits[token]; });
  if (may_be_shortlist) {
    const size_t known = std::ranges::count_if(allowed_logits_, [](float logit) { return logit >= -kLargest; });
    if (known < allowed_.size() && (known < wanted || wanted == 0)) return std::nullopt;
  }
  const Token token = allowed_[choose(allowed_logits_)];
  count(token);
  return token;
}

// Lists all the allowed tokens above a floor, which it lowers until there are enough. False if that is too far down.
bool Sampler::list_best_allowed(std::span<const float> logits, TokenFilter& filter, size_t wanted) {
  find_block_maxima(logits);
  for (size_t rank = wanted + (wanted / 2) + 1; rank <= block_maxima_.size(); rank *= 4) {
    scratch_.assign(block_maxima_.begin(), block_maxima_.end());
    gather(logits, std::max(largest_of_scratch(rank), -kLargest));
    allowed_.clear();
    for (const Candidate& candidate : candidates_) {
      if (filter.allows(candidate.token)) allowed_.push_back(candidate.token);
    }
    if (allowed_.size() >= wanted) return true;
  }
  return false;
}

// Minus infinity stays, since it may be a constraint's, and no finite logit becomes infinite unless it is banned.
void Sampler::shift(std::span<float> logits) const {
  const auto add = [&](Token token, double amount) {
    if (static_cast<size_t>(token) >= logits.size() || std::isinf(logits[token])) return;
    const double sum = logits[token] + amount;
    logits[token] = static_cast<float>(std::isinf(sum) ? sum : std::clamp<double>(sum, -kLargest, kLargest));
  };
  for (const auto& [token, bias] : options_.biases) add(token, bias);
  for (const auto& [token, times] : chosen_) {
    add(token, -(options_.presence_penalty + (double{options_.frequency_penalty} * times)));
  }
}

void Sampler::count(Token token) {
  if (options_.presence_penalty == 0 && options_.frequency_penalty == 0) return;
  auto place = std::ranges::lower_bound(chosen_, token, {}, &Count::token);
  if (place == chosen_.end() || place->token != token) place = chosen_.insert(place, {token, 0});
  ++place->times;
}

// Returns the largest of all.
float Sampler::find_block_maxima(std::span<const float> logits) {
  block_maxima_.resize((logits.size() + kBlock - 1) / kBlock);
  float best = -std::numeric_limits<float>::infinity();
  for (size_t block = 0; block < block_maxima_.size(); ++block) {
    block_maxima_[block] = largest_of(block_of(logits, block));
    best = std::max(best, block_maxima_[block]);
  }
  return best;
}

Token Sampler::choose(std::span<const float> logits) {
  const float best = find_block_maxima(logits);
  if (!std::isfinite(best)) fail(SF_ERROR_NUMERIC, "no token can be chosen, since no logit is finite");

  candidates_.reserve(logits.size());
  if (options_.temperature == 0) {
    gather(logits, best);
    return candidates_.front().token;
  }

  // Whatever lies below the floor would weigh nothing, or would fall to min-p without having counted for top-p.
  const double logits_per_bit = kLn2 * options_.temperature;
  const bool only_min_p = options_.min_p > 0 && options_.top_p == 1;
  const double reach = ((only_min_p ? -std::ilogb(options_.min_p) : kWeightBits) + 1) * logits_per_bit;
  const auto floor = static_cast<float>(std::max<double>(best - reach, -kLargest));
  if (options_.top_k > 0) {
    gather_top_k(logits, floor);
  } else {
    gather(logits, floor);
  }
  for (Candidate& candidate : candidates_) {
    candidate.weight = weight_of((double{candidate.logit} - best) / logits_per_bit);
  }
  if (options_.top_p < 1) keep_top_p();
  const auto least = static_cast<uint64_t>(std::ldexp(double{options_.min_p}, kWeightBits));
  std::erase_if(candidates_, [&](const Candidate& candidate) { return candidate.weight < least; });
  return draw();
}

// What lowers logits can push as many tokens out of the best as it touches, and what raises them can lift any token in.
size_t Sampler::best_needed(size_t history, size_t ahead) const {
  size_t kept = options_.temperature == 0 ? 1 : options_.top_k;
  const bool raises = options_.repetition_penalty < 1 || options_.presence_penalty < 0 ||
                      options_.frequency_penalty < 0 ||
                      std::ranges::any_of(options_.biases, [](const LogitBias& each) { return each.bias > 0; });
  if (kept == 0 || raises) return 0;
  kept += options_.biases.size();
  if (options_.presence_penalty > 0 || options_.frequency_penalty > 0) kept += chosen_.size() + ahead;
  if (options_.repetition_penalty == 1) return kept;
  return kept + (options_.repetition_window > 0 ? std::min<size_t>(history, options_.repetition_window) : history);
}

// Each token counts once, however often it came.
void Sampler::penalize(std::span<float> logits, std::span<const Token> history) {
  const auto window = static_cast<size_t>(options_.repetition_window);
  if (window > 0 && window < history.size()) history = history.last(window);
  penalized_.assign(logits.size(), false);
  for (const Token token : history) {
    const auto index = static_cast<size_t>(token);
    if (index >= logits.size() || penalized_[index] || std::isinf(logits[index])) continue;
    penalized_[index] = true;
    float& logit = logits[index];
    logit = logit < 0 ? logit * options_.repetition_penalty : logit / options_.repetition_penalty;
    logit = std::clamp(logit, -kLargest, kLargest);
  }
}

// Makes candidates of the logits that reach `floor`.
void Sampler::gather(std::span<const float> logits, float floor) {
  candidates_.clear();
  for (size_t block = 0; block < block_maxima_.size(); ++block) {
    if (block_maxima_[block] < floor) continue;
    auto token = static_cast<Token>(block * kBlock);
    for (const float logit : block_of(logits, block)) {
      if (logit >= floor) candidates_.push_back({logit, token, 0});
      ++token;
    }
  }
}

// The largest has rank 1. The lowest float if there are fewer numbers than that.
float Sampler::largest_of_scratch(size_t rank) {
  if (scratch_.size() < rank) return -kLargest;
  const auto kth = scratch_.begin() + static_cast<ptrdiff_t>(rank - 1);
  std::nth_element(scratch_.begin(), kth, scratch_.end(), std::greater());
  return *kth;
}

// Tokens that tie with the k-th stay.
void Sampler::gather_top_k(std::span<const float> logits, float floor) {
  // At least k logits reach the k-th largest of the blocks' maxima, and seldom many more.
  scratch_.reserve(logits.size());
  scratch_.assign(block_maxima_.begin(), block_maxima_.end());
  gather(logits, std::max(floor, largest_of_scratch(options_.top_k)));

  scratch_.clear();
  for (const Candidate& candidate : candidates_) scratch_.push_back(candidate.logit);
  const float kth = largest_of_scratch(options_.top_k);
  std::erase_if(candidates_, [&](const Candidate& candidate) { return candidate.logit < kth; });
}

// Keeps the fewest likeliest tokens that make up top_p. Bisecting by selection finds the last of them in linear time.
void Sampler::keep_top_p() {
  const auto precedes = [](const Candidate& a, const Candidate& b) {
    return a.logit != b.logit ? a.logit > b.logit : a.token < b.token;
  };
  const uint64_t total = total_weight(candidates_);
  auto wanted = std::clamp<uint64_t>(static_cast<uint64_t>(static_cast<double>(total) * options_.top_p), 1, total);

  // Tokens lighter than this cannot make up the share that is cut even all together, so they need no ranking.
  const uint64_t negligible = (total - wanted) / candidates_.size();
  std::erase_if(candidates_, [&](const Candidate& candidate) { return candidate.weight < negligible; });

  ranked_.reserve(candidates_.capacity());
  ranked_.assign(candidates_.begin(), candidates_.end());
  std::span<Candidate> range = ranked_;
  while (range.size() > 1) {
    const size_t half = range.size() / 2;
    std::nth_element(range.begin(), range.begin() + static_cast<ptrdiff_t>(half), range.end(), precedes);
    const uint64_t likelier = total_weight(range.first(half));
    if (likelier >= wanted) {
      range = range.first(half);
    } else {
      wanted -= likelier;
      range = range.subspan(half);
    }
  }
  std::erase_if(candidates_, [&](const Candidate& candidate) { return precedes(range.front(), candidate); });
}

Token Sampler::draw() {
  const uint64_t total = total_weight(candidates_);
  auto point = std::min(static_cast<uint64_t>(next_uniform(random_state_) * static_cast<double>(total)), total - 1);
  auto candidate = candidates_.begin();
  for (; point >= candidate->weight; ++candidate) point -= candidate->weight;
  return candidate->token;
}

}  // namespace surefoot
