#include "grammar/decimal.h"

#include <charconv>
#include <cmath>

#include "base/formatted.h"

namespace surefoot::grammar {
namespace {

constexpr double kLargestDenseInteger = 0x1p53;  // Up to here, every integer is a double.

Decimal parse_decimal(std::string_view text) {
  Decimal result{.sign = text.starts_with('-') ? -1 : 1};
  if (result.sign < 0) text.remove_prefix(1);
  if (const size_t mark = text.find('e'); mark != std::string_view::npos) {
    const std::string_view power = text.substr(mark + (text[mark + 1] == '+' ? 2 : 1));
    std::from_chars(power.data(), power.data() + power.size(), result.exponent);
    text = text.substr(0, mark);
  }
  bool is_fraction = false;
  for (const char digit : text) {
    if (digit == '.') {
      is_fraction = true;
    } else if (digit != '0' || !result.digits.empty()) {
      result.digits += digit;
      if (!is_fraction) ++result.exponent;
    } else if (is_fraction) {
      --result.exponent;
    }
  }
  result.digits.erase(result.digits.find_last_not_of('0') + 1);
  return result.digits.empty() ? Decimal() : result;
}

// Large ones are exact, since readers compare them with integers exactly.
Decimal decimal_of_double(double number) {
  return parse_decimal(std::abs(number) < kLargestDenseInteger ? formatted("{}", number) : formatted("{:.0f}", number));
}

}  // namespace

bool Decimal::is_multiple_of(uint32_t divisor) const {
  uint64_t remainder = 0;
  for (int place = 0; place < exponent; ++place) {
    remainder = ((remainder * 10) + (place < std::ssize(digits) ? digits[place] - '0' : 0)) % divisor;
  }
  return is_integer() && remainder == 0;
}

int compare(const Decimal& a, const Decimal& b) {
  if (a.sign != b.sign) return a.sign - b.sign;
  return a.sign * (a.exponent != b.exponent ? a.exponent - b.exponent : a.digits.compare(b.digits));
}

Decimal decimal_of(const Json& number) {
  const bool is_integer = number.text.find_first_of(".eE") == std::string::npos;
  return is_integer ? parse_decimal(number.text) : decimal_of_double(number.number);
}

Bound bound_of(const Json& number, bool is_exclusive, int inward) {
  // No number is written long enough to round to zero, and large ones have no fraction.
  if (!is_exclusive || number.number == 0 || std::abs(number.number) >= kLargestDenseInteger) {
    return {decimal_of(number), is_exclusive};
  }
  return {decimal_of_double(std::nextafter(number.number, inward * HUGE_VAL)), false};
}

}  // namespace surefoot::grammar
