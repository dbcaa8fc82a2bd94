// What surefoot.hpp adds to the C ABI: ownership, exceptions and ranges.

#include <gtest/gtest.h>

#include <cmath>
#include <ranges>

#include "support/gguf_writer.h"
#include "support/support.h"
// Last, since the core's headers would not know which Error they mean after it.
#include "surefoot/surefoot.hpp"

// Inside this namespace, Error is the header's and not the core's.
namespace surefoot::inline v1 {
namespace {

static_assert(std::ranges::input_range<Chunks>);
static_assert(std::is_nothrow_move_constructible_v<Session> && !std::is_copy_constructible_v<Model>);

// A model whose every logit is 0, so that a greedy reply is its first token, "a", over and over.
class CppHeader : public testing::Test {
 protected:
  static std::string model_bytes(std::string_view more_characters = "") {
    constexpr uint32_t kWidth = 32;
    std::vector<std::string> pieces{"a", "b", "\xE2\x96\x81", "<unk>", "<s>", "</s>"};
    std::vector<int32_t> types{1, 1, 1, 2, 3, 3};
    for (const char character : more_characters) pieces.emplace_back(1, character);
    types.resize(pieces.size(), 1);
    test::GgufWriter writer;
    writer.set("general.architecture", "llama").set("llama.block_count", 1U).set("llama.context_length", 64U);
    writer.set("llama.embedding_length", kWidth).set("llama.feed_forward_length", kWidth);
    writer.set("llama.attention.head_count", 1U).set("llama.attention.layer_norm_rms_epsilon", 1e-5F);
    writer.set("tokenizer.ggml.model", "llama").set("tokenizer.ggml.tokens", pieces);
    writer.set("tokenizer.ggml.scores", std::vector<float>(pieces.size()));
    writer.set("tokenizer.ggml.token_type", types);
    writer.set("tokenizer.ggml.unknown_token_id", 3U).set("tokenizer.ggml.bos_token_id", 4U);
    writer.set("tokenizer.ggml.eos_token_id", 5U);
    writer.set("tokenizer.chat_template", "{% for message in messages %}{{ message.content }}{% endfor %}");
    writer.add_tensor("token_embd.weight", {pieces.size(), kWidth}, std::vector<float>(pieces.size() * kWidth));
    for (const std::string name : {"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"}) {
      writer.add_tensor(name + ".weight", {kWidth}, std::vector<float>(kWidth));
    }
    for (const std::string name : {"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"}) {
      writer.add_tensor("blk.0." + name + ".weight", {kWidth, kWidth}, std::vector<float>(kWidth * kWidth));
    }
    return writer.bytes();
  }

  template <class Action>
  static sf_status status_of(const Action& action) try {
    action();
    return SF_OK;
  } catch (const Error& error) {
    return error.status();
  }

  // One that can spell JSON and tool calls too.
  Model speller() {
    return Model(folder_.write("speller.gguf", model_bytes("cdefghijklmnopqrstuvwxyz<>/_{}\":,\n")).string(),
                 {.context_length = 2000});
  }

