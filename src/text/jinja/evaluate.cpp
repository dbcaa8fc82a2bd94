// The evaluator's expressions.
#include <span>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/evaluator.h"
#include "text/jinja/printing.h"

namespace surefoot::jinja {
namespace {

Value look_up(const Value& name, const Scope* scope) {
  for (; scope != nullptr; scope = scope->parent.get()) {
    if (const Value* value = scope->variables.find(name.as_view())) return *value;
  }
  return Value::undefined(name);
}

bool is_plain_string(const Value& value) { return value.is(Kind::kString) && !value.is_safe(); }

void add_named(Arguments& arguments, const Value& name, const Value& value) {
  if (arguments.named.find(name.as_view()) != nullptr) {
    fail(SF_ERROR_TEMPLATE, "the argument '{}' is given twice", name.as_view());
  }
  arguments.named.set(name, value);
}

}  // namespace

Value Evaluator::evaluate(const Expression& expression, const ScopePointer& scope) {
  line_ = expression.line;
  const Descent descent;
  switch (expression.type) {
    case Expression::Type::kConstant:
      return expression.value;
    case Expression::Type::kVariable:
      return look_up(expression.value, scope.get());
    case Expression::Type::kBlockText:
      return std::exchange(block_text_, {});
    case Expression::Type::kList:
    case Expression::Type::kTuple:
    case Expression::Type::kDictionary:
      return evaluate_collection(expression, scope);
    case Expression::Type::kAttribute:
    case Expression::Type::kItem:
    case Expression::Type::kSlice:
      return evaluate_lookup(expression, scope);
    case Expression::Type::kCall:
    case Expression::Type::kFilter:
    case Expression::Type::kTest:
      return evaluate_application(expression, scope);
    case Expression::Type::kNamed:
    case Expression::Type::kSpread:
    case Expression::Type::kSpreadNamed:
      return evaluate(expression.operands[0], scope);
    case Expression::Type::kNot:
    case Expression::Type::kNegative:
    case Expression::Type::kPositive:
      return evaluate_unary(expression, scope);
    case Expression::Type::kArithmetic:
      return evaluate_arithmetic(expression, scope);
    case Expression::Type::kComparison:
      return evaluate_comparison(expression, scope);
    case Expression::Type::kAnd:
    case Expression::Type::kOr:
    case Expression::Type::kConditional:
      break;
  }
  return evaluate_logic(expression, scope);
}

Value Evaluator::evaluate_collection(const Expression& expression, const ScopePointer& scope) {
  List items;
  items.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) items.push_back(evaluate(operand, scope));
  if (expression.type != Expression::Type::kDictionary) {
    return {std::move(items), expression.type == Expression::Type::kList ? Kind::kList : Kind::kTuple};
  }
  Dictionary dictionary;
  for (size_t index = 0; index < items.size(); index += 2) dictionary.set(items[index], items[index + 1]);
  return dictionary;
}

Value Evaluator::evaluate_lookup(const Expression& expression, const ScopePointer& scope) {
  const Value subject = evaluate(expression.operands[0], scope);
  if (expression.type == Expression::Type::kAttribute) return get_attribute(subject, expression.value);
  const Value first = evaluate(expression.operands[1], scope);
  if (expression.type == Expression::Type::kItem) return get_item(subject, first);
  const Value stop = evaluate(expression.operands[2], scope);
  return get_slice(subject, first, stop, evaluate(expression.operands[3], scope));
}

Value Evaluator::evaluate_application(const Expression& expression, const ScopePointer& scope) {
  const Value subject = evaluate(expression.operands[0], scope);
  const Arguments arguments = evaluate_arguments(expression, scope);
  line_ = expression.line;
  if (expression.type == Expression::Type::kCall) return subject.as_object().call(arguments);
  if (expression.type == Expression::Type::kFilter) return apply_filter(expression.value.as_view(), subject, arguments);
  return Value::boolean(apply_test(expression.value.as_view(), subject, arguments));
}

Arguments Evaluator::evaluate_arguments(const Expression& call, const ScopePointer& scope) {
  Arguments arguments;
  for (const Expression& argument : std::span(call.operands).subspan(1)) {
    Value value = evaluate(argument, scope);
    if (argument.type == Expression::Type::kNamed) {
      add_named(arguments, argument.value, value);
    } else if (argument.type == Expression::Type::kSpreadNamed) {
      for (const auto& [name, item] : value.as_dictionary()) add_named(arguments, name, item);
    } else if (argument.type == Expression::Type::kSpread) {
      for (const Value& item : items_of(value)) arguments.positional.push_back(item);
    } else {
      arguments.positional.push_back(std::move(value));
    }
  }
  return arguments;
}

Value Evaluator::evaluate_unary(const Expression& expression, const ScopePointer& scope) {
  const Value operand = evaluate(expression.operands[0], scope);
  if (expression.type == Expression::Type::kNot) return Value::boolean(!operand.truth());
  if (expression.type == Expression::Type::kNegative) return negate(operand);
  return operand.is_integral() ? Value::integer(operand.as_integer()) : Value::real(operand.as_real());
}

Value Evaluator::evaluate_arithmetic(const Expression& expression, const ScopePointer& scope) {
  Value left = evaluate(expression.operands[0], scope);
  // A run of strings is joined in one buffer, which stands for `left` while it is in use.
  std::optional<Text> joined;
  for (size_t index = 0; index < expression.operators.size(); ++index) {
    const Operator operation = expression.operators[index];
    const Value right = evaluate(expression.operands[index + 1], scope);
    if (operation == Operator::kConcatenate ||
        (operation == Operator::kAdd && is_plain_string(left) && is_plain_string(right))) {
      if (!joined) print(joined.emplace(), left);
      print(*joined, right);
    } else {
      if (joined) left = *std::exchange(joined, std::nullopt);
      left = operate(operation, left, right);
    }
  }
  return joined ? Value(std::move(*joined)) : left;
}

Value Evaluator::evaluate_comparison(const Expression& expression, const ScopePointer& scope) {
  Value left = evaluate(expression.operands[0], scope);
  for (size_t index = 0; index < expression.operators.size(); ++index) {
    Value right = evaluate(expression.operands[index + 1], scope);
    if (!operate(expression.operators[index], left, right).truth()) return Value::boolean(false);
    left = std::move(right);
  }
  return Value::boolean(true);
}

Value Evaluator::evaluate_logic(const Expression& expression, const ScopePointer& scope) {
  const std::vector<Expression>& operands = expression.operands;
  if (expression.type == Expression::Type::kConditional) {
    if (evaluate(operands[1], scope).truth()) return evaluate(operands[0], scope);
    return operands.size() > 2 ? evaluate(operands[2], scope) : Value::undefined();
  }
  Value result;
  for (const Expression& operand : operands) {
    result = evaluate(operand, scope);
    if (result.truth() == (expression.type == Expression::Type::kOr)) break;
  }
  return result;
}

}  // namespace surefoot::jinja
