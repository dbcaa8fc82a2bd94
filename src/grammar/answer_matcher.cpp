#include "grammar/answer_matcher.h"

#include "text/token_index.h"

namespace surefoot::grammar {

size_t match_further(std::string_view marker, size_t matched, char byte) {
  for (size_t kept = matched + 1; kept-- > 0;) {
    if (marker[kept] == byte && marker.substr(0, matched).ends_with(marker.substr(0, kept))) return kept + 1;
  }
  return 0;
}

AnswerMatcher::Cursor AnswerMatcher::start() {
  const AnswerGrammar& grammar = *grammar_;
  // In text, a call with a marker begins at that. A bare one is followed even where it is forbidden, to forbid it.
  const bool may_be_calls =
      grammar.takes_text() ? !grammar.tools.empty() && grammar.marker.empty() : grammar.max_calls > 0;
  return {.value = grammar.schema ? value_.start(*grammar.schema, {}) : JsonMatcher::Cursor(),
          .may_be_answer = grammar.may_answer,
          .may_be_calls = may_be_calls};
}

bool AnswerMatcher::step(Cursor& cursor, uint8_t byte) {
  constexpr uint8_t kMostOpeningSpaces = 4;
  if (!cursor.has_begun && (byte == ' ' || byte == '\n'))
    return is_text(cursor) || ++cursor.spaces <= kMostOpeningSpaces;
  cursor.has_begun = true;
  if (cursor.may_be_calls) {
    cursor.may_be_calls = step_calls(cursor, byte);
    const bool commits = grammar_->schema ? cursor.calls > 0 : grammar_->nodes[cursor.node].commits;
    if (cursor.may_be_calls && commits) {
      cursor.may_be_answer = false;
      return grammar_->max_calls > 0;
    }
  }
  if (!cursor.may_be_answer) return cursor.may_be_calls;
  if (!grammar_->schema) return step_text(cursor, byte);
  cursor.may_be_answer = value_.step(cursor.value, byte, *grammar_->schema);
  return cursor.may_be_answer || cursor.may_be_calls;
}

bool AnswerMatcher::step_text(Cursor& cursor, uint8_t byte) const {
  const std::string& marker = grammar_->marker;
  if (marker.empty()) return true;
  cursor.matched = match_further(marker, cursor.matched, static_cast<char>(byte));
  if (cursor.matched < marker.size()) return true;
  cursor.may_be_answer = false;
  cursor.may_be_calls = true;
  cursor.node = grammar_->after_marker;
  return grammar_->max_calls > 0;
}

bool AnswerMatcher::step_calls(Cursor& cursor, uint8_t byte) {
  if (cursor.is_in_arguments) {
    const Schema& parameters = tool_at(cursor).parameters;
    if (!arguments_.step(cursor.arguments, byte, parameters)) return false;
    if (arguments_.is_whole(cursor.arguments, parameters)) {
      cursor.is_in_arguments = false;
      cursor.node = ++cursor.calls < grammar_->max_calls ? AnswerGrammar::kAfterCall : AnswerGrammar::kAfterLastCall;
    }
    return true;
  }
  const auto letter = static_cast<char>(byte);
  for (const auto& [wanted, next] : grammar_->nodes[cursor.node].edges) {
    if (wanted == kIdCharacter ? kIdAlphabet.find(letter) == std::string_view::npos : wanted != letter) continue;
    cursor.node = next;
    cursor.is_in_arguments = grammar_->nodes[next].tool.has_value();
    if (cursor.is_in_arguments) cursor.arguments = arguments_.start(tool_at(cursor).parameters, cursor.arguments);
    return true;
  }
  return false;
}

bool AnswerMatcher::is_whole(const Cursor& cursor) const {
  if (cursor.may_be_answer) return !grammar_->schema || value_.is_whole(cursor.value, *grammar_->schema);
  return grammar_->nodes[cursor.node].accepts;
}

std::optional<uint32_t> AnswerMatcher::free_room(const Cursor& cursor) const {
  if (is_text(cursor)) {
    const char turning_point = grammar_->marker.empty() ? grammar_->syntax.middle.front() : grammar_->marker.back();
    return is_plain_byte(turning_point) ? std::nullopt : std::optional(Count::kUnlimited);
  }
  if (cursor.may_be_answer)
    return cursor.may_be_calls ? std::nullopt : value_.free_room(cursor.value, *grammar_->schema);
  return cursor.is_in_arguments ? arguments_.free_room(cursor.arguments, tool_at(cursor).parameters) : std::nullopt;
}

std::optional<StringState> AnswerMatcher::string_state(const Cursor& cursor) const {
  if (is_text(cursor) || (cursor.may_be_answer && cursor.may_be_calls)) return std::nullopt;
  if (cursor.may_be_answer) return value_.string_state(cursor.value, *grammar_->schema);
  return cursor.is_in_arguments ? arguments_.string_state(cursor.arguments, tool_at(cursor).parameters) : std::nullopt;
}

}  // namespace surefoot::grammar
