#include "text/jinja/expression_parser.h"

#include <algorithm>
#include <array>

#include "text/jinja/numbers.h"

namespace surefoot::jinja {
namespace {

// From the loosest to the tightest.
enum Precedence { kOr, kAnd, kNot, kComparison, kSum, kConcatenation, kProduct, kPower };

struct Infix {
  std::string_view word;
  Precedence precedence;
  Operator operation = {};
};

constexpr auto kInfixes = std::to_array<Infix>({
    {"or", kOr},
    {"and", kAnd},
    {"==", kComparison, Operator::kEqual},
    {"!=", kComparison, Operator::kNotEqual},
    {"<", kComparison, Operator::kLess},
    {"<=", kComparison, Operator::kLessOrEqual},
    {">", kComparison, Operator::kGreater},
    {">=", kComparison, Operator::kGreaterOrEqual},
    {"in", kComparison, Operator::kIn},
    {"not", kComparison, Operator::kNotIn},
    {"+", kSum, Operator::kAdd},
    {"-", kSum, Operator::kSubtract},
    {"~", kConcatenation, Operator::kConcatenate},
    {"*", kProduct, Operator::kMultiply},
    {"/", kProduct, Operator::kDivide},
    {"//", kProduct, Operator::kFloorDivide},
    {"%", kProduct, Operator::kModulo},
    {"**", kPower, Operator::kPower},
});

Expression node(const Cursor& cursor, Expression::Type type, Value value = {}) {
  return {.type = type, .line = cursor.peek().line, .value = std::move(value)};
}

void adopt(Expression& parent, Expression&& operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  check_syntax_depth(parent.height, parent.line);
  parent.operands.push_back(std::move(operand));
}

// Puts a new node in the place of `expression`, which becomes its first operand.
void wrap(Expression& expression, Expression::Type type, Value value = {}) {
  Expression parent{.type = type, .line = expression.line, .value = std::move(value)};
  adopt(parent, std::move(expression));
  expression = std::move(parent);
}

// Whether another item of a list in brackets follows. Takes the comma before it, or the closing bracket.
bool has_next_item(Cursor& cursor, std::string_view closing, bool is_first) {
  if (!is_first && !cursor.is_at(closing) && !cursor.accept(","))
    cursor.fail_expecting(formatted("',' or '{}'", closing));
  return !cursor.accept(closing);
}

bool is_at_tuple_end(const Cursor& cursor) {
  return cursor.is_at(Lexeme::Type::kPrintEnd) || cursor.is_at(Lexeme::Type::kTagEnd) || cursor.is_at(")");
}

Expression parse_name(Cursor& cursor) {
  Expression name = node(cursor, Expression::Type::kConstant);
  if (cursor.accept("true") || cursor.accept("True")) {
    name.value = Value::boolean(true);
  } else if (cursor.accept("false") || cursor.accept("False")) {
    name.value = Value::boolean(false);
  } else if (!cursor.accept("none") && !cursor.accept("None")) {
    name.type = Expression::Type::kVariable;
    name.value = cursor.expect_name();
  }
  return name;
}

Expression parse_literal(Cursor& cursor) {
  Expression literal = node(cursor, Expression::Type::kConstant);
  if (cursor.is_at(Lexeme::Type::kString)) {
    Text text;
    while (cursor.is_at(Lexeme::Type::kString)) text.append(cursor.next().text, Origin::kMarkup);
    literal.value = std::move(text);
  } else if (cursor.is_at(Lexeme::Type::kFloat)) {
    literal.value = Value::real(*parse_real(cursor.next().text));
  } else {
    const std::optional<int64_t> number = parse_integer(cursor.expect(Lexeme::Type::kInteger, "a value").text, 0);
    if (!number) fail_syntax(literal.line, "a number is malformed");
    literal.value = Value::integer(*number);
  }
  return literal;
}

Expression parse_collection(Cursor& cursor, Expression::Type type, std::string_view closing) {
  Expression collection = node(cursor, type);
  while (has_next_item(cursor, closing, collection.operands.empty())) {
    adopt(collection, parse_expression(cursor));
    if (type != Expression::Type::kDictionary) continue;
    cursor.expect(":");
    adopt(collection, parse_expression(cursor));
  }
  return collection;
}

Expression parse_primary(Cursor& cursor) {
  if (cursor.is_at(Lexeme::Type::kName)) return parse_name(cursor);
  if (cursor.accept("[")) return parse_collection(cursor, Expression::Type::kList, "]");
  if (cursor.accept("{")) return parse_collection(cursor, Expression::Type::kDictionary, "}");
  if (!cursor.accept("(")) return parse_literal(cursor);
  Expression inner = cursor.is_at(")") ? node(cursor, Expression::Type::kTuple) : parse_expressions(cursor);
  cursor.expect(")");
  return inner;
}

// After the opening bracket.
void parse_arguments(Cursor& cursor, Expression& call) {
  bool has_names = false;
  while (has_next_item(cursor, ")", call.operands.size() == 1)) {
    std::optional<Expression::Type> wrapper;
    Value name;
    if (cursor.accept("*")) {
      wrapper = Expression::Type::kSpread;
    } else if (cursor.accept("**")) {
      wrapper = Expression::Type::kSpreadNamed;
    } else if (cursor.is_at("=", 1)) {
      wrapper = Expression::Type::kNamed;
      name = cursor.expect_name();
      cursor.next();
      has_names = true;
    } else if (has_names) {
      cursor.fail_expecting("an argument with a name");
    }
    Expression argument = parse_expression(cursor);
    if (wrapper) wrap(argument, *wrapper, name);
    adopt(call, std::move(argument));
  }
}

// After the opening bracket.
void parse_subscript(Cursor& cursor, Expression& subject) {
  const auto parse_bound = [&] {
    return cursor.is_at(":") || cursor.is_at("]") ? node(cursor, Expression::Type::kConstant)
                                                  : parse_expression(cursor);
  };
  wrap(subject, Expression::Type::kItem);
  if (cursor.is_at("]")) cursor.fail_expecting("an index");
  adopt(subject, parse_bound());
  if (cursor.accept(":")) {
    subject.type = Expression::Type::kSlice;
    adopt(subject, parse_bound());
    cursor.accept(":");
    adopt(subject, parse_bound());
  }
  cursor.expect("]");
}

void parse_postfixes(Cursor& cursor, Expression& subject) {
  while (true) {
    if (cursor.accept("[")) {
      parse_subscript(cursor, subject);
    } else if (cursor.accept("(")) {
      wrap(subject, Expression::Type::kCall);
      parse_arguments(cursor, subject);
    } else if (!cursor.accept(".")) {
      return;
    } else if (cursor.is_at(Lexeme::Type::kInteger)) {
      wrap(subject, Expression::Type::kItem);
      adopt(subject, parse_literal(cursor));
    } else {
      wrap(subject, Expression::Type::kAttribute, cursor.expect_name());
    }
  }
}

// Whether a test is followed by an argument without brackets, as in `is divisibleby 3`.
bool is_at_bare_argument(const Cursor& cursor) {
  if (cursor.is_at(Lexeme::Type::kName)) return !cursor.is_at("else") && !cursor.is_at("or") && !cursor.is_at("and");
  return cursor.is_at(Lexeme::Type::kString) || cursor.is_at(Lexeme::Type::kInteger) ||
         cursor.is_at(Lexeme::Type::kFloat) || cursor.is_at("[") || cursor.is_at("{");
}

// After `is`.
void parse_test(Cursor& cursor, Expression& subject) {
  const bool is_negated = cursor.accept("not");
  wrap(subject, Expression::Type::kTest, cursor.expect_name());
  if (cursor.accept("(")) {
    parse_arguments(cursor, subject);
  } else if (is_at_bare_argument(cursor)) {
    Expression argument = parse_primary(cursor);
    parse_postfixes(cursor, argument);
    adopt(subject, std::move(argument));
  }
  if (is_negated) wrap(subject, Expression::Type::kNot);
}

// A sign binds tighter than a filter: `-1|abs` is 1.
Expression parse_signed(Cursor& cursor) {
  std::vector<Expression::Type> signs;
  while (cursor.is_at("-") || cursor.is_at("+"))
    signs.push_back(cursor.next().text == "-" ? Expression::Type::kNegative : Expression::Type::kPositive);
  Expression operand = parse_primary(cursor);
  parse_postfixes(cursor, operand);
  for (; !signs.empty(); signs.pop_back()) wrap(operand, signs.back());
  return operand;
}

Expression parse_operand(Cursor& cursor, int loosest);

Expression parse_unary(Cursor& cursor, int loosest) {
  if (loosest <= kNot && cursor.accept("not")) {
    Expression operand = parse_operand(cursor, kNot);
    wrap(operand, Expression::Type::kNot);
    return operand;
  }
  Expression operand = parse_signed(cursor);
  while (cursor.is_at("|") || cursor.is_at("is")) {
    if (cursor.next().text == "|") {
      operand = parse_filter(cursor, std::move(operand));
    } else {
      parse_test(cursor, operand);
    }
  }
  return operand;
}

const Infix* peek_infix(const Cursor& cursor) {
  const auto found = std::ranges::find_if(kInfixes, [&](const Infix& infix) { return cursor.is_at(infix.word); });
  return found == kInfixes.end() || (found->word == "not" && !cursor.is_at("in", 1)) ? nullptr : &*found;
}

// Reads the operators that bind at least as tightly as `loosest`. All of them group to the left.
Expression parse_operand(Cursor& cursor, int loosest) {
  cursor.descend();
  Expression left = parse_unary(cursor, loosest);
  const Infix* infix = peek_infix(cursor);
  while (infix != nullptr && infix->precedence >= loosest) {
    const Precedence precedence = infix->precedence;
    wrap(left, precedence == kOr           ? Expression::Type::kOr
               : precedence == kAnd        ? Expression::Type::kAnd
               : precedence == kComparison ? Expression::Type::kComparison
                                           : Expression::Type::kArithmetic);
    for (; infix != nullptr && infix->precedence == precedence; infix = peek_infix(cursor)) {
      if (cursor.next().text == "not") cursor.next();
      left.operators.push_back(infix->operation);
      adopt(left, parse_operand(cursor, precedence + 1));
    }
  }
  cursor.ascend();
  return left;
}

Target parse_single_target(Cursor& cursor, bool may_be_attribute) {
  if (cursor.accept("(")) {
    cursor.descend();
    Target inner = parse_target(cursor);
    cursor.expect(")");
    cursor.ascend();
    return inner;
  }
  Target target = parse_name(cursor);
  if (target.type != Expression::Type::kVariable) fail_syntax(target.line, "a constant cannot be assigned to");
  if (may_be_attribute && cursor.accept(".")) wrap(target, Expression::Type::kAttribute, cursor.expect_name());
  return target;
}

}  // namespace

Expression parse_expression(Cursor& cursor, bool conditional) {
  Expression result = parse_operand(cursor, kOr);
  while (conditional && cursor.accept("if")) {
    cursor.descend();
    wrap(result, Expression::Type::kConditional);
    adopt(result, parse_operand(cursor, kOr));
    if (cursor.accept("else")) adopt(result, parse_expression(cursor));
    cursor.ascend();
  }
  return result;
}

Expression parse_expressions(Cursor& cursor, bool conditional) {
  Expression result = parse_expression(cursor, conditional);
  if (cursor.is_at(",")) wrap(result, Expression::Type::kTuple);
  while (cursor.accept(",") && !is_at_tuple_end(cursor)) adopt(result, parse_expression(cursor, conditional));
  return result;
}

Target parse_target(Cursor& cursor, bool may_be_attribute) {
  Target target = parse_single_target(cursor, may_be_attribute);
  if (cursor.is_at(",")) wrap(target, Expression::Type::kTuple);
  while (cursor.accept(",") && !is_at_tuple_end(cursor)) adopt(target, parse_single_target(cursor, may_be_attribute));
  return target;
}

Expression parse_filter(Cursor& cursor, Expression subject) {
  wrap(subject, Expression::Type::kFilter, cursor.expect_name());
  if (cursor.accept("(")) parse_arguments(cursor, subject);
  return subject;
}

}  // namespace surefoot::jinja