  test::ScratchFolder folder_;
  std::string path_ = folder_.write("model.gguf", model_bytes()).string();
  ReplyOptions three_{.max_tokens = 3, .temperature = 0};
};

TEST_F(CppHeader, ALoopOverChunksCanBeLeftAndTakenUp) {
  Session session{Model(path_)};
  Chunks chunks = session.send("b", three_);
  EXPECT_EQ(*chunks.begin(), "a");
  EXPECT_EQ(session.reply().finish_reason, "");
  Session moved = std::move(session);
  EXPECT_EQ(chunks.text(), "aa");
  EXPECT_EQ(moved.reply().text, "aaa");
  EXPECT_EQ(moved.reply().finish_reason, "length");
}

TEST_F(CppHeader, ARangeNeverGivesALaterRepliesChunks) {
  Session session{Model(path_)};
  Chunks first = session.send("b", three_);
  Chunks second = session.send("b", three_);
  EXPECT_EQ(status_of([&] { first.text(); }), SF_ERROR_ARGUMENT);
  EXPECT_EQ(*second.begin(), "a");
  session.stop();
  EXPECT_EQ(second.text(), "");
}

TEST_F(CppHeader, ASessionRepliesToAppendedMessages) {
  const Model model(path_);
  Session session(model, {.system_prompt = "a"});
  session.append("user", "bb");
  EXPECT_EQ(session.respond(three_).text(), "aaa");
  EXPECT_TRUE(model.tokenizer().decode(session.reply().prompt_tokens).ends_with("abb"));
}

TEST_F(CppHeader, WholeChunksCarryTheirScores) {
  Session session{Model(path_)};
  Chunks chunks = session.send("b", {.max_tokens = 3, .temperature = 0, .log_probabilities = true, .alternatives = 2});
  std::vector<Score> streamed;
  while (const std::optional<Chunk> chunk = chunks.next()) {
    ASSERT_EQ(chunk->scores.size(), 1U);
    const Score& score = streamed.emplace_back(chunk->scores.front());
    EXPECT_EQ(score.bytes, chunk->text);
    EXPECT_FLOAT_EQ(score.log_probability, -std::log(6.0F));
    ASSERT_EQ(score.alternatives.size(), 2U);
    EXPECT_EQ(score.alternatives.back().log_probability, score.log_probability);
  }
  EXPECT_EQ(streamed.size(), 3U);
  EXPECT_EQ(session.reply().scores, streamed);
}

TEST_F(CppHeader, PenaltiesAndBiasesReachTheSampler) {
  Session session{Model(path_)};
  const ReplyOptions biased{.max_tokens = 4, .temperature = 0, .logit_biases = {{0, 9.0F}, {1, 10.5F}}};
  EXPECT_EQ(session.send("b", biased).text(), "bbbb");
  ReplyOptions options = biased;
  options.frequency_penalty = 1;
  EXPECT_EQ(session.send("b", options).text(), "bbab");
  options = biased;
  options.presence_penalty = 2;
  EXPECT_EQ(session.send("b", options).text(), "babb");
}

TEST_F(CppHeader, ASessionCanKeepAllItsTurnsOrToItself) {
  const Model model(path_);
  const std::string message(40, 'b');
  Session keeping(model, {.keep_all_turns = true});
  keeping.send(message, three_).text();
  EXPECT_EQ(status_of([&] { keeping.send(message, three_).text(); }), SF_ERROR_CONTEXT_FULL);

  const std::string page_and_more(100, 'b');
  Session first(model, {.context_length = 200});
  first.send(page_and_more, three_).text();
  for (const bool isolated : {false, true}) {
    Session second(model, {.context_length = 200, .isolated = isolated});
    second.send(page_and_more, three_).text();
    EXPECT_EQ(second.reply().reused_token_count == 0, isolated);
  }
}

TEST_F(CppHeader, AnAnswerFitsItsSchema) {
  Session session(speller());
  const ReplyOptions options{.temperature = 0, .logit_biases = {{2, -1.0F}}, .json_schema = R"({"const": "fits"})"};
  EXPECT_EQ(session.send("b", options).text(), R"("fits")");
  EXPECT_EQ(status_of([&] { session.send("b", {.json_schema = R"({"if": {}})"}).text(); }), SF_ERROR_UNSUPPORTED);
}

TEST_F(CppHeader, ToolCallsComeInChunksAndGoBackInMessages) {
  const Model model = speller();
  const std::string parameters = R"({"properties": {"city": {"const": "oslo"}}, "required": ["city"]})";
  ReplyOptions options{.max_tokens = 200, .temperature = 0, .logit_biases = {{2, -1.0F}}, .max_tool_calls = 1};
  options.tools.push_back({.name = "clock"});
  options.tools.push_back({.name = "weather", .description = "of the day", .parameters = parameters});
  Session session(model);
  options.tool_choice = ToolChoice::kRequired;
  session.send("b", options).text();
  ASSERT_EQ(session.reply().tool_calls.size(), 1U);
  EXPECT_EQ(session.reply().tool_calls.front().name, "clock");

  session.clear();
  options.required_tool = "weather";
  Chunks chunks = session.send("b", options);
  const std::vector<ToolCall> calls = chunks.next().value().tool_calls;
  EXPECT_FALSE(chunks.next());
  EXPECT_EQ(session.reply().tool_calls, calls);
  EXPECT_EQ(session.reply().finish_reason, "tool_calls");
  ASSERT_EQ(calls.size(), 1U);
  EXPECT_EQ(calls.front().name, "weather");
  EXPECT_NE(calls.front().arguments.find(R"("oslo")"), std::string::npos);

  const auto prompt_after_the_result = [&](Session& asked) {
    asked.append({.role = "tool", .text = "rain", .tool_call_id = calls.front().id});
    static_cast<void>(asked.respond(options));
    return model.tokenizer().decode(asked.reply().prompt_tokens);
  };
  const std::string prompt = prompt_after_the_result(session);
  for (const char* part : {"of the day", "rain"}) EXPECT_NE(prompt.find(part), std::string::npos) << prompt;
  Session restored(model);
  restored.append("user", "b");
  restored.append({.role = "assistant", .tool_calls = calls});
  EXPECT_EQ(prompt_after_the_result(restored), prompt);
}

TEST_F(CppHeader, FailuresThrowTheirStatus) {
  Session session{Model(path_)};
  std::vector<float> half_a_row(3);
  EXPECT_EQ(status_of([&] { const Model absent(path_ + ".absent"); }), SF_ERROR_NOT_FOUND);
  EXPECT_EQ(status_of([&] { session.send(std::string(100, 'b')).text(); }), SF_ERROR_CONTEXT_FULL);
  EXPECT_EQ(status_of([&] { session.send(std::string("a\0b", 3)).text(); }), SF_ERROR_ARGUMENT);
  EXPECT_EQ(status_of([&] { session.evaluate(std::vector<Token>{0}, half_a_row); }), SF_ERROR_ARGUMENT);

  Cancel cancel;
  cancel.raise();
  three_.cancel = &cancel;
  EXPECT_EQ(status_of([&] { session.send("b", three_).text(); }), SF_CANCELLED);
  cancel.reset();
  EXPECT_EQ(session.send("b", three_).text(), "aaa");
}

TEST_F(CppHeader, ACallbacksExceptionComesOutOfTheCallUnchanged) {
  struct Mine {};
  const auto raise = [](auto&&...) { throw Mine(); };
  EXPECT_THROW(Model(path_, {.on_progress = raise}), Mine);
  EXPECT_THROW(static_cast<void>(devices(path_, {.on_event = raise})), Mine);
  const Model model(path_);
  EXPECT_THROW(Session(model, {.context_length = 1000, .on_event = raise}), Mine);

  Session session(model);
  EXPECT_THROW(session.send("b", {.max_tokens = 3, .on_progress = raise}).text(), Mine);
  EXPECT_EQ(session.send("b", three_).text(), "aaa");
}

}  // namespace
}  // namespace surefoot::inline v1
