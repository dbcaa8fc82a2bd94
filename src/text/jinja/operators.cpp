#include "text/jinja/operators.h"

#include <cmath>

#include "text/jinja/comparison.h"
#include "text/jinja/formatting.h"
#include "text/jinja/numbers.h"
#include "text/jinja/printing.h"
#include "text/jinja/strings.h"

namespace surefoot::jinja {
namespace {

bool are_integral(const Value& left, const Value& right) { return left.is_integral() && right.is_integral(); }
bool is_list_or_tuple(const Value& value) { return value.is(Kind::kList) || value.is(Kind::kTuple); }

Value concatenate(const Value& left, const Value& right) {
  Text result;
  print(result, left);
  print(result, right);
  return result;
}

Value add(const Value& left, const Value& right) {
  if (left.is(Kind::kString)) {
    if (!right.is(Kind::kString)) right.fail_as_not("a string to add to a string");
    if (!left.is_safe() && !right.is_safe()) return concatenate(left, right);
    return concatenate(escape_html(left), escape_html(right)).marked_safe();
  }
  if (is_list_or_tuple(left)) {
    if (right.kind() != left.kind()) right.fail_as_not(left.type_name());
    List items = left.as_list();
    items.insert(items.end(), right.as_list().begin(), right.as_list().end());
    return {std::move(items), left.kind()};
  }
  if (are_integral(left, right)) return Value::integer(checked_add(left.as_integer(), right.as_integer()));
  return Value::real(left.as_real() + right.as_real());
}

Value subtract(const Value& left, const Value& right) {
  if (are_integral(left, right)) return Value::integer(checked_subtract(left.as_integer(), right.as_integer()));
  return Value::real(left.as_real() - right.as_real());
}

Value repeat(const Value& sequence, int64_t count) {
  if (sequence.is(Kind::kString)) {
    Text result;
    result.append_repeated(sequence.as_text(), count);
    return Value(std::move(result)).marked_safe(sequence.is_safe());
  }
  const List& once = sequence.as_list();
  List items;
  for (int64_t done = 0; done < count && !once.empty(); ++done) items.insert(items.end(), once.begin(), once.end());
  return {std::move(items), sequence.kind()};
}

Value multiply(const Value& left, const Value& right) {
  if (left.is(Kind::kString) || is_list_or_tuple(left)) return repeat(left, right.as_integer());
  if (right.is(Kind::kString) || is_list_or_tuple(right)) return repeat(right, left.as_integer());
  if (are_integral(left, right)) return Value::integer(checked_multiply(left.as_integer(), right.as_integer()));
  return Value::real(left.as_real() * right.as_real());
}

double divisor(const Value& value) {
  if (value.as_real() == 0) fail(SF_ERROR_TEMPLATE, "division by zero");
  return value.as_real();
}

struct Division {
  Value quotient;   // Rounded down.
  Value remainder;  // With the divisor's sign.
};

Division divide(const Value& left, const Value& right) {
  const double real_divisor = divisor(right);
  if (are_integral(left, right)) {
    const int64_t dividend = left.as_integer();
    const int64_t by = right.as_integer();
    if (by == -1) return {negate(left), Value::integer(0)};
    const int64_t borrow = dividend % by != 0 && (dividend < 0) != (by < 0) ? 1 : 0;
    return {Value::integer(dividend / by - borrow), Value::integer(dividend % by + borrow * by)};
  }
  const double dividend = left.as_real();
  const double rest = std::fmod(dividend, real_divisor);
  const bool borrows = rest != 0 && (rest < 0) != (real_divisor < 0);
  const double quotient = std::round((dividend - rest) / real_divisor) - (borrows ? 1 : 0);
  return {Value::real(std::copysign(quotient, dividend / real_divisor)),
          Value::real(std::copysign(borrows ? rest + real_divisor : rest, real_divisor))};
}

Value power(const Value& left, const Value& right) {
  if (are_integral(left, right) && right.as_integer() >= 0) {
    int64_t result = 1;
    int64_t square = left.as_integer();
    for (int64_t exponent = right.as_integer(); exponent > 0; exponent /= 2) {
      if (exponent % 2 == 1) result = checked_multiply(result, square);
      if (exponent > 1) square = checked_multiply(square, square);
    }
    return Value::integer(result);
  }
  const double result = std::pow(left.as_real(), right.as_real());
  if (!std::isfinite(result)) fail(SF_ERROR_TEMPLATE, "the power is not a finite real number");
  return Value::real(result);
}

}  // namespace

Value operate(Operator operation, const Value& left, const Value& right) {
  switch (operation) {
    case Operator::kAdd:
      return add(left, right);
    case Operator::kSubtract:
      return subtract(left, right);
    case Operator::kMultiply:
      return multiply(left, right);
    case Operator::kDivide:
      return Value::real(left.as_real() / divisor(right));
    case Operator::kFloorDivide:
      return divide(left, right).quotient;
    case Operator::kModulo:
      return left.is(Kind::kString) ? format_percent(left.as_text(), right) : divide(left, right).remainder;
    case Operator::kPower:
      return power(left, right);
    case Operator::kConcatenate:
      return concatenate(left, right);
    case Operator::kEqual:
      return Value::boolean(equal(left, right));
    case Operator::kNotEqual:
      return Value::boolean(!equal(left, right));
    case Operator::kLess:
      return Value::boolean(std::is_lt(compare(left, right)));
    case Operator::kLessOrEqual:
      return Value::boolean(std::is_lteq(compare(left, right)));
    case Operator::kGreater:
      return Value::boolean(std::is_gt(compare(left, right)));
    case Operator::kGreaterOrEqual:
      return Value::boolean(std::is_gteq(compare(left, right)));
    case Operator::kIn:
    case Operator::kNotIn:
      break;
  }
  return Value::boolean(contains(right, left) == (operation == Operator::kIn));
}

Value negate(const Value& number) {
  return number.is_integral() ? Value::integer(checked_subtract(0, number.as_integer()))
                              : Value::real(-number.as_real());
}

}  // namespace surefoot::jinja
