#include "text/jinja/numbers.h"

#include <cmath>
#include <limits>

#include "base/error.h"
#include "text/jinja/budget.h"
#include "text/jinja/unicode.h"

namespace surefoot::jinja {
namespace {

constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
constexpr int64_t kSmallest = std::numeric_limits<int64_t>::min();

[[noreturn]] void fail_overflow() { fail(SF_ERROR_LIMIT, "an integer does not fit in 64 bits"); }

int64_t with_sign(uint64_t size, bool is_negative) {
  if (size > magnitude(is_negative ? kSmallest : kLargest)) fail_overflow();
  return static_cast<int64_t>(is_negative ? 0 - size : size);
}

struct Numeral {
  bool is_negative = false;
  std::string digits;  // Empty if the text is no number.
};

// Takes off what Python allows and std::from_chars does not: spaces, a sign and underscores between digits.
Numeral read_numeral(std::string_view text) {
  charge(text.size());
  text = without_leading_space(without_trailing_space(text));
  Numeral numeral{.is_negative = text.starts_with('-')};
  if (numeral.is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('-') || text.starts_with('_') || text.ends_with('_')) return {};
  if (text.find("__") != std::string_view::npos) return {};
  numeral.digits = text;
  std::erase(numeral.digits, '_');
  return numeral;
}

int base_of_prefix(std::string_view digits) {
  if (digits.size() < 2 || digits[0] != '0') return 0;
  const int letter = digits[1] | 0x20;
  return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
}

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text, int64_t base) {
  auto [is_negative, digits] = read_numeral(text);
  if (const int prefix = base_of_prefix(digits); prefix != 0 && (base == 0 || base == prefix)) {
    base = prefix;
    digits.erase(0, 2);
  }
  if (base == 0) base = 10;
  if (base < 2 || base > 36 || digits.empty()) return std::nullopt;
  uint64_t size = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, size, static_cast<int>(base));
  if (stop != end) return std::nullopt;
  if (error != std::errc()) fail_overflow();
  return with_sign(size, is_negative);
}

std::optional<double> parse_real(std::string_view text) {
  const auto [is_negative, digits] = read_numeral(text);
  double size = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, size);
  if (digits.empty() || stop != end) return std::nullopt;
  if (error != std::errc()) {
    const bool is_tiny = digits.find('-') != std::string::npos || digits.starts_with("0.");
    size = is_tiny ? 0 : std::numeric_limits<double>::infinity();
  }
  return is_negative ? -size : size;
}

std::string real_to_string(double number) {
  if (std::isnan(number)) return "nan";
  const std::string text = formatted("{}", number);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

std::string real_to_string(double number, std::chars_format format, int precision) {
  constexpr int kRoomBesideFraction = std::numeric_limits<double>::max_exponent10 + 8;
  std::string text(kRoomBesideFraction + precision, '\0');
  text.resize(std::to_chars(text.data(), text.data() + text.size(), number, format, precision).ptr - text.data());
  charge(text.size());
  return text;
}

int64_t truncate_to_integer(double number) {
  if (std::isnan(number) || number < -0x1p63 || number >= 0x1p63) fail_overflow();
  return static_cast<int64_t>(number);
}

int64_t checked_add(int64_t left, int64_t right) {
  if (right > 0 ? left > kLargest - right : left < kSmallest - right) fail_overflow();
  return left + right;
}

int64_t checked_subtract(int64_t left, int64_t right) {
  if (right < 0 ? left > kLargest + right : left < kSmallest + right) fail_overflow();
  return left - right;
}

int64_t checked_multiply(int64_t left, int64_t right) {
  if (left != 0 && magnitude(right) > std::numeric_limits<uint64_t>::max() / magnitude(left)) fail_overflow();
  return with_sign(magnitude(left) * magnitude(right), (left < 0) != (right < 0));
}

uint64_t count_steps(int64_t start, int64_t stop, int64_t step) {
  if (step < 0) std::swap(start, stop);
  if (start >= stop) return 0;
  return (static_cast<uint64_t>(stop) - static_cast<uint64_t>(start) - 1) / magnitude(step) + 1;
}

}  // namespace surefoot::jinja
