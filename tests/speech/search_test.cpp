#include "speech/search.h"

#include <cmath>
#include <map>
#include <set>

#include "speech/odds.h"
#include "speech/scripted_whisper.h"

namespace surefoot::test {
namespace {

// After each text in its tree, the odds of the next letter. "." ends, as does all that the tree lacks.
class TreeSearch : public testing::Test, public speech::Listener {
 protected:
  void hear(const Spectrogram& /*spectrogram*/, bool /*will_align*/) override {}
  std::span<const speech::AlignmentHead> align(const speech::Line& /*line*/, const OnLogits& /*on_logits*/) override {
    return {};
  }

  void score(std::span<const speech::Line> lines, size_t /*rows*/, const OnLogits& on_logits) override {
    steps.push_back(lines.size());
    for (size_t i = 0; i < lines.size() * repeats; ++i) {
      const std::string said = spelling_of(std::span(lines[i % lines.size()]).subspan(1));
      std::vector<float> logits(wordbook()->config.vocabulary, speech::kNever);
      for (const auto& [letter, odds] : tree.contains(said) ? tree.at(said) : Odds{{'.', 1}}) {
        logits[letter == '.' ? rules.special.end : letter] = std::log(odds);
      }
      on_logits(i % lines.size(), 0, logits);
    }
  }

  [[nodiscard]] std::string sampled(size_t count, float temperature, uint64_t seed) const {
    std::mt19937_64 random(seed);
    return spelling_of(search.by_sampling(count, temperature, random).tokens);
  }

  using Odds = std::map<char, float>;
  std::map<std::string, Odds> tree = {{"", {{'a', 0.6F}, {'b', 0.4F}}},
                                      {"a", {{'c', 0.4F}, {'d', 0.35F}, {'e', 0.25F}}},
                                      {"b", {{'f', 0.9F}, {'g', 0.1F}}}};
  size_t repeats = 1;
  std::vector<size_t> steps;
  speech::Rules rules{.special = wordbook()->speech.tokens, .timestamps = false};
  speech::Search search{*this, rules, {rules.special.start()}, 10};
};

TEST_F(TreeSearch, GreedilyTakesTheLikeliestTokenEachTime) {
  const speech::Hypothesis found = search.by_beam(1);
  EXPECT_EQ(spelling_of(found.tokens), "ac");
  EXPECT_NEAR(found.mean_log_probability(), std::log(0.6 * 0.4) / 3, 1e-5);
  EXPECT_THAT(steps, testing::ElementsAre(1, 1, 1));
}

TEST_F(TreeSearch, FindsByBeamWhatGreedMissesInOneStepForAllBeams) {
  const speech::Hypothesis found = search.by_beam(3);
  EXPECT_EQ(spelling_of(found.tokens), "bf");
  EXPECT_NEAR(found.log_probability, std::log(0.4 * 0.9), 1e-5);
  EXPECT_THAT(steps, testing::ElementsAre(1, 2, 3));
}

TEST_F(TreeSearch, RanksWhatHasEndedByItsOddsForEachToken) {
  tree = {{"", {{'a', 0.6F}, {'b', 0.4F}}}, {"b", {{'c', 1}}}, {"bc", {{'d', 1}}}};
  EXPECT_EQ(spelling_of(search.by_beam(2).tokens), "bcd");
}

TEST_F(TreeSearch, KeepsItsBeamsFullWhileOthersEnd) {
  tree = {{"", {{'a', 1}}}, {"a", {{'.', 0.5F}, {'b', 0.3F}, {'c', 0.2F}}}};
  EXPECT_EQ(spelling_of(search.by_beam(2).tokens), "ab");
  EXPECT_THAT(steps, testing::ElementsAre(1, 1, 2));
}

TEST_F(TreeSearch, StopsAtItsLimitOfTokens) {
  search.most_tokens = 1;
  EXPECT_EQ(spelling_of(search.by_beam(2).tokens), "a");
  EXPECT_EQ(sampled(16, 1, 0), "a");
}

TEST_F(TreeSearch, SamplesByItsSeedAndKeepsTheBest) {
  std::set<std::string> found;
  for (uint64_t seed = 0; seed < 200; ++seed) found.insert(sampled(1, 1, seed));
  EXPECT_THAT(found, testing::ElementsAre("ac", "ad", "ae", "bf", "bg"));
  steps.clear();
  EXPECT_EQ(sampled(16, 1, 0), "bf");
  EXPECT_THAT(steps, testing::ElementsAre(1, 16, 16));
}

TEST_F(TreeSearch, SamplesAlikeWhenAFailoverRepeatsItsSteps) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    repeats = 1;
    const std::string undisturbed = sampled(2, 1, seed);
    repeats = 2;
    EXPECT_EQ(sampled(2, 1, seed), undisturbed);
  }
}

}  // namespace
}  // namespace surefoot::test
