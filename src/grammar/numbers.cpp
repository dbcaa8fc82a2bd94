// A number is read as 0.DIGITS * 10^exponent, and all that is kept of its digits is how they compare with each bound's.
#include "grammar/numbers.h"

#include <array>
#include <numeric>

namespace surefoot::grammar {
namespace {

constexpr uint32_t kIntegerLength = 20;  // Of any that fits 64 bits.
constexpr uint32_t kNumberLength = 32;
constexpr int kDigitsBeforeFraction = 15;  // With more, rounding to a double could cross an integer.
constexpr int kBeyondAnyPower = 200;       // A power has two digits, so it cannot carry a number to 10^this.

enum class NumberPart : uint8_t { kStart, kZero, kInteger, kPoint, kFraction, kMark, kPowerSign, kPower, kEnd };

struct Numeral {
  NumberPart part = NumberPart::kStart;
  bool is_negative = false;
  bool is_zero = true;
  int exponent = 0;            // Up to where no bound can tell the difference.
  int digits = 0;              // Likewise.
  std::array<int, 2> order{};  // Of those digits against as many of the lower bound's, and of the upper one's.
  uint32_t remainder = 0;

  auto operator<=>(const Numeral&) const = default;
};

class NumeralReader {
 public:
  explicit NumeralReader(const NumberRange& range) : bounds_{range.lower, range.upper}, divisor_(range.divisor) {
    highest_ = divisor_ == 0 ? kDigitsBeforeFraction + 1 : 1;
    for (const std::optional<Bound>& bound : bounds_) {
      if (!bound) continue;
      highest_ = std::max(highest_, bound->value.exponent + 1);
      lowest_ = std::min(lowest_, bound->value.exponent - 1);
    }
  }

  [[nodiscard]] bool accepts(const Numeral& numeral) const {
    using enum NumberPart;
    if (numeral.part == kPower || numeral.part == kEnd) return true;
    if (numeral.part != kZero && numeral.part != kInteger && numeral.part != kFraction) return false;
    return !(numeral.is_negative && numeral.is_zero) && numeral.remainder == 0 && obeys(numeral, 0) &&
           obeys(numeral, 1);
  }

