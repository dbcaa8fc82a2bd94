// Random answers that the matcher allows, in each kind of syntax and under each option.
#include "grammar/call_splitter.h"

#include <gtest/gtest.h>

#include "walks.h"

namespace surefoot::test {
namespace {

// It often goes on with the opening of a call, which it would never come to by chance.
std::optional<std::string> random_answer(const std::shared_ptr<const grammar::AnswerGrammar>& grammar,
                                         std::mt19937& random) {
  grammar::AnswerMatcher matcher(grammar);
  grammar::AnswerMatcher::Cursor cursor = matcher.start();
  std::string text;
  const auto take = [&](char byte) {
    grammar::AnswerMatcher::Cursor next = cursor;
    if (!matcher.step(next, byte)) return false;
    cursor = next;
    text += byte;
    return true;
  };
  const std::string opening = grammar->syntax.opening + "ab" + grammar->syntax.middle;
  while (text.size() < 1000) {
    const bool is_whole = matcher.is_whole(cursor);
    if (random() % 3 == 0) {
      if (is_whole) return text;
      if (take("\"}\n"[random() % 3])) continue;
    }
    const std::string_view start = std::string_view(opening).substr(0, 1 + (random() % (2 * opening.size())));
    if (cursor.may_be_answer && random() % 2 == 0 && std::ranges::find_if_not(start, take) != start.begin()) continue;
    const size_t first = random();
    size_t tried = 0;
    while (tried < 128 && !take(static_cast<char>((first + tried) % 128))) ++tried;
    if (tried < 128) continue;
    EXPECT_TRUE(is_whole) << "nothing can follow " << text;
    return text;
  }
  return std::nullopt;
}

TEST(CallSplitter, GivesBackAllThatAnAnswerWasMadeOf) {
  const std::vector<CallSyntax> syntaxes = {{"<call>\n", ":", "</call>\n<call>\n", "</call>"},
                                            {"[CALLS][{\"name\": \"", "\", \"with\": ", "}, {\"name\": \"", "}]"},
                                            {"{\"name\": \"", "\", \"with\": ", "", "}"}};
  const auto trimmed = [](std::string text) { return text.erase(text.find_last_not_of(" \n") + 1); };
  std::mt19937 random(1);
  int with_calls = 0;
  int without = 0;
  for (int round = 0; round < 540; ++round) {
    const CallSyntax& syntax = syntaxes[round % 3];
    grammar::AnswerOptions options;
    options.tools = {{"a", {}, R"({"properties": {}})"}, {"ab", {}, R"({"properties": {"x": {"maxLength": 9}}})"}};
    options.tool_choice = static_cast<grammar::ToolChoice>(round / 3 % 3);
    if (round / 9 % 2 == 1) options.json_schema = R"({"type": "object"})";
    options.max_tool_calls = 2;
    const auto grammar = std::make_shared<const grammar::AnswerGrammar>(options, syntax);
    const std::optional<std::string> answer = random_answer(grammar, random);
    if (!answer) continue;
    SCOPED_TRACE(*answer);

    grammar::CallSplitter splitter(grammar);
    std::string text;
    for (size_t at = 0; at < answer->size(); at += 3) text += splitter.push(answer->substr(at, 3));
    text += splitter.finish(false);
    const std::vector<ToolCall> calls = splitter.take_calls();
    ++(calls.empty() ? without : with_calls);
    EXPECT_NE(options.tool_choice, calls.empty() ? grammar::ToolChoice::kRequired : grammar::ToolChoice::kNone);
    if (calls.empty()) {
      EXPECT_EQ(text, *answer);
      continue;
    }
    EXPECT_LE(calls.size(), 2);
    std::string written;
    for (const ToolCall& call : calls) {
      written += (written.empty() ? syntax.opening : syntax.between) + call.name + syntax.middle + call.arguments;
      EXPECT_TRUE(grammar::parse_json(call.arguments).is(grammar::Json::Kind::kObject));
    }
    written += syntax.closing;
    ASSERT_TRUE(answer->ends_with(written));
    EXPECT_EQ(text, trimmed(answer->substr(0, answer->size() - written.size())));
  }
  EXPECT_GT(std::min(with_calls, without), 150);
}

}  // namespace
}  // namespace surefoot::test
