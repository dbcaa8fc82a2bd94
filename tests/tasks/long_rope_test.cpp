// A model whose rope changes past 64 tokens. The reference computes a row alike in a step of any size, so however a
// length is reached, its logits must be the very ones of a fresh prefill.

#include "selection/mock_machine.h"
#include "tasks/session.h"

namespace surefoot::test {
namespace {

class LongRope : public MockMachine {
 protected:
  LongRope() { use(switching_at(64)); }

  static GgufWriter switching_at(uint32_t length, GgufWriter file = random_model()) {
    return file.set("llama.rope.scaling.original_context_length", length)
        .set("llama.rope.scaling.attn_factor", 1.2F)
        .add_tensor("rope_factors_short.weight", {4}, std::vector<float>{1, 1.1F, 1.5F, 2})
        .add_tensor("rope_factors_long.weight", {4}, std::vector<float>{1.2F, 3, 20, 60});
  }

  std::filesystem::path write(const GgufWriter& file) {
    return folder.write(formatted("{}.gguf", ++files), file.bytes());
  }

  void use(const GgufWriter& file) {
    network = std::make_shared<Network>(build_network(open_checkpoint(write(file)), {}));
  }

  std::shared_ptr<const Model> open(const GgufWriter& file) {
    return std::make_shared<Model>(load_model(write(file), {.device = named("reference", true), .profile = true}));
  }

  std::vector<float> fresh(size_t length) {
    Sequence sequence(load_unsplit());
    return logits_of(sequence, counting(length));
  }

  Reply reply_of(const std::shared_ptr<const Model>& loaded, const SessionOptions& session_options) {
    Session session(loaded, session_options);
    ReplyOptions options{.max_tokens = 30, .ignore_stop_tokens = true};
    options.sampling.temperature = 0;
    session.complete(counting(50), options);
    while (!session.next().empty()) continue;
    return session.reply();
  }

  int files = 0;
};

TEST_F(LongRope, TheSwitchComesJustPastTheShortContext) {
  const std::vector<float> at_64 = fresh(64);
  const std::vector<float> at_65 = fresh(65);
  use(switching_at(4096));
  EXPECT_EQ(fresh(64), at_64);
  EXPECT_NE(fresh(65), at_65);
  use(switching_at(1));
  EXPECT_NE(fresh(64), at_64);
  EXPECT_EQ(fresh(65), at_65);
}

TEST_F(LongRope, CrossingEitherWayGivesWhatAFreshPrefillDoes) {
  Sequence sequence(load_unsplit());
  for (size_t length = 60; length <= 70; ++length) {
    EXPECT_EQ(sequence.reusable(counting(length), 1), length == 60 || length == 65 ? 0 : length - 1);
    EXPECT_EQ(logits_of(sequence, counting(length)), fresh(length)) << length;
  }
  EXPECT_EQ(events, Lines{"note long_rope"});

  Sequence fork(sequence);
  EXPECT_EQ(logits_of(sequence, counting(60)), fresh(60));
  fork.truncate(10);
  EXPECT_EQ(fork.reusable(counting(71), 1), 10);
  EXPECT_EQ(fork.reusable(counting(20), 1), 0);
  EXPECT_EQ(logits_of(fork, counting(71)), fresh(71));
}

TEST_F(LongRope, APromptOfSeveralStepsIsLongFromItsFirst) {
  use(switching_at(kMaxRows + 10));
  const std::vector<float> expected = fresh(kMaxRows + 11);
  use(switching_at(1));
  EXPECT_EQ(fresh(kMaxRows + 11), expected);
}

TEST_F(LongRope, SequencesOnEitherSideShareADeviceThatIsSplitAndFails) {
  request.gpu_layers = 1;
  const std::vector<float> expected_short = fresh(21);
  const std::vector<float> expected_long = fresh(65);
  const std::shared_ptr<Executor> executor = load();
  Sequence brief(executor);
  Sequence lengthy(executor);
  logits_of(brief, counting(20));
  EXPECT_EQ(logits_of(lengthy, counting(65)), expected_long);
  EXPECT_EQ(logits_of(brief, counting(21)), expected_short);

  logits_of(lengthy, counting(64));
  gpu->lost_at = gpu->submissions + 1;
  EXPECT_EQ(logits_of(lengthy, counting(65)), expected_long);
  EXPECT_TRUE(heard("failover lost"));
  EXPECT_EQ(logits_of(brief, counting(21)), expected_short);
}

TEST_F(LongRope, TheContextsCapacityChangesNoLogit) {
  const auto loaded = open(switching_at(64));
  for (const size_t capacity : {64, 1024}) {
    std::vector<float> logits(kTinyTokens);
    Session(loaded, {.context_length = capacity}).evaluate(counting(20), logits, {});
    EXPECT_EQ(logits, fresh(20));
  }
}

// The script is a cycle that the prompt has been through, so guesses are made on both sides of the switch.
TEST_F(LongRope, NoGuessReachesAcrossTheSwitch) {
  std::map<int32_t, int32_t> next;
  const std::vector<Token> cycle = counting(50);
  for (size_t i = 0; i < cycle.size(); ++i) next[cycle[i]] = cycle[(i + 1) % cycle.size()];
  for (const uint32_t short_context : {63, 64, 65, 66}) {
    const auto loaded = open(switching_at(short_context, scripted_model(next)));
    const auto small = open(switching_at(short_context + 5, scripted_model(next)));
    const Reply reply = reply_of(loaded, {.drafts = true, .draft_model = small});
    EXPECT_GT(reply.accepted_tokens, 10);
    // Each reads its prompt, and all again just once.
    EXPECT_EQ(loaded->executor->profile().steps(Profile::kPrefill).tokens, 50 + short_context + 1);
    EXPECT_LE(small->executor->profile().steps(Profile::kPrefill).tokens, 51 + 80);
  }
}

TEST_F(LongRope, DraftsChangeNoTokenOfAReplyThatCrosses) {
  const auto loaded = open(switching_at(64));
  const Reply drafted = reply_of(loaded, {.drafts = true, .draft_model = open(switching_at(64))});
  EXPECT_GT(drafted.accepted_tokens, 0);
  EXPECT_EQ(drafted.tokens, reply_of(loaded, {.drafts = false}).tokens);
}

}  // namespace
}  // namespace surefoot::test
