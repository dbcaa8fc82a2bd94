#include "text/jinja/cursor.h"

#include <algorithm>

namespace surefoot::jinja {

const Lexeme& Cursor::peek(size_t ahead) const { return lexemes_[std::min(position_ + ahead, lexemes_.size() - 1)]; }

bool Cursor::is_at(std::string_view word, size_t ahead) const {
  const Lexeme& lexeme = peek(ahead);
  return (lexeme.type == Lexeme::Type::kName || lexeme.type == Lexeme::Type::kSymbol) && lexeme.text == word;
}

bool Cursor::has_passed(std::string_view name, size_t since) const {
  for (size_t at = since; at < position_; ++at) {
    if (lexemes_[at].type == Lexeme::Type::kName && lexemes_[at].text == name) return true;
  }
  return false;
}

const Lexeme& Cursor::next() {
  const Lexeme& lexeme = peek();
  if (lexeme.type != Lexeme::Type::kEnd) ++position_;
  return lexeme;
}

bool Cursor::accept(std::string_view word) {
  if (!is_at(word)) return false;
  next();
  return true;
}

void Cursor::expect(std::string_view word) {
  if (!accept(word)) fail_expecting(formatted("'{}'", word));
}

const Lexeme& Cursor::expect(Lexeme::Type type, std::string_view description) {
  if (!is_at(type)) fail_expecting(description);
  return next();
}

Value Cursor::expect_name() { return Value::markup(expect(Lexeme::Type::kName, "a name").text); }

void Cursor::fail_expecting(std::string_view description) const {
  const std::string found = is_at(Lexeme::Type::kEnd)      ? "the end of the template"
                            : is_at(Lexeme::Type::kString) ? "a string"
                                                           : formatted("'{}'", peek().text);
  fail_syntax(peek().line, formatted("expected {}, not {}", description, found));
}

void Cursor::descend() { check_syntax_depth(++depth_, peek().line); }

void check_syntax_depth(int depth, int line) {
  if (depth > kMaxSyntaxDepth) {
    fail_syntax(line, formatted("it nests more than {} levels deep", kMaxSyntaxDepth), SF_ERROR_LIMIT);
  }
}

}  // namespace surefoot::jinja
