// Numbers to and from text, whatever the locale, and 64-bit arithmetic that fails where Python's would grow.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace surefoot::jinja {

// As Python's int() and float(). Base 0 reads the base from a prefix such as 0x.
std::optional<int64_t> parse_integer(std::string_view text, int64_t base);
std::optional<double> parse_real(std::string_view text);

// As Python's repr().
std::string real_to_string(double number);
// As printf's %f, %e and %g.
std::string real_to_string(double number, std::chars_format format, int precision);

int64_t truncate_to_integer(double number);
int64_t checked_add(int64_t left, int64_t right);
int64_t checked_subtract(int64_t left, int64_t right);
int64_t checked_multiply(int64_t left, int64_t right);

inline uint64_t magnitude(int64_t number) {
  return number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
}

// How many of start, start + step, ... lie before `stop`. The step is not zero.
uint64_t count_steps(int64_t start, int64_t stop, int64_t step);

}  // namespace surefoot::jinja
