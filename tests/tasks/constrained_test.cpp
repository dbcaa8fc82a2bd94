// Replies under a schema, with all else that a session does: thinking, guesses, shortlists and stops.
#include "selection/mock_machine.h"
#include "tasks/session.h"

namespace surefoot::test {
namespace {

class Constrained : public MockMachine {
 protected:
  Constrained() {
    options.sampling.temperature = 0;
    options.max_tokens = 300;
  }

  std::shared_ptr<const Model> open(const GgufWriter& file, const char* device = "reference") {
    return std::make_shared<Model>(
        load_model(folder.write(formatted("{}.gguf", ++files), file.bytes()), {.device = named(device, true)}));
  }

  // Each byte of `text` leads to the one that follows its last appearance.
  static GgufWriter reciting(std::string_view text) {
    std::map<int32_t, int32_t> next{{kAssistant, byte_token(text.front())}};
    for (size_t at = 1; at < text.size(); ++at) next[byte_token(text[at - 1])] = byte_token(text[at]);
    return scripted_model(next);
  }

  Reply reply_of(const std::shared_ptr<const Model>& loaded) {
    Session session(loaded, session_options);
    session.send("[1,2,1,2,1,2,1,2]", options);
    while (!session.next().empty()) continue;
    return session.reply();
  }

  int files = 0;
  SessionOptions session_options{.drafts = false};
  ReplyOptions options;
};

TEST_F(Constrained, EndsWithItsValueWhateverTheStops) {
  options.answer.json_schema = R"({"type": "array", "minItems": 1})";
  options.stop = {"2"};
  options.ignore_stop_tokens = true;
  options.max_tokens = 5;
  const Reply reply = reply_of(open(reciting("[1,2]x")));
  EXPECT_EQ(reply.text.answer, "[1,2]");
  EXPECT_EQ(reply.finish, Finish::kStop);

  options.answer.json_schema = R"({"type": "integer"})";
  EXPECT_EQ(reply_of(open(reciting("123"))).text.answer, "123");
}

TEST_F(Constrained, BindsTheAnswerAndNotTheThinking) {
  options.answer.json_schema = R"({"enum": [true, 12]})";
  session_options.chat_template = kTinyTemplate + "<think>{{ '\\n' }}";
  options.sampling.biases = {{byte_token('t'), 1}};
  const Reply reply = reply_of(open(reciting("\nab</think>cd")));
  EXPECT_EQ(reply.text.thinking, "ab");
  EXPECT_EQ(reply.finish, Finish::kStop);
  EXPECT_EQ(reply.text.answer, "true");

  // It may not stop before it has answered.
  EXPECT_EQ(reply_of(open(reciting("\nab"))).finish, Finish::kLength);
}

TEST_F(Constrained, GuessesChangeNoToken) {
  options.answer.json_schema = R"({"type": "array", "items": {"enum": [1, 2]}, "maxItems": 40, "minItems": 30})";
  options.sampling = {.temperature = 8, .top_k = 40};
  const auto loaded = open(reciting("[1,1"));
  size_t accepted = 0;
  for (options.sampling.seed = 0; options.sampling.seed < 5; ++options.sampling.seed) {
    session_options.drafts = false;
    const Reply plain = reply_of(loaded);
    session_options.drafts = true;
    const Reply drafted = reply_of(loaded);
    EXPECT_EQ(drafted.tokens, plain.tokens);
    EXPECT_EQ(drafted.finish, Finish::kStop);
    accepted += drafted.accepted_tokens;
  }
  EXPECT_GT(accepted, 50);
}

TEST_F(Constrained, ShortlistsChangeNoTokenAndCostOneStepAtMost) {
  options.answer.json_schema = R"({"prefixItems": [{"type": "string", "minLength": 20, "maxLength": 40}, {"const": 7}],
                                   "type": "array", "minItems": 2, "items": false})";
  const auto loaded = open(random_model(), "vulkan");
  uint64_t repeated = 0;
  for (const float temperature : {0.0F, 1.0F}) {
    options.sampling = {.temperature = temperature, .top_k = 10};
    gpu->makes_shortlists = false;
    uint64_t before = gpu->submissions;
    const Reply whole = reply_of(loaded);
    const uint64_t steps = gpu->submissions - before;
    gpu->makes_shortlists = true;
    before = gpu->submissions;
    EXPECT_EQ(reply_of(loaded).tokens, whole.tokens);
    EXPECT_EQ(whole.finish, Finish::kStop);
    EXPECT_LE(gpu->submissions - before, steps + 1);
    repeated += gpu->submissions - before - steps;
  }
  EXPECT_GT(repeated, 0);
  EXPECT_GT(gpu->shortlists, 3);
}

}  // namespace
}  // namespace surefoot::test
