#include "speech/odds.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

namespace surefoot::speech {
namespace {

TEST(Odds, AgreeWithASoftmaxInDoublesAtAnyLength) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-9, 9);
  for (const size_t size : {1, 5, 127, 128, 129, 51865}) {
    std::vector<float> logits(size);
    double total = 0;
    for (size_t i = 0; i < size; ++i) total += std::exp(double{logits[i] = i % 7 == 3 ? kNever : uniform(random)});
    // Three parts in a million from the series, and a few roundings of a float under 32.
    constexpr double kError = 3e-6 + (3 * 0x1p-20);
    EXPECT_NEAR(log_total(logits), std::log(total), kError);

    std::vector<Token> order(size);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](Token token) { return logits[token]; });
    std::erase_if(order, [&](Token token) { return logits[token] == kNever; });
    const std::vector<Candidate> best = likeliest(logits, 6);
    ASSERT_EQ(best.size(), std::min<size_t>(order.size(), 6));
    for (size_t i = 0; i < best.size(); ++i) {
      EXPECT_EQ(best[i].token, order[i]);
      EXPECT_NEAR(best[i].log_probability, logits[order[i]] - std::log(total), kError);
    }
  }
}

TEST(Odds, OfNothingAreNever) {
  EXPECT_EQ(log_total(std::vector<float>(300, kNever)), kNever);
  EXPECT_EQ(largest_of({}), kNever);
}

TEST(Odds, GiveEachTokenItsShareOfTheDrawsAtATemperature) {
  std::vector<float> logits(1000, kNever);
  logits[3] = std::log(0.1F);
  logits[500] = std::log(0.7F);
  logits[990] = std::log(0.2F);
  const auto counts = [&](float temperature, int draws) {
    std::map<Token, int> drawn;
    for (int i = 0; i < draws; ++i) ++drawn[drawn_from(logits, temperature, (i + 0.5) / draws).token];
    return drawn;
  };
  using Counts = std::map<Token, int>;
  EXPECT_EQ(counts(1, 100), (Counts{{3, 10}, {500, 70}, {990, 20}}));
  EXPECT_EQ(counts(0.5F, 54), (Counts{{3, 1}, {500, 49}, {990, 4}}));
  EXPECT_EQ(counts(1e-42F, 10), (Counts{{500, 10}}));
  EXPECT_EQ(drawn_from(logits, 1, 0).token, 3);
  EXPECT_EQ(drawn_from(logits, 1, 1 - 0x1p-53).token, 990);
  EXPECT_NEAR(drawn_from(logits, 0.5F, 0.5).log_probability, std::log(0.7), 1e-5);
}

}  // namespace
}  // namespace surefoot::speech