  [[nodiscard]] std::optional<Numeral> after(Numeral numeral, char symbol) const {
    using enum NumberPart;
    const NumberPart part = numeral.part;
    if (symbol >= '0' && symbol <= '9') return after_digit(numeral, symbol);
    if (symbol == '-' && part == kStart && !numeral.is_negative) return Numeral{.is_negative = true};
    if (divisor_ > 0) return std::nullopt;
    if (symbol == '.' && (part == kZero || part == kInteger) && numeral.exponent <= kDigitsBeforeFraction) {
      numeral.part = kPoint;
      return numeral;
    }
    // A power follows only a number that is in the range, and only towards a side on which the range has no end.
    const bool may_grow = can_grow(numeral.is_negative);
    const bool may_shrink = can_shrink(numeral.is_negative);
    if (part == kMark && ((symbol == '+' && may_grow) || (symbol == '-' && may_shrink))) return Numeral{kPowerSign};
    if ((symbol == 'e' || symbol == 'E') && part <= kFraction && accepts(numeral) && !numeral.is_zero &&
        (may_grow || may_shrink)) {
      return Numeral{kMark, numeral.is_negative};
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool can_grow(bool is_negative) const {
    const std::optional<Bound>& outer = bounds_.at(is_negative ? 0 : 1);
    return !outer || outer->value.exponent > kBeyondAnyPower;
  }

  [[nodiscard]] bool can_shrink(bool is_negative) const {
    const std::optional<Bound>& inner = bounds_.at(is_negative ? 1 : 0);
    return !inner || inner->value.sign != (is_negative ? -1 : 1);
  }

  [[nodiscard]] std::optional<Numeral> after_digit(Numeral numeral, char digit) const {
    switch (numeral.part) {
      using enum NumberPart;
      case kStart:
      case kInteger:
        numeral.part = numeral.is_zero && digit == '0' ? kZero : kInteger;
        if (numeral.part == kZero) return numeral;
        numeral.exponent = std::min(numeral.exponent + 1, highest_);
        if (divisor_ > 0) numeral.remainder = ((numeral.remainder * uint64_t{10}) + (digit - '0')) % divisor_;
        return with_digit(numeral, digit);
      case kPoint:
      case kFraction:
        numeral.part = kFraction;
        if (!numeral.is_zero || digit != '0') return with_digit(numeral, digit);
        numeral.exponent = std::max(numeral.exponent - 1, lowest_);
        return numeral;
      case kMark:
        return can_grow(numeral.is_negative) ? std::optional(Numeral{kPower}) : std::nullopt;
      case kPowerSign:
        return Numeral{kPower};
      case kPower:
        return Numeral{kEnd};
      default:
        return std::nullopt;
    }
  }

  [[nodiscard]] Numeral with_digit(Numeral numeral, char digit) const {
    numeral.is_zero = false;
    int needed = 0;
    for (size_t side = 0; side < bounds_.size(); ++side) {
      int& order = numeral.order.at(side);
      if (!bounds_.at(side)) continue;
      // Past the point the exponent is final, and if it differs the digits decide nothing.
      if (numeral.part == NumberPart::kFraction && numeral.exponent != bounds_.at(side)->value.exponent) order = 1;
      if (order != 0) continue;
      const std::string& digits = bounds_.at(side)->value.digits;
      const char theirs = numeral.digits < std::ssize(digits) ? digits[numeral.digits] : '0';
      order = std::clamp(digit - theirs, -1, 1);
      if (order == 0) needed = std::max(needed, static_cast<int>(digits.size()));
    }
    numeral.digits = std::min(numeral.digits + 1, needed);
    return numeral;
  }

  [[nodiscard]] bool obeys(const Numeral& numeral, size_t side) const {
    if (!bounds_.at(side)) return true;
    const auto& [value, is_exclusive] = *bounds_.at(side);
    const int sign = numeral.is_zero ? 0 : (numeral.is_negative ? -1 : 1);
    int order = numeral.order.at(side);
    if (order == 0 && numeral.digits < std::ssize(value.digits)) order = -1;
    if (numeral.exponent != value.exponent) order = numeral.exponent - value.exponent;
    order = sign != value.sign ? sign - value.sign : sign * order;
    return order == 0 ? !is_exclusive : (order > 0) == (side == 0);
  }

  std::array<std::optional<Bound>, 2> bounds_;
  uint32_t divisor_;
  int highest_;
  int lowest_ = 0;
};

bool admits(const std::optional<Bound>& bound, const Decimal& number, int inward) {
  if (!bound) return true;
  const int order = compare(number, bound->value) * inward;
  return order > 0 || (order == 0 && !bound->is_exclusive);
}

}  // namespace

void NumberRange::narrow(const NumberRange& other) {
  if (other.lower && admits(lower, other.lower->value, 1)) lower = other.lower;
  if (other.upper && admits(upper, other.upper->value, -1)) upper = other.upper;
  if (other.divisor == 0) return;
  const uint64_t both = std::lcm<uint64_t, uint64_t>(std::max(divisor, 1U), other.divisor);
  if (both > UINT32_MAX) fail(SF_ERROR_LIMIT, "a number must be a multiple of {}, which is more than 32 bits", both);
  divisor = static_cast<uint32_t>(both);
}

bool NumberRange::contains(const Decimal& number) const {
  return admits(lower, number, 1) && admits(upper, number, -1) && (divisor == 0 || number.is_multiple_of(divisor));
}

std::string NumberRange::key() const {
  std::string text = std::to_string(divisor);
  for (const std::optional<Bound>& bound : {lower, upper}) {
    text += ';';
    if (!bound) continue;
    text +=
        formatted("{} {} {} {}", bound->value.sign, bound->value.digits, bound->value.exponent, bound->is_exclusive);
  }
  return text;
}

Language number_language(const NumberRange& range, Effort& effort) {
  const NumeralReader reader(range);
  Automaton automaton = explore(Numeral(), effort, [&](const Numeral& numeral, const auto& add) {
    for (const char symbol : std::string_view("+-.0123456789Ee")) {
      if (const std::optional<Numeral> next = reader.after(numeral, symbol)) add(symbol, symbol, *next);
    }
    return reader.accepts(numeral);
  });
  Language language(std::move(automaton), {}, effort);
  if (!language.is_empty()) {
    language.limit_to(std::max(range.divisor > 0 ? kIntegerLength : kNumberLength, language.shortest() + 1));
  }
  return language;
}

}  // namespace surefoot::grammar
