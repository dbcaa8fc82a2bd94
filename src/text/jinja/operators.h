// The binary operators, by Python's rules.
#pragma once

#include "text/jinja/value.h"

namespace surefoot::jinja {

enum class Operator {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kConcatenate,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,
  kNotIn,
};

Value operate(Operator operation, const Value& left, const Value& right);

// Unary minus.
Value negate(const Value& number);

}  // namespace surefoot::jinja
