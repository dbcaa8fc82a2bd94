// Sequences that share steps and pages. The reference computes each row by itself, so company must change no logit.

#include <future>
#include <latch>

#include "selection/mock_machine.h"

namespace surefoot::test {
namespace {

using namespace std::chrono_literals;

class InCompany : public MockMachine {
 protected:
  using Reply = std::vector<std::vector<float>>;

  static constexpr size_t kThreads = 4;
  static constexpr size_t kReplyTokens = 12;

  // Prompts of different `number`s differ from their first token on.
  static std::vector<Token> prompt(size_t number, size_t length) {
    std::vector<Token> tokens = counting(length);
    tokens[0] = static_cast<Token>(kFirstByte + number);
    return tokens;
  }

  // The logits after `tokens`, and after each of those that it then adds.
  static Reply reply(Sequence& sequence, std::vector<Token> tokens, const Control& control = {},
                     size_t count = kReplyTokens) {
    Reply all(count, std::vector<float>(kTinyTokens));
    for (std::vector<float>& logits : all) {
      sequence.evaluate(tokens, logits, control);
      tokens.push_back(kAb);
    }
    return all;
  }

  Reply alone(const std::vector<Token>& tokens) {
    Sequence sequence(unsplit_);
    return reply(sequence, tokens);
  }

  // Steps are slow enough for threads on a busy machine to meet.
  std::shared_ptr<Executor> load_slow() {
    std::shared_ptr<Executor> executor = load();
    gpu->step_times = {20ms};
    gpu->submissions = 0;
    return executor;
  }

  // Runs `work(number, sequence)` on kThreads threads, which start together and keep their sequences to the end.
  static void together(const std::shared_ptr<Executor>& executor, const std::function<void(size_t, Sequence&)>& work) {
    std::latch start(kThreads);
    std::list<Sequence> sequences;
    std::vector<std::future<void>> threads;
    for (size_t number = 0; number < kThreads; ++number) {
      Sequence* sequence = &sequences.emplace_back(executor, Company::kShared);
      threads.push_back(std::async(std::launch::async, [&, number, sequence] {
        start.arrive_and_wait();
        work(number, *sequence);
        sequence->rest();
      }));
    }
    for (std::future<void>& thread : threads) thread.get();
  }

  // Of prompts whose lengths straddle a page's end.
  std::vector<Reply> expected_replies() {
    std::vector<Reply> replies(kThreads);
    for (size_t number = 0; number < kThreads; ++number) replies[number] = alone(varied(number));
    return replies;
  }

  static std::vector<Token> varied(size_t number) { return prompt(number, 1 + (number * 20)); }

