// The parsers' place in a template's lexemes.
#pragma once

#include <string_view>
#include <vector>

#include "text/jinja/lexer.h"
#include "text/jinja/value.h"

namespace surefoot::jinja {

class Cursor {
 public:
  explicit Cursor(std::vector<Lexeme> lexemes) : lexemes_(std::move(lexemes)) {}

  [[nodiscard]] const Lexeme& peek(size_t ahead = 0) const;
  [[nodiscard]] bool is_at(Lexeme::Type type) const { return peek().type == type; }
  // A `word` is a name or a symbol.
  [[nodiscard]] bool is_at(std::string_view word, size_t ahead = 0) const;
  [[nodiscard]] size_t position() const { return position_; }
  [[nodiscard]] bool has_passed(std::string_view name, size_t since) const;

  const Lexeme& next();
  bool accept(std::string_view word);
  void expect(std::string_view word);
  const Lexeme& expect(Lexeme::Type type, std::string_view description);
  Value expect_name();
  [[noreturn]] void fail_expecting(std::string_view description) const;

  // Bound the parser's recursion. A failure ends the parse, so nothing need be undone after one.
  void descend();
  void ascend() { --depth_; }

 private:
  std::vector<Lexeme> lexemes_;
  size_t position_ = 0;
  int depth_ = 0;
};

void check_syntax_depth(int depth, int line);

}  // namespace surefoot::jinja
