// Replies with drafting against replies without. The reference computes a row alike in a step of any size, so the two
// must agree in every token.

#include <future>

#include "selection/mock_machine.h"
#include "tasks/session.h"

namespace surefoot::test {
namespace {

constexpr std::string_view kCycle = "0123456789ABCDEFGHIJ";

// It writes `kCycle` over and over, and starts it anew after any other token. At a temperature of 8 it strays from that
// once in some 14 tokens.
GgufWriter cycling_model(int32_t after_last = byte_token(kCycle.front())) {
  std::map<int32_t, int32_t> next;
  for (int32_t token = 0; token < kTinyTokens; ++token) next[token] = byte_token(kCycle.front());
  for (size_t i = 1; i < kCycle.size(); ++i) next[byte_token(kCycle[i - 1])] = byte_token(kCycle[i]);
  next[byte_token(kCycle.back())] = after_last;
  return scripted_model(next);
}

class Drafting : public MockMachine {
 protected:
  Drafting() {
    options.sampling.temperature = 0;
    options.max_tokens = 60;
    session_options.events = listener();
    session_options.drafts = true;
  }

  std::shared_ptr<const Model> open(const GgufWriter& file, const char* device = "reference") {
    ModelOptions model_options{.device = named(device, strict), .profile = true};
    model_options.device.memory = memory;
    return std::make_shared<Model>(
        load_model(folder.write(formatted("{}.gguf", ++files), file.bytes()), model_options));
  }

  static const Reply& finish(Session& session) {
    while (!session.next().empty()) continue;
    return session.reply();
  }

  const Reply& say(Session& session, std::string_view text = kCycle) {
    session.send(std::string(text), options);
    return finish(session);
  }

  // Has `talk` with a session that drafts and with one that does not, and gives the first's last reply.
  Reply both_ways(const std::shared_ptr<const Model>& loaded, const std::function<void(Session&)>& talk) {
    SessionOptions without = session_options;
    without.drafts = false;
    without.draft_model = nullptr;
    Reply plain;
    {
      Session session(loaded, without);
      talk(session);
      plain = session.reply();
    }
    const Lines plain_events = std::exchange(events, {});
    Session session(loaded, session_options);
    talk(session);
    const Reply& drafted = session.reply();
    EXPECT_EQ(drafted.prompt, plain.prompt);
    EXPECT_EQ(drafted.reused_tokens, plain.reused_tokens);
    EXPECT_EQ(drafted.tokens, plain.tokens);
    EXPECT_EQ(drafted.text.answer, plain.text.answer);
    EXPECT_EQ(drafted.finish, plain.finish);
    EXPECT_EQ(std::exchange(events, {}), plain_events);
    EXPECT_EQ(plain.drafted_tokens, 0);
    return drafted;
  }

  Reply both_ways(const std::shared_ptr<const Model>& loaded) {
    return both_ways(loaded, [&](Session& session) { say(session); });
  }

  // Stops where tokens that have been checked are still to be handed out.
  void begin_and_pause(Session& session) {
    session.send(std::string(kCycle), options);
    while (session.reply().accepted_tokens < 8 ||
           session.reply().drafted_tokens < session.reply().accepted_tokens + 2) {
      ASSERT_FALSE(session.next().empty());
    }
  }