 private:
  std::shared_ptr<Executor> unsplit_ = load_unsplit();
};

TEST_F(InCompany, ThreadsShareStepsAndEachGetsItsOwnLogits) {
  const std::vector<Reply> expected = expected_replies();
  together(load_slow(),
           [&](size_t number, Sequence& sequence) { EXPECT_EQ(reply(sequence, varied(number)), expected[number]); });
  EXPECT_LT(gpu->submissions, kThreads * kReplyTokens * 3 / 4);
}

TEST_F(InCompany, RowsOfLogitsThatSpanSeveralStepsArriveInOrder) {
  constexpr size_t kRows = 150;
  std::vector<std::vector<float>> expected(kThreads);
  Sequence lone(load_unsplit());
  for (size_t number = 0; number < kThreads; ++number) expected[number] = logits_of(lone, prompt(number, 200), kRows);
  together(load_slow(), [&](size_t number, Sequence& sequence) {
    std::vector<float> logits(kRows * kTinyTokens);
    sequence.evaluate(prompt(number, 200), logits, {});
    EXPECT_EQ(logits, expected[number]);
  });
}

TEST_F(InCompany, APromptTakesThePagesOfAnotherThatStartsAlikeAndSpoilsNone) {
  const std::shared_ptr<Executor> executor = load();
  const std::vector<Token> first = counting(150);
  std::vector<Token> second = counting(140);
  second.insert(second.end(), {kA, kB, kA});
  std::vector<float> logits(kTinyTokens);

  std::optional<Sequence> lender(std::in_place, executor, Company::kShared);
  Sequence borrower(executor, Company::kShared);
  EXPECT_EQ(lender->evaluate(first, logits, {}), 150);
  EXPECT_EQ(borrower.evaluate(second, logits, {}), 3);
  EXPECT_EQ(executor->pages_in_use(), 4);
  EXPECT_EQ(Sequence(executor).evaluate(second, logits, {}), 143);
  EXPECT_EQ(reply(*lender, first), alone(first));
  lender.reset();
  EXPECT_EQ(reply(borrower, second), alone(second));
  EXPECT_EQ(executor->pages_in_use(), 3);
}

TEST_F(InCompany, WhatASequenceHasDroppedIsNoLongerOnOffer) {
  const std::shared_ptr<Executor> executor = load();
  Sequence lender(executor, Company::kShared);
  logits_of(lender, prompt(0, 100));
  logits_of(lender, prompt(1, 100));
  Sequence borrower(executor, Company::kShared);
  std::vector<float> logits(kTinyTokens);
  EXPECT_EQ(borrower.evaluate(prompt(0, 100), logits, {}), 100);
  EXPECT_EQ(logits, alone(prompt(0, 100)).front());
}

TEST_F(InCompany, APromptThatSeveralSendAtOnceIsEvaluatedOnce) {
  const std::vector<Token> tokens = counting(300);
  const Reply expected = alone(tokens);
  std::atomic<size_t> evaluated = 0;
  together(load_slow(), [&](size_t, Sequence& sequence) {
    std::vector<float> logits(kTinyTokens);
    evaluated += sequence.evaluate(tokens, logits, {});
    EXPECT_EQ(reply(sequence, tokens), expected);
  });
  EXPECT_LT(evaluated, tokens.size() + 100);
}

TEST_F(InCompany, OneThatIsCancelledLeavesTheOthersAloneAndCanGoOn) {
  const std::vector<Reply> expected = expected_replies();
  const auto cancel = std::make_shared<std::atomic<bool>>(false);
  together(load_slow(), [&](size_t number, Sequence& sequence) {
    if (number == 0) error_of(SF_CANCELLED, [&] { reply(sequence, varied(0), {.cancel = cancel}, 4000); });
    if (number == 1) {
      reply(sequence, varied(1), {}, 3);
      *cancel = true;
    }
    EXPECT_EQ(reply(sequence, varied(number)), expected[number]);
  });
}

TEST_F(InCompany, OneWhoseRowsSpoilAStepFailsAlone) {
  const auto damaged = std::make_shared<Network>(
      build_network(open_checkpoint(folder.write("damaged.gguf", damaged_model().bytes())), {}));
  const auto executor = std::make_shared<Executor>(place(damaged, {named("reference", true)}, {}));
  Sequence lone(executor);
  const Reply expected = reply(lone, {kA}, {}, 200);
  together(executor, [&](size_t number, Sequence& sequence) {
    if (number > 0) {
      EXPECT_EQ(reply(sequence, {kA}, {}, 200), expected);
      return;
    }
    for (int i = 0; i < 50; ++i) error_of(SF_ERROR_NUMERIC, [&] { reply(sequence, {kB}); });
  });
}

TEST_F(InCompany, AFailoverCarriesThemAll) {
  const std::vector<Reply> expected = expected_replies();
  const std::shared_ptr<Executor> executor = load_slow();
  gpu->lost_at = 6;
  std::atomic<size_t> told = 0;
  together(executor, [&](size_t number, Sequence& sequence) {
    std::vector<Event> heard;
    EXPECT_EQ(reply(sequence, varied(number), {.events = Events::into(heard)}), expected[number]);
    const auto failovers = std::ranges::count(heard, EventKind::kFailover, &Event::kind);
    EXPECT_LE(failovers, 1);
    told += failovers;
  });
  EXPECT_GE(told, 1);
  EXPECT_EQ(executor->device_id(), "reference");
}

TEST_F(InCompany, AReplyGoesOnWhileALongPromptIsRead) {
  const std::shared_ptr<Executor> executor = load_slow();
  std::atomic<bool> is_read = false;
  std::future<void> reading = std::async(std::launch::async, [&] {
    Sequence sequence(executor, Company::kShared);
    reply(sequence, counting(1500), {}, 1);
    is_read = true;
  });
  Sequence sequence(executor, Company::kShared);
  reply(sequence, prompt(1, 5), {}, 2);
  EXPECT_FALSE(is_read);
  reading.get();
}

}  // namespace
}  // namespace surefoot::test
