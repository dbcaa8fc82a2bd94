// Schemas and tools through the C ABI: what is refused, and what a refusal or a cancellation leaves behind.
#include <array>

#include "api/chat_rig.h"

namespace surefoot::test {
namespace {

class Tools : public ChatRig {
 protected:
  Tools() {
    open(random_model());
    options.tools = pointers.data();
    options.tool_count = 1;
    options.max_tokens = 400;
  }

  // With the options as `spoil` leaves them.
  template <typename Spoil>
  void expect_refusal(sf_status status, std::string_view message, const Spoil& spoil) {
    const std::pair saved(options, tool);
    spoil();
    EXPECT_EQ(sf_session_send(session, "refused", &options), status) << message;
    EXPECT_TRUE(last_error_has(message)) << sf_last_error();
    std::tie(options, tool) = saved;
  }

  sf_tool tool{sizeof(sf_tool), "ring", nullptr, nullptr};
  std::array<const sf_tool*, 3> pointers{&tool, &tool, nullptr};
};

TEST_F(Tools, BadOptionsAreRefusedAndAddNoMessage) {
  expect_refusal(SF_ERROR_ARGUMENT, "two tools have the name \"ring\"", [&] { options.tool_count = 2; });
  expect_refusal(SF_ERROR_ARGUMENT, "`tools[i]` is NULL", [&] { options.tool_count = 3; });
  expect_refusal(SF_ERROR_ARGUMENT, "`size` is 0", [&] { tool.size = 0; });
  expect_refusal(SF_ERROR_ARGUMENT, "no quote", [&] { tool.name = "a\"b"; });
  expect_refusal(SF_ERROR_ARGUMENT, "not valid UTF-8 at byte 1", [&] { tool.description = "a\xff"; });
  expect_refusal(SF_ERROR_ARGUMENT, "tool \"ring\", no object fits", [&] { tool.parameters = R"({"type": "null"})"; });
  expect_refusal(SF_ERROR_UNSUPPORTED, "tool \"ring\", the keyword \"if\" at #/if",
                 [&] { tool.parameters = R"({"if": {}})"; });
  expect_refusal(SF_ERROR_UNSUPPORTED, "JSON schema, the keyword \"if\"",
                 [&] { options.json_schema = R"({"if": {}})"; });
  expect_refusal(SF_ERROR_ARGUMENT, "\"call\" is not among the tools", [&] { options.required_tool = "call"; });
  expect_refusal(SF_ERROR_ARGUMENT, "tool_choice is 3", [&] { options.tool_choice = 3; });
  expect_refusal(SF_ERROR_ARGUMENT, "max_tool_calls is negative", [&] { options.max_tool_calls = -1; });
  expect_refusal(SF_ERROR_ARGUMENT, "there are no tools", [&] {
    options.tool_count = 0;
    options.tool_choice = SF_TOOL_CHOICE_REQUIRED;
  });
  EXPECT_EQ(complete({kBos}), SF_ERROR_ARGUMENT);

  options.tool_count = 0;
  say("kept");
  EXPECT_EQ(prompt_text(), "<s><|user|>kept<|end|><|assistant|>");
}

TEST_F(Tools, AnEarlierCallMustHaveAnObjectForArguments) {
  for (const char* arguments : {"", "[]", "{"}) {
    const sf_tool_call call{sizeof call, "1", "ring", arguments};
    const sf_tool_call* const calls = &call;
    const sf_message message{sizeof message, "assistant", nullptr, &calls, 1};
    EXPECT_EQ(sf_session_append(session, &message), SF_ERROR_ARGUMENT);
    EXPECT_TRUE(last_error_has("in the arguments of the call of \"ring\"")) << sf_last_error();
  }
}

TEST_F(Tools, ACallThatWasStreamedStaysWhenTheReplyIsStopped) {
  options.required_tool = "ring";
  EXPECT_OK(sf_session_send(session, "Hi", &options));
  const sf_chunk* chunk = nullptr;
  EXPECT_OK(sf_session_next(session, &chunk));
  ASSERT_EQ(chunk->tool_call_count, 1);
  EXPECT_EQ(chunk->length, 0);
  const std::string call = formatted(R"({{"name": "ring", "arguments": {}}})", chunk->tool_calls[0]->arguments);
  EXPECT_OK(sf_session_stop(session));
  EXPECT_STREQ(reply().finish_reason, "cancelled");
  EXPECT_EQ(events, Strings{"note tools_described"});

  say("Again");
  EXPECT_TRUE(
      prompt_text().ends_with("<tool_call>\n" + call + "\n</tool_call><|end|><|user|>Again<|end|><|assistant|>"));
  EXPECT_STREQ(reply().finish_reason, "tool_calls");
}

TEST_F(Tools, ACompletionTakesASchema) {
  options.tool_count = 0;
  options.json_schema = R"({"const": 1234})";
  EXPECT_OK(complete({kBos}));
  drain();
  EXPECT_TRUE(std::string_view(reply().text).ends_with("1234"));
  EXPECT_STREQ(reply().finish_reason, "stop");
}

}  // namespace
}  // namespace surefoot::test
