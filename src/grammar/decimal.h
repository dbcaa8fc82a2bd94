// A schema's numbers as exact decimals, so that a number can be compared with them digit by digit as it is written.
#pragma once

#include <cstdint>
#include <string>

#include "grammar/json.h"

namespace surefoot::grammar {

// sign * 0.DIGITS * 10^exponent
struct Decimal {
  int sign = 0;
  std::string digits;  // With no zero at either end.
  int exponent = 0;

  [[nodiscard]] bool is_integer() const { return std::ssize(digits) <= exponent || sign == 0; }
  [[nodiscard]] bool is_multiple_of(uint32_t divisor) const;

  friend bool operator==(const Decimal&, const Decimal&) = default;
};

// Below, equal to or above zero.
int compare(const Decimal& a, const Decimal& b);

// What a JSON reader takes a number to be: an integer's digits, and otherwise the nearest double.
Decimal decimal_of(const Json& number);

struct Bound {
  Decimal value;
  bool is_exclusive = false;
};

// A bound that holds both in exact arithmetic and once a number is rounded to a double, where 0.99999999999999999 is 1.
// `inward` is 1 for a lower bound and -1 for an upper one.
Bound bound_of(const Json& number, bool is_exclusive, int inward);

}  // namespace surefoot::grammar
