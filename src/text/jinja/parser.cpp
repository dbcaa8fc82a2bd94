#include "text/jinja/parser.h"

#include <algorithm>
#include <initializer_list>

#include "text/jinja/expression_parser.h"

namespace surefoot::jinja {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view source) : cursor_(lex(source)) {}

  // Stops at the name of a tag that is one of `endings`, of which the last closes the block. With none, reads all.
  Block parse_block(std::initializer_list<std::string_view> endings) {
    Block block;
    while (!cursor_.is_at(Lexeme::Type::kEnd)) {
      const Lexeme& opening = cursor_.next();
      if (std::ranges::any_of(endings, [&](std::string_view ending) { return cursor_.is_at(ending); }) &&
          opening.type == Lexeme::Type::kTagBegin) {
        return block;
      }
      Statement& statement = block.emplace_back();
      if (opening.type == Lexeme::Type::kText) {
        statement.expressions.push_back({.line = opening.line, .value = Value::markup(opening.text)});
      } else if (opening.type == Lexeme::Type::kPrintBegin) {
        statement.expressions.push_back(parse_expressions(cursor_));
        cursor_.expect(Lexeme::Type::kPrintEnd, "'}}'");
      } else if (parse_tag(statement)) {
        cursor_.expect(Lexeme::Type::kTagEnd, "'%}'");
      } else {
        cursor_.fail_expecting(endings.size() == 0 ? "a tag" : formatted("a tag or '{}'", *std::rbegin(endings)));
      }
    }
    if (endings.size() != 0) cursor_.fail_expecting(formatted("'{}'", *std::rbegin(endings)));
    return block;
  }

 private:
  // Reads from a tag's name to just before its last `%}`. False if there is no such tag.
  bool parse_tag(Statement& statement) {
    if (cursor_.accept("if")) {
      parse_if(statement);
    } else if (cursor_.accept("for")) {
      parse_for(statement);
    } else if (cursor_.accept("set")) {
      parse_set(statement);
    } else if (cursor_.accept("filter")) {
      statement.type = Statement::Type::kFilter;
      parse_filtered_body(statement, parse_filter(cursor_, block_text()), "endfilter");
    } else if (cursor_.accept("with")) {
      parse_with(statement);
    } else if (cursor_.accept("generation")) {
      // It marks the assistant's words for training. For a prompt it is only a scope.
      statement.type = Statement::Type::kWith;
      parse_closed_body(statement, "endgeneration");
    } else if (cursor_.accept("macro")) {
      parse_macro(statement);
    } else if (cursor_.accept("call")) {
      parse_call(statement);
    } else if (cursor_.is_at("break") || cursor_.is_at("continue")) {
      if (!is_in_loop_) fail_syntax(cursor_.peek().line, formatted("'{}' is outside a loop", cursor_.peek().text));
      statement.type = cursor_.next().text == "break" ? Statement::Type::kBreak : Statement::Type::kContinue;
    } else {
      return false;
    }
    return true;
  }

  void parse_body(Statement& statement, std::initializer_list<std::string_view> endings) {
    cursor_.accept(":");
    cursor_.expect(Lexeme::Type::kTagEnd, "'%}'");
    cursor_.descend();
    statement.blocks.push_back(parse_block(endings));
    cursor_.ascend();
  }

  void parse_closed_body(Statement& statement, std::string_view ending) {
    parse_body(statement, {ending});
    cursor_.next();
  }

  void parse_if(Statement& statement) {
    statement.type = Statement::Type::kIf;
    do {
      statement.expressions.push_back(parse_expressions(cursor_, false));
      parse_body(statement, {"elif", "else", "endif"});
    } while (cursor_.accept("elif"));
    if (cursor_.next().text == "else") parse_closed_body(statement, "endif");
  }

  void parse_for(Statement& statement) {
    statement.type = Statement::Type::kFor;
    statement.expressions.push_back(parse_target(cursor_));
    cursor_.expect("in");
    statement.expressions.push_back(parse_expressions(cursor_, false));
    if (cursor_.accept("if")) statement.expressions.push_back(parse_expression(cursor_));
    statement.is_recursive = cursor_.accept("recursive");
    const bool was_in_loop = std::exchange(is_in_loop_, true);
    parse_body(statement, {"else", "endfor"});
    is_in_loop_ = was_in_loop;
    if (cursor_.next().text == "else") parse_closed_body(statement, "endfor");
  }

  void parse_set(Statement& statement) {
    statement.expressions.push_back(parse_target(cursor_, true));
    if (cursor_.accept("=")) {
      statement.type = Statement::Type::kSet;
      statement.expressions.push_back(parse_expressions(cursor_));
    } else {
      statement.type = Statement::Type::kSetBlock;
      parse_filtered_body(statement, block_text(), "endset");
    }
  }

  [[nodiscard]] Expression block_text() const {
    return {.type = Expression::Type::kBlockText, .line = cursor_.peek().line};
  }

  void parse_filtered_body(Statement& statement, Expression filters, std::string_view ending) {
    while (cursor_.accept("|")) filters = parse_filter(cursor_, std::move(filters));
    statement.expressions.push_back(std::move(filters));
    parse_closed_body(statement, ending);
  }

  void parse_with(Statement& statement) {
    statement.type = Statement::Type::kWith;
    while (!cursor_.is_at(Lexeme::Type::kTagEnd)) {
      if (!statement.expressions.empty()) cursor_.expect(",");
      statement.expressions.push_back(parse_target(cursor_));
      cursor_.expect("=");
      statement.expressions.push_back(parse_expression(cursor_));
    }
    parse_closed_body(statement, "endwith");
  }

  void parse_macro(Statement& statement) {
    statement.type = Statement::Type::kMacro;
    statement.expressions.push_back(parse_target(cursor_));
    parse_parameters(statement);
    parse_macro_body(statement, "endmacro");
  }

  void parse_call(Statement& statement) {
    statement.type = Statement::Type::kCall;
    if (cursor_.is_at("(")) parse_parameters(statement);
    const Expression& call = statement.expressions.emplace_back(parse_expression(cursor_));
    if (call.type != Expression::Type::kCall) fail_syntax(call.line, "'call' needs a call");
    parse_macro_body(statement, "endcall");
  }

  void parse_parameters(Statement& statement) {
    cursor_.expect("(");
    while (!cursor_.accept(")")) {
      if (!statement.parameters.empty()) cursor_.expect(",");
      Parameter& parameter = statement.parameters.emplace_back();
      parameter.name = cursor_.expect_name();
      if (cursor_.accept("=")) parameter.fallback = parse_expression(cursor_);
    }
  }

  void parse_macro_body(Statement& statement, std::string_view ending) {
    const size_t begin = cursor_.position();
    const bool was_in_loop = std::exchange(is_in_loop_, false);
    parse_closed_body(statement, ending);
    is_in_loop_ = was_in_loop;
    const auto is_implicit = [&](std::string_view name) {
      return cursor_.has_passed(name, begin) && std::ranges::none_of(statement.parameters, [&](const Parameter& one) {
               return one.name.as_view() == name;
             });
    };
    statement.takes_varargs = is_implicit("varargs");
    statement.takes_kwargs = is_implicit("kwargs");
    statement.takes_caller = is_implicit("caller");
  }

  Cursor cursor_;
  bool is_in_loop_ = false;
};

}  // namespace

Block parse(std::string_view source) { return Parser(source).parse_block({}); }

}  // namespace surefoot::jinja
