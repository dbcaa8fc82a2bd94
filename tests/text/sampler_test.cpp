#include "text/sampler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <set>

#include "support/support.h"

namespace surefoot {
namespace {

using Logits = std::vector<float>;
using Tokens = std::vector<Token>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Tokens draws(const SamplingOptions& options, const Logits& logits, int count, const Tokens& history = {}) {
  Sampler sampler(options);
  Tokens tokens(count);
  for (Token& token : tokens) {
    Logits row = logits;
    token = sampler.sample(row, history);
  }
  return tokens;
}

// Probabilities of 1, 4, 2 and 3 tenths.
Logits tenths() { return {std::log(1.0F), std::log(4.0F), std::log(2.0F), std::log(3.0F)}; }

// Each count is binomial, and must lie within five standard deviations of its mean.
void expect_odds(const SamplingOptions& options, const Logits& logits, const std::vector<double>& odds,
                 const Tokens& history = {}) {
  constexpr int kDraws = 20'000;
  const Tokens tokens = draws(options, logits, kDraws, history);
  for (Token token = 0; token < std::ssize(odds); ++token) {
    const double p = odds[token] / std::reduce(odds.begin(), odds.end());
    EXPECT_NEAR(std::ranges::count(tokens, token), kDraws * p, 5 * std::sqrt(kDraws * p * (1 - p))) << token;
  }
}

TEST(Sampler, TemperatureRaisesOddsToAPower) {
  expect_odds({}, tenths(), {1, 4, 2, 3});
  expect_odds({.temperature = 0.5F}, tenths(), {1, 16, 4, 9});
  expect_odds({.temperature = 2}, tenths(), {1, 2, std::sqrt(2.0), std::sqrt(3.0)});
  expect_odds({.temperature = 0}, {1, 3, 3, 2}, {0, 1, 0, 0});
}

TEST(Sampler, TopKKeepsTies) {
  expect_odds({.top_k = 2}, tenths(), {0, 4, 0, 3});
  expect_odds({.top_k = 9}, tenths(), {1, 4, 2, 3});
  expect_odds({.top_k = 1}, {1, 3, 3, 2}, {0, 1, 1, 0});
}

TEST(Sampler, TopPKeepsTheTokenThatCrossesIt) {
  expect_odds({.top_p = 0.69F}, tenths(), {0, 4, 0, 3});
  expect_odds({.top_p = 0.71F}, tenths(), {0, 4, 2, 3});
  expect_odds({.top_p = 0}, tenths(), {0, 1, 0, 0});
}

TEST(Sampler, MinPIsRelativeToTheLikeliest) {
  expect_odds({.min_p = 0.49F}, tenths(), {0, 4, 2, 3});
  expect_odds({.min_p = 0.51F}, tenths(), {0, 4, 0, 3});
  expect_odds({.min_p = 1}, tenths(), {0, 1, 0, 0});
}

TEST(Sampler, FiltersInOrder) {
  expect_odds({.temperature = 0.5F, .top_p = 0.5F}, tenths(), {0, 1, 0, 0});  // 16/30 is enough; 4/10 is not.
  expect_odds({.top_k = 2, .top_p = 0.55F}, tenths(), {0, 1, 0, 0});          // 4/7 is enough.
  expect_odds({.top_p = 0.55F, .min_p = 0.6F}, tenths(), {0, 4, 0, 3});       // With min-p first, 4/7 would be.
}

TEST(Sampler, PenalisesEachTokenInTheWindowOnce) {
  const Logits logits = {std::log(4.0F), std::log(0.5F), std::log(4.0F), 0};
  const Tokens history = {2, 0, 0, 1, 1, 99, -1};
  expect_odds({.repetition_penalty = 2}, logits, {2, 0.25, 2, 1}, history);
  expect_odds({.repetition_penalty = 2, .repetition_window = 6}, logits, {2, 0.25, 4, 1}, history);
}

TEST(Sampler, SurvivesExtremes) {
  expect_odds({.temperature = 3e38F}, {-kInfinity, 1, -1}, {0, 1, 1});
  expect_odds({.temperature = 1e-44F}, {3e38F, -3e38F, 0}, {1, 0, 0});
  expect_odds({.repetition_penalty = 1e-44F}, {-kInfinity, 1, 2}, {0, 1, 0}, {0, 1});
  test::error_of(SF_ERROR_NUMERIC, [] { draws({}, {-kInfinity, -kInfinity}, 1); });
  test::error_of(SF_ERROR_NUMERIC, [] { draws({}, {}, 1); });
}

// The definition, by a full sort.
std::set<Token> survivors(const SamplingOptions& options, const Logits& logits) {
  Tokens order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](Token token) { return logits[token]; });
  if (options.top_k > 0) order.resize(std::min<size_t>(order.size(), options.top_k));
  const auto odds = [&](Token token) { return std::exp(double{logits[token]} - logits[order[0]]); };
  double total = 0;
  for (const Token token : order) total += odds(token);
  std::set<Token> kept;
  double share = 0;
  for (const Token token : order) {
    if (share >= options.top_p || odds(token) < options.min_p) break;
    kept.insert(token);
    share += odds(token) / total;
  }
  return kept;
}

