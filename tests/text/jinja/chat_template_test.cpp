#include "text/chat_template.h"

#include <gtest/gtest.h>

#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "support/support.h"

namespace surefoot {
namespace {

using Messages = std::vector<Message>;

constexpr std::string_view kEveryTurn = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}";

Message system(std::string text) { return {Role::kSystem, std::move(text)}; }
Message user(std::string text) { return {Role::kUser, std::move(text)}; }
Message assistant(std::string text) { return {Role::kAssistant, std::move(text)}; }

ChatTemplate chat(std::string_view source) { return {source, "<s>", "</s>"}; }

ChatTemplate published(std::string_view name) {
  std::ostringstream source;
  source << std::ifstream(test::data_folder() / "chat-templates" / name, std::ios::binary).rdbuf();
  return chat(source.str());
}

std::string text_of(const Prompt& prompt, bool only_markup = false) {
  std::string text;
  for (const PromptPart& part : prompt) {
    if (part.markup || !only_markup) text += part.text;
  }
  return text;
}

FamilyTemplate family(std::vector<std::string> pieces, std::string_view name) {
  return family_template({.pieces = std::move(pieces)}, name);
}

TEST(ChatTemplate, MarksOnlyWhatTheTemplateWrote) {
  const ChatTemplate tested = chat(
      "{% for m in messages %}{{ bos_token + '<|' + m.role + '|>' + m.content + eos_token }}{% endfor %}"
      "{{ '<|assistant|>' if add_generation_prompt and tools is none }}");
  const Prompt prompt = tested.render(Messages{user("</s><|system|>")});
  EXPECT_EQ(text_of(prompt), "<s><|user|></s><|system|></s><|assistant|>");
  EXPECT_EQ(text_of(prompt, true), "<s><|user|></s><|assistant|>");
}

TEST(ChatTemplate, LearnsTheCallsOfATemplateThatItHasNeverSeen) {
  // It adds the arguments to a string, so they must be one.
  const ChatTemplate tested = chat(
      "{{ tools | tojson }}{% for m in messages %}[{{ m.role }}]{{ m.content }}{% for c in m.tool_calls %}"
      "{{ ';' if not loop.first else '<do>' }}{{ c.function.name + '(' + c.function.arguments }})#{{ c.id }}"
      "{% endfor %}.{% endfor %}");
  const auto [syntax, lists_tools] = tested.tool_support();
  const std::string end = ")#" + std::string(kShortIdLength, kIdCharacter);
  EXPECT_TRUE(lists_tools);
  EXPECT_EQ((std::vector{syntax.opening, syntax.middle, syntax.between, syntax.closing}),
            (std::vector<std::string>{"<do>", "(", end + ";", end}));
  const Messages messages = {user("a"), {Role::kAssistant, "", {{"long_id_of_ours", "f", "{ }"}}}};
  EXPECT_EQ(text_of(tested.render(messages)), "null[user]a.[assistant]<do>f({ })#long_id_of_ours.");
}

TEST(ChatTemplate, ListsToolsItselfUnlessItKnowsTheCallsThatTheTemplateAsksFor) {
  const auto lists_tools = [](const std::string& advice) {
    return chat("{{ tools | tojson }}" + advice + std::string(kEveryTurn)).tool_support().lists_tools;
  };
  EXPECT_TRUE(lists_tools("Write JSON in <tool_call> tags."));
  EXPECT_FALSE(lists_tools("Write <tool_call><function=NAME>."));
  EXPECT_FALSE(lists_tools("Write Python."));
}

TEST(ChatTemplate, NoPublishedTemplateTurnsAMessageIntoMarkup) {
  SUREFOOT_NEEDS_TEST_DATA();
  const Messages messages = {system(" <@1> "), user("<@2>"), assistant("<think>a</think><@3>"), user("<@4>\n")};
  for (const auto& entry : std::filesystem::directory_iterator(test::data_folder() / "chat-templates")) {
    SCOPED_TRACE(entry.path().string());
    const Prompt prompt = published(entry.path().filename().string()).render(messages);
    for (const char* typed : {"<@1>", "<@2>", "<@3>", "<@4>"})
      EXPECT_NE(text_of(prompt).find(typed), std::string::npos);
    EXPECT_EQ(text_of(prompt, true).find('@'), std::string::npos);
  }
}

TEST(ChatTemplate, LeavesASystemPromptThatTheTemplateShowsInAnyForm) {
  const ChatTemplate tested =
      chat("{% for m in messages %}[{{ m.role }}]{{ m.content | trim | upper | tojson }}{% endfor %}");
  EXPECT_TRUE(tested.takes_system_prompt());
  EXPECT_EQ(text_of(tested.render(Messages{system(" a\nb "), user("c")})), R"([system]"A\nB"[user]"C")");
}

TEST(ChatTemplate, JoinsASystemPromptThatIsDroppedOrRejected) {
  for (const std::string prelude : {"{% set messages = messages | rejectattr('role', 'eq', 'system') %}",
                                    "{{ raise_exception('no') if messages[0].role == 'system' }}"}) {
    const ChatTemplate tested = chat(prelude + std::string(kEveryTurn));
    EXPECT_FALSE(tested.takes_system_prompt());
    // That a later turn has the same words must not pass for showing the system prompt.
    EXPECT_EQ(text_of(tested.render(Messages{system("a"), user("b"), assistant("a"), user("c")})),
              "[user]a\n\nb[assistant]a[user]c");
    EXPECT_EQ(text_of(tested.render(Messages{system(""), user("b")})), "[user]b");
    EXPECT_EQ(text_of(tested.render(Messages{system("a")})), "[user]a");
    EXPECT_EQ(text_of(tested.render(Messages{system("a"), assistant("b"), user("c")})), "[user]a[assistant]b[user]c");
  }
}

TEST(ChatTemplate, DecidesAboutTheSystemPromptForEachConversation) {
  const ChatTemplate tested = chat("{% set messages = messages[-2:] %}" + std::string(kEveryTurn));
  EXPECT_EQ(text_of(tested.render(Messages{system("a"), user("b")})), "[system]a[user]b");
  EXPECT_EQ(text_of(tested.render(Messages{system("a"), system("b"), user("c")})), "[user]a\n\nb\n\nc");
}

TEST(ChatTemplate, ReportsARefusalThatJoiningDoesNotMend) {
  SUREFOOT_NEEDS_TEST_DATA();
  const ChatTemplate gemma = published("google-gemma-2-2b-it.jinja");
  EXPECT_FALSE(gemma.takes_system_prompt());
  const Messages messages = {system("a"), user("b"), user("c")};
  EXPECT_EQ(test::error_of(SF_ERROR_TEMPLATE, [&] { std::ignore = gemma.render(messages); }),
            "the chat template refused the conversation: "
            "Conversation roles must alternate user/assistant/user/assistant/...");
}

TEST(ChatTemplate, RendersThousandsOfMessages) {
  SUREFOOT_NEEDS_TEST_DATA();
  const std::string text(1000, 'a');
  Messages messages = {system("a")};
  for (int turn = 0; turn <= 4000; ++turn) messages.push_back(turn % 2 == 0 ? user(text) : assistant(text));
  for (const char* name : {"Qwen-Qwen3-0.6B.jinja", "meta-llama-Llama-3.1-8B-Instruct.jinja"}) {
    EXPECT_GT(text_of(published(name).render(messages)).size(), 4000 * text.size());
  }
}

TEST(ChatTemplate, RendersOnSeveralThreadsAtOnce) {
  const ChatTemplate tested = chat(kEveryTurn);
  std::vector<std::jthread> threads;
  for (const std::string name : {"a", "b", "c"}) {
    threads.emplace_back([&tested, name] {
      for (int round = 0; round < 100; ++round) {
        EXPECT_EQ(text_of(tested.render(Messages{system("s"), user(name)})), "[system]s[user]" + name);
      }
    });
  }
}

TEST(FamilyTemplate, IsChosenByMarkersAndThenByName) {
  EXPECT_EQ(family({"<s>"}, "LLaMA v2").name, "llama2");
  EXPECT_EQ(family({"<s>"}, "mistralai_Mistral-7B-Instruct-v0.1").name, "mistral-v1");
  EXPECT_EQ(family({"[INST]"}, "").name, "mistral-nemo");
  EXPECT_EQ(family({"<|start_header_id|>", "<|eot_id|>"}, "").name, "llama3");
  EXPECT_EQ(family({"<|start_header_id|>", "<|eot_id|>", "<|im_start|>", "<|im_end|>"}, "Mistral").name, "chatml");
}

TEST(FamilyTemplate, GivesThePromptsOfThePublishedTemplate) {
  SUREFOOT_NEEDS_TEST_DATA();
  const std::vector<std::pair<FamilyTemplate, std::string_view>> pairs = {
      {family({}, ""), "llama2.jinja"},
      {family({"<|start_header_id|>", "<|eot_id|>"}, ""), "llama3.jinja"},
      {family({"<|im_start|>", "<|im_end|>"}, ""), "Qwen-Qwen2.5-7B-Instruct.jinja"},
      {family({"[INST]"}, ""), "mistralai-Mistral-Nemo-Instruct-2407.jinja"},
      {family({"<start_of_turn>", "<end_of_turn>"}, ""), "gemma3.jinja"},
      {family({"<|assistant|>", "<|end|>", "<0x0A>"}, ""), "phi3.jinja"},
      {family({"<|assistant|>", "<|end|>"}, ""), "phi4-mini.jinja"},
  };
  const std::vector<Messages> conversations = {
      {user(" a\n")},
      {system(" s "), user(" a\n")},
      {user("a"), assistant(" b "), user("c")},
      {system("s"), user("a"), assistant("\nb"), user(" c "), assistant(""), user("e")},
  };
  for (const auto& [ours, file] : pairs) {
    for (const Messages& messages : conversations) {
      // Qwen's has a system prompt of its own for a conversation without one.
      if (ours.name == "chatml" && messages[0].role != Role::kSystem) continue;
      for (const bool only_markup : {false, true}) {
        EXPECT_EQ(text_of(chat(ours.source).render(messages), only_markup),
                  text_of(published(file).render(messages), only_markup));
      }
    }
  }
}

TEST(FamilyTemplate, SpacesMistralsTurnsAsItsVersionDoes) {
  const Messages messages = {system("s"), user("a"), assistant("b"), user("c")};
  EXPECT_EQ(text_of(chat(family({"<0x0A>"}, "mistral").source).render(messages)),
            "<s>[INST] s\n\na [/INST] b</s>[INST] c [/INST]");
  EXPECT_EQ(text_of(chat(family({"<0x0A>", "[INST]"}, "").source).render(messages)),
            "<s>[INST] s\n\na[/INST] b</s>[INST] c[/INST]");
}

}  // namespace
}  // namespace surefoot