  SessionOptions session_options;
  ReplyOptions options;
  bool strict = false;
  uint64_t memory = 0;
  int files = 0;
};

// What lets a seed give the same text on the CPU too. The rows cross a page's end, where attention is also split.
TEST_F(Drafting, TheCpuGivesARowTheSameLogitsWithAnyNumberOfGuessesBesideIt) {
  const auto path = folder.write("wide.gguf", random_model(2, false, 32).bytes());
  constexpr size_t kDepth = 509;
  for (const Format weights : {Format::kF32, Format::kQ8_0, Format::kQ4_0}) {
    for (const Format cache : {Format::kF16, Format::kQ8_0}) {
      ModelOptions model_options{.device = named("cpu", true), .kv_cache = cache};
      model_options.device.module_folder = module_folder();
      if (weights != Format::kF32) model_options.conversion.format = weights;
      Sequence sequence(load_model(path, model_options).executor);
      logits_of(sequence, counting(kDepth));
      std::vector<float> singly;
      for (size_t rows = 1; rows <= kMaxDecodeRows; ++rows) {
        std::ranges::copy(logits_of(sequence, counting(kDepth + rows)), std::back_inserter(singly));
        EXPECT_TRUE(logits_of(sequence, counting(kDepth + rows), rows) == singly)
            << rows << " rows with " << info(weights).name << " weights and a cache in " << info(cache).name;
      }
    }
  }
}

TEST_F(Drafting, EachAcceptedGuessSavesAStepAndAllCountAsDecode) {
  const auto loaded = open(cycling_model());
  Session session(loaded, session_options);
  const Reply& reply = say(session);
  EXPECT_EQ(reply.text.answer, formatted("{0}{0}{0}", kCycle));
  const Profile::Steps steps = loaded->executor->profile().steps(Profile::kDecode);
  EXPECT_EQ(steps.total.calls, 59 - reply.accepted_tokens);
  EXPECT_EQ(steps.tokens, steps.total.calls + reply.drafted_tokens);
  EXPECT_LT(steps.total.calls, 20);
}

TEST_F(Drafting, ASeedGivesTheSameTokensThroughRightAndWrongGuesses) {
  const auto loaded = open(cycling_model());
  options.ignore_stop_tokens = true;
  options.max_tokens = 100;
  for (const float penalty : {1.0F, 1.05F}) {
    options.sampling = {.temperature = 8, .repetition_penalty = penalty, .repetition_window = 22, .seed = 1};
    const Reply reply = both_ways(loaded);
    EXPECT_GT(reply.accepted_tokens, 0);
    EXPECT_LT(reply.accepted_tokens, reply.drafted_tokens);
  }
}

TEST_F(Drafting, WrongGuessesLeaveNoTraceInTheCacheOfThisTurnOrTheNext) {
  session_options.draft_model = open(random_model(1));
  const auto loaded = open(random_model());
  options.ignore_stop_tokens = true;
  const Reply reply = both_ways(loaded, [&](Session& session) {
    say(session);
    say(session);
  });
  EXPECT_LT(reply.accepted_tokens, reply.drafted_tokens);
}

TEST_F(Drafting, AReplyEndsAtItsLimitOrItsStopStringWhereverInAStepThatFalls) {
  const auto loaded = open(cycling_model());
  const auto twice = [&](Session& session) {
    const Reply& first = say(session);
    EXPECT_LE(first.accepted_tokens, first.tokens.size());
    if (options.stop.empty()) {
      EXPECT_EQ(first.drafted_tokens, first.accepted_tokens) << "it guessed past the limit";
    }
    say(session);
  };
  for (size_t end = 12; end < 20; ++end) {
    options.stop = {};
    options.max_tokens = end;
    EXPECT_GT(both_ways(loaded, twice).accepted_tokens, 0);
    options.stop = {std::string(kCycle.substr(end - 1, 2))};
    options.max_tokens = 60;
    EXPECT_EQ(both_ways(loaded, twice).text.answer, kCycle.substr(0, end - 1));
  }
}

TEST_F(Drafting, NoGuessGoesPastTheEndOfATurn) {
  const Reply reply = both_ways(open(cycling_model(kEnd)));
  EXPECT_EQ(reply.text.answer, kCycle);
  EXPECT_GT(reply.accepted_tokens, 0);
  EXPECT_EQ(reply.drafted_tokens, reply.accepted_tokens);
}

TEST_F(Drafting, AFullContextIsTrimmedAndThenEndsTheReplyAtTheSameToken) {
  const auto loaded = open(cycling_model());
  session_options.context_length = 128;
  const Reply reply = both_ways(loaded, [&](Session& session) {
    options.max_tokens = 30;
    say(session);
    options.max_tokens = 1000;
    say(session);
    EXPECT_EQ(events, (Lines{"note context_trimmed", "note context_full"}));
    EXPECT_EQ(loaded->executor->pages_in_memory(), 2);
  });
  EXPECT_GT(reply.accepted_tokens, 70);
}

TEST_F(Drafting, GuessesThatMemoryHasNoRoomForAreLeftOut) {
  const Network one = build_network(open_checkpoint(folder.write("one.gguf", cycling_model().bytes())), {});
  memory = bytes_to_start(plan_for_cpu(one).cpu);
  const auto loaded = open(cycling_model());
  const Reply reply = both_ways(loaded, [&](Session& session) {
    EXPECT_NE(error_of(SF_ERROR_OUT_OF_MEMORY, [&] { say(session); }).find("only 64 tokens"), std::string::npos);
  });
  EXPECT_EQ(reply.prompt.size() + reply.tokens.size(), 65);
  EXPECT_GT(reply.accepted_tokens, 0);
}

TEST_F(Drafting, CancellingStopsAtOnceThoughCheckedTokensAreWaiting) {
  const auto loaded = open(cycling_model());
  const auto raised = std::make_shared<std::atomic<bool>>();
  options.control.cancel = raised;
  Session session(loaded, session_options);
  begin_and_pause(session);
  const Reply before = session.reply();
  *raised = true;
  error_of(SF_CANCELLED, [&] { session.next(); });
  EXPECT_EQ(session.reply().tokens, before.tokens);
  *raised = false;
  EXPECT_EQ(say(session).reused_tokens, before.prompt.size() + before.tokens.size() - 1);
}

TEST_F(Drafting, AStepWithGuessesIsCancelledFromAnotherThread) {
  const auto loaded = open(cycling_model(), "vulkan");
  const auto raised = std::make_shared<std::atomic<bool>>();
  options.control.cancel = raised;
  Session session(loaded, session_options);
  begin_and_pause(session);
  std::future<void> other;
  gpu->on_run = [&] { other = std::async(std::launch::async, [&] { *raised = true; }); };
  error_of(SF_CANCELLED, [&] { finish(session); });
  const Reply cut = session.reply();
  gpu->on_run = nullptr;
  *raised = false;
  EXPECT_EQ(cut.drafted_tokens, cut.accepted_tokens);
  EXPECT_EQ(say(session).reused_tokens, cut.prompt.size() + cut.tokens.size() - 1);
}

TEST_F(Drafting, EvaluatingOtherTokensInMidReplyDoesNotChangeIt) {
  Session session(open(cycling_model()), session_options);
  begin_and_pause(session);
  std::vector<float> logits(kTinyTokens);
  session.evaluate(counting(5), logits, {});
  EXPECT_EQ(finish(session).text.answer, formatted("{0}{0}{0}", kCycle));
}

TEST_F(Drafting, AGpuThatIsLostInAStepWithGuessesCostsNoToken) {
  Session session(open(cycling_model(), "vulkan,reference"), session_options);
  begin_and_pause(session);
  gpu->most_rows = 1;
  EXPECT_EQ(finish(session).text.answer, formatted("{0}{0}{0}", kCycle));
  EXPECT_EQ(events, Lines{"failover lost"});
  EXPECT_EQ(session.reply().device, "reference");
}

TEST_F(Drafting, ADraftModelGuessesWhatTheTextCannotAndDrawsTheSameRandomNumbers) {
  const auto loaded = open(random_model());
  options.sampling = {.temperature = 0.2F, .repetition_penalty = 2, .seed = 1};
  options.ignore_stop_tokens = true;
  EXPECT_EQ(both_ways(loaded).accepted_tokens, 0);
  session_options.draft_model = open(random_model());
  const Reply reply = both_ways(loaded);
  EXPECT_GT(reply.accepted_tokens, 20);
  EXPECT_EQ(reply.accepted_tokens, reply.drafted_tokens);
  EXPECT_EQ(session_options.draft_model->executor->pages_in_memory(), 0);
}

TEST_F(Drafting, ADraftModelThatIsAlwaysWrongIsSeldomAsked) {
  session_options.draft_model = open(scripted_model({{kEnd, kA}}));
  options.sampling = {.temperature = 0, .repetition_penalty = 2};
  options.ignore_stop_tokens = true;
  options.max_tokens = 200;
  both_ways(open(random_model(1)));
  const Profile profile = session_options.draft_model->executor->profile();
  const uint64_t steps = profile.steps(Profile::kDecode).total.calls + profile.steps(Profile::kPrefill).total.calls;
  EXPECT_GT(steps, 0);
  EXPECT_LT(steps, 30);
}

TEST_F(Drafting, ADraftModelWithAnotherVocabularyIsRefused) {
  const auto loaded = open(random_model());
  std::vector<std::string> pieces = loaded->tokenizer->vocabulary().pieces;
  const auto start_with_pieces = [&] {
    session_options.draft_model = open(random_model().set("tokenizer.ggml.tokens", pieces));
    const Session session(loaded, session_options);
  };
  pieces[kSystem] = "<|reserved|>";
  EXPECT_NO_THROW(start_with_pieces());
  pieces[kAb] = "ba";
  EXPECT_NE(error_of(SF_ERROR_UNSUPPORTED, start_with_pieces).find("first differ at id 262"), std::string::npos);
}

TEST_F(Drafting, ADraftModelMayLackASpecialTokenThatTheContextHolds) {
  session_options.draft_model = open(random_model(2, false, 8, kSystem));
  session_options.system_prompt = "ab";
  options.ignore_stop_tokens = true;
  options.sampling.repetition_penalty = 2;
  const Reply reply = both_ways(open(random_model()));
  EXPECT_EQ(std::ranges::count(reply.prompt, kSystem), 1);
  EXPECT_GT(session_options.draft_model->executor->profile().steps(Profile::kPrefill).total.calls, 0);
}

TEST_F(Drafting, ADraftModelWithDraftingOffIsAnError) {
  const auto loaded = open(random_model());
  error_of(SF_ERROR_ARGUMENT, [&] { const Session session(loaded, {.drafts = false, .draft_model = loaded}); });
}

TEST_F(Drafting, ByDefaultItStartsOnlyOnceTheModelHasLeftTheGpu) {
  session_options.drafts = std::nullopt;
  Session session(open(cycling_model(), "vulkan,reference"), session_options);
  EXPECT_EQ(say(session).drafted_tokens, 0);
  gpu->most_rows = 0;
  const Reply& reply = say(session);
  EXPECT_EQ(reply.device, "reference");
  EXPECT_GT(reply.accepted_tokens, 0);
}

TEST_F(Drafting, ADraftModelWhoseGpuFailsMovesOrIsDropped) {
  const auto loaded = open(random_model());
  options.ignore_stop_tokens = true;
  Session plain(loaded, {.drafts = false});
  const std::vector<Token> expected = say(plain).tokens;
  for (const bool is_strict : {true, false}) {
    strict = is_strict;
    Verdicts(request.device.cache).forget_all();
    session_options.draft_model = open(random_model(), "vulkan,reference");
    Session session(loaded, session_options);
    gpu->lost_at = gpu->submissions + 3;
    EXPECT_EQ(say(session).tokens, expected);
    say(session);
    EXPECT_EQ(std::exchange(events, {}), Lines{is_strict ? "note draft_model_dropped" : "failover lost"});
  }
  EXPECT_TRUE(said("draft_model_dropped", "the mock is lost") && said("lost", "for the draft model"));
}

}  // namespace
}  // namespace surefoot::test