TEST(Sampler, KeepsWhatAFullSortWouldInLongRows) {
  std::mt19937 random(4);
  for (const size_t size : {127, 128, 129, 2001}) {
    // Nearly level, so that every survivor is soon drawn. The first row rises, and the others are shuffled.
    Logits logits(size);
    for (size_t i = 0; i < size; ++i) logits[i] = static_cast<float>(i) / 4096;
    for (int round = 0; round < 3; ++round, std::ranges::shuffle(logits, random)) {
      for (const SamplingOptions& options :
           {SamplingOptions{.top_k = 7}, {.top_k = 20, .top_p = 0.52F}, {.top_p = 0.006F}, {.min_p = 0.998F}}) {
        const Tokens tokens = draws(options, logits, 300);
        EXPECT_EQ(std::set(tokens.begin(), tokens.end()), survivors(options, logits)) << size;
      }
      EXPECT_EQ(draws({.temperature = 0}, logits, 1)[0], std::ranges::max_element(logits) - logits.begin());
    }
  }
}

// From seed 0, SplitMix64's published outputs start e220..., 6e78..., 06c4... and f88b...
TEST(Sampler, DrawsTheSameTokensEverywhere) {
  const Logits level(256, 1);
  EXPECT_EQ(draws({.seed = 0}, level, 4), (Tokens{0xe2, 0x6e, 0x06, 0xf8}));
  EXPECT_NE(draws({.seed = 1}, level, 4), draws({.seed = 0}, level, 4));
}

TEST(Sampler, NamesAnOptionThatIsOutOfRange) {
  const std::vector<std::pair<const char*, SamplingOptions>> cases = {
      {"temperature", {.temperature = -1}},
      {"temperature", {.temperature = NAN}},
      {"temperature", {.temperature = kInfinity}},
      {"top_k", {.top_k = -1}},
      {"top_p", {.top_p = 1.5F}},
      {"top_p", {.top_p = NAN}},
      {"min_p", {.min_p = -0.1F}},
      {"min_p", {.min_p = NAN}},
      {"repetition_penalty", {.repetition_penalty = 0}},
      {"repetition_penalty", {.repetition_penalty = NAN}},
      {"repetition_window", {.repetition_window = -1}},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(test::error_of(SF_ERROR_ARGUMENT, [&] { draws(bad.second, {}, 0); }).starts_with(bad.first));
  }
}

TEST(Sampler, TheLogitsThatItSaysItNeedsGiveTheTokensThatAllWould) {
  Logits all(2000);
  std::mt19937 random(1);
  for (float& logit : all) logit = std::round(std::normal_distribution<float>(0, 20)(random)) / 16;  // With ties.
  Tokens history(all.size());
  std::iota(history.begin(), history.end(), 0);
  std::ranges::sort(history, {}, [&](Token token) { return all[token]; });
  history.erase(history.begin(), history.end() - 30);  // The likeliest, which a penalty pushes out.

  for (const SamplingOptions& options : {SamplingOptions{.temperature = 0},
                                         {.temperature = 0, .repetition_penalty = 3},
                                         {.top_k = 7, .top_p = 0.9F, .min_p = 0.05F},
                                         {.top_k = 7, .repetition_penalty = 3, .repetition_window = 12},
                                         {.top_k = 7, .biases = {{history.back(), -kInfinity}, {history[28], -9}}},
                                         {.temperature = 0, .presence_penalty = 1, .frequency_penalty = 2}}) {
    Logits sorted = all;
    std::ranges::sort(sorted, std::greater());
    const float floor = sorted.at(Sampler(options).best_needed(history.size(), 199) - 1);
    Logits best = all;
    std::ranges::replace_if(best, [&](float logit) { return logit < floor; }, -kInfinity);
    EXPECT_EQ(draws(options, best, 200, history), draws(options, all, 200, history));
  }
  EXPECT_EQ(Sampler({.top_k = 7, .biases = {{3, 1}}}).best_needed(30), 0);
  EXPECT_EQ(Sampler({.top_k = 7, .frequency_penalty = -1}).best_needed(30), 0);
  EXPECT_EQ(Sampler({.top_p = 0.5F}).best_needed(30), 0);
  EXPECT_EQ(Sampler({.top_k = 7, .repetition_penalty = 0.5F}).best_needed(30), 0);
}

}  // namespace
}  // namespace surefoot
