// The policy alone, on texts that are given.

#include "tasks/ngram_drafter.h"

#include <gtest/gtest.h>

#include <random>

namespace surefoot::test {
namespace {

using Text = std::vector<Token>;

struct Tally {
  size_t steps = 0;
  size_t drafted = 0;
  std::array<size_t, kMaxDecodeRows> by_guesses{};
};

Executor::Whereabouts on_cpu(const char* id) { return {.device_id = id, .max_rows = kMaxRows}; }

// What writing `reply` after `prompt` takes.
Tally tally_of(Text prompt, const Text& reply, const Executor::Whereabouts& where = on_cpu("cpu:avx512")) {
  Text text = std::move(prompt);
  size_t known = text.size() + 1;
  text.insert(text.end(), reply.begin(), reply.end());
  NgramDrafter drafter;
  Tally tally;
  while (known < text.size()) {
    Draft draft(step_costs_on(where), text.size() - known - 1, {});
    drafter.fill(draft, std::span(text).first(known));
    const std::span<const Token> guesses = draft.best();
    known += std::ranges::mismatch(guesses, std::span(text).subspan(known)).in1 - guesses.begin() + 1;
    ++tally.steps;
    ++tally.by_guesses.at(guesses.size());
    tally.drafted += guesses.size();
  }
  return tally;
}

Text random_text(size_t length, uint32_t vocabulary, uint32_t seed) {
  std::mt19937 random(seed);
  Text text(length);
  for (Token& token : text) token = static_cast<Token>(random() % vocabulary);
  return text;
}

TEST(NgramDrafter, FindsAPassageInALongPromptAndCopiesItInFullSteps) {
  const Text prompt = random_text(20'000, 1000, 1);
  const Tally tally = tally_of(prompt, {prompt.begin() + 100, prompt.begin() + 900});
  EXPECT_LE(tally.steps, (800 / kMaxDecodeRows) + 5);
}

TEST(NgramDrafter, ResumesAPassageWithinTwoStepsOfAnEdit) {
  // Each token comes many times, so the latest place with the same token is the wrong one.
  const Text prompt = random_text(900, 60, 2);
  Text reply = prompt;
  for (ptrdiff_t at = 840; at > 0; at -= 120) {
    reply[at] = 1000;
    reply.erase(reply.begin() + at - 40, reply.begin() + at - 37);
    reply.insert(reply.begin() + at - 80, {1001, 1002});
  }
  constexpr size_t kEdits = 21;
  EXPECT_LE(tally_of(prompt, reply).steps, (reply.size() / kMaxDecodeRows) + (2 * kEdits) + 5);
}

TEST(NgramDrafter, ResumesAfterAFewTokensOfThePromptButNotOfTheReply) {
  const Text text = {1, 10, 11, 12, 13, 14, 15, 16, 17, 18, 2, 10, 11, 12, 13, 14, 3, 16};
  const auto guesses_with_prompt_of = [&](size_t length) {
    NgramDrafter drafter;
    Draft first(step_costs_on(on_cpu("cpu:avx2")), 2, {});
    Draft last = first;
    drafter.fill(first, std::span(text).first(length + 1));
    drafter.fill(last, text);
    return Text(last.best().begin(), last.best().end());
  };
  EXPECT_EQ(guesses_with_prompt_of(10), (Text{17, 18}));
  EXPECT_EQ(guesses_with_prompt_of(1), Text());
}

TEST(NgramDrafter, GuessesPastTheEndOfTheContextInATextThatRepeats) {
  Text reply(400);
  for (size_t i = 0; i < reply.size(); ++i) reply[i] = static_cast<Token>(i % 3);
  EXPECT_LE(tally_of({7}, reply).steps, (400 / kMaxDecodeRows) + 8);
}

TEST(NgramDrafter, StopsGuessingWhereMatchesAreChance) {
  EXPECT_LT(tally_of(random_text(2000, 40, 3), random_text(2000, 40, 4)).drafted, 100);
}

TEST(NgramDrafter, TakesFewerRisksWhereARowCostsMore) {
  const Text prompt = random_text(1000, 1000, 5);
  Text reply = prompt;
  for (size_t at = 3; at < reply.size(); at += 5 + (at % 7)) reply[at] = -1;
  EXPECT_GT(tally_of(prompt, reply).drafted, tally_of(prompt, reply, on_cpu("cpu:baseline")).drafted);
}

TEST(NgramDrafter, KeepsToTheRowsThatAGpuMultipliesOneByOne) {
  const Text prompt = random_text(400, 1000, 6);
  const Tally tally = tally_of(prompt, prompt, {.device_id = "vulkan:0", .gpu_layers = 1, .max_rows = kMaxRows});
  EXPECT_GT(tally.by_guesses[3], 90);
  EXPECT_EQ(tally.by_guesses[4] + tally.by_guesses[5] + tally.by_guesses[6] + tally.by_guesses[7], 0);
}

}  // namespace
}  // namespace surefoot::test
