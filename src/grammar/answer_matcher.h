// Follows an answer a byte at a time. It reads it both as an answer proper and as tool calls, until one reading fails.
#pragma once

#include <memory>

#include "grammar/answer_grammar.h"
#include "grammar/json_matcher.h"

namespace surefoot::grammar {

// How much of `marker` a text ends with once `byte` is added, if it ended with `matched` bytes of it before.
size_t match_further(std::string_view marker, size_t matched, char byte);

// Its cursors are used as JsonMatcher's are.
class AnswerMatcher {
 public:
  struct Cursor {
    JsonMatcher::Cursor value;
    JsonMatcher::Cursor arguments;
    uint32_t node = AnswerGrammar::kFirstCall;  // During the arguments, the one that leads to them.
    uint32_t calls = 0;                         // Whose arguments are whole.
    uint32_t matched = 0;                       // Of the marker, by the end of the text.
    uint8_t spaces = 0;                         // Before anything else.
    bool has_begun = false;
    bool may_be_answer = false;
    bool may_be_calls = false;
    bool is_in_arguments = false;
  };

  explicit AnswerMatcher(std::shared_ptr<const AnswerGrammar> grammar) : grammar_(std::move(grammar)) {}

  [[nodiscard]] const AnswerGrammar& grammar() const { return *grammar_; }
  [[nodiscard]] const AnswerGrammar::Callable& tool_at(const Cursor& cursor) const {
    return grammar_->tools[*grammar_->nodes[cursor.node].tool];
  }

  Cursor start();
  [[nodiscard]] bool step(Cursor& cursor, uint8_t byte);
  void forget_others(Cursor& cursor) {
    if (cursor.may_be_answer) value_.forget_others(cursor.value);
    if (cursor.may_be_calls) arguments_.forget_others(cursor.arguments);
  }
  [[nodiscard]] bool is_whole(const Cursor& cursor) const;
  [[nodiscard]] bool is_text(const Cursor& cursor) const { return cursor.may_be_answer && !grammar_->schema; }
  // As JsonMatcher's, for the characters of a plain token.
  [[nodiscard]] std::optional<uint32_t> free_room(const Cursor& cursor) const;
  [[nodiscard]] std::optional<StringState> string_state(const Cursor& cursor) const;

 private:
  bool step_calls(Cursor& cursor, uint8_t byte);
  bool step_text(Cursor& cursor, uint8_t byte) const;

  std::shared_ptr<const AnswerGrammar> grammar_;
  JsonMatcher value_;
  JsonMatcher arguments_;
};

}  // namespace surefoot::grammar
