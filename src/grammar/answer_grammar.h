// All that one reply's answer may be: text or a value of a schema, or tool calls. It does not change once it is made.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "grammar/schema.h"
#include "text/call_syntax.h"
#include "text/message.h"

namespace surefoot::grammar {

enum class ToolChoice { kAuto, kNone, kRequired };

// What an app asks of an answer. surefoot.h says what each field means.
struct AnswerOptions {
  std::optional<std::string> json_schema;
  std::vector<Tool> tools;
  std::optional<std::string> required_tool;
  ToolChoice tool_choice = ToolChoice::kAuto;
  uint32_t max_tool_calls = 0;

  // If not, there is nothing to constrain. Contradictions are SF_ERROR_ARGUMENT.
  [[nodiscard]] bool constrains() const;
};

struct AnswerGrammar {
  struct Callable {
    std::string name;
    Schema parameters;
  };

  // What lies between arguments is spelled out in tries.
  struct Node {
    std::vector<std::pair<char, uint32_t>> edges;
    std::optional<uint32_t> tool;  // Its arguments come next.
    bool commits = false;          // What came is a call, and no longer could be text.
    bool accepts = false;
  };

  static constexpr uint32_t kFirstCall = 0;  // The tries' roots.
  static constexpr uint32_t kAfterCall = 1;
  static constexpr uint32_t kAfterLastCall = 2;

  // `syntax` counts only if there are tools. Errors are compile_schema()'s, and say whose schema it is.
  AnswerGrammar(const AnswerOptions& options, CallSyntax call_syntax);

  [[nodiscard]] bool takes_text() const { return may_answer && !schema; }

  bool may_answer;
  std::optional<Schema> schema;
  CallSyntax syntax;
  std::string marker;  // Empty if no call can follow text.
  std::vector<Callable> tools;
  uint32_t max_calls = 0;
  std::vector<Node> nodes;
  uint32_t after_marker = kFirstCall;

 private:
  uint32_t spell(uint32_t node, std::string_view text);
  void spell_calls();
};

}  // namespace surefoot::grammar
