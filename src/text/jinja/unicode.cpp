#include "text/jinja/unicode.h"

#include <utf8proc.h>

#include <array>

#include "text/jinja/budget.h"

namespace surefoot::jinja {
namespace {

utf8proc_category_t category(char32_t code) { return utf8proc_category(static_cast<int32_t>(code)); }

// Returns the size of the first code point, or a negative number.
utf8proc_ssize_t decode(std::string_view text, int32_t& code) {
  return utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
}

}  // namespace

Character first_character(std::string_view text) {
  size_t size = 1;
  while (size < text.size() && is_continuation(text[size])) ++size;
  charge_bytes(size);
  int32_t code = 0;
  return {std::cmp_equal(decode(text, code), size) ? static_cast<char32_t>(code) : U'\uFFFD', size};
}

Character last_character(std::string_view text) {
  size_t begin = text.size() - 1;
  while (begin > 0 && is_continuation(text[begin])) --begin;
  return first_character(text.substr(begin));
}

std::string encoded(char32_t code) {
  std::array<uint8_t, 4> bytes{};
  const utf8proc_ssize_t size = utf8proc_encode_char(static_cast<int32_t>(code), bytes.data());
  return {bytes.begin(), bytes.begin() + size};
}

size_t valid_prefix(std::string_view text) {
  size_t at = 0;
  for (int32_t code = 0; at < text.size();) {
    const utf8proc_ssize_t size = decode(text.substr(at), code);
    if (size < 0) break;
    at += size;
  }
  return at;
}

bool is_space(char32_t code) {
  return is_line_break(code) || code == '\t' || code == 0x1F || category(code) == UTF8PROC_CATEGORY_ZS;
}

bool is_line_break(char32_t code) {
  return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 || code == 0x2028 ||
         code == 0x2029;
}

bool is_printable(char32_t code) {
  return code == ' ' || (category(code) >= UTF8PROC_CATEGORY_LU && category(code) <= UTF8PROC_CATEGORY_SO);
}

bool is_letter(char32_t code) {
  return category(code) >= UTF8PROC_CATEGORY_LU && category(code) <= UTF8PROC_CATEGORY_LO;
}

bool is_digit(char32_t code) { return category(code) == UTF8PROC_CATEGORY_ND; }
bool is_upper(char32_t code) { return category(code) == UTF8PROC_CATEGORY_LU; }
bool is_lower(char32_t code) { return category(code) == UTF8PROC_CATEGORY_LL; }

std::string to_upper(char32_t code) {
  return code == U'\u00DF' ? "SS" : encoded(utf8proc_toupper(static_cast<int32_t>(code)));
}

std::string to_lower(char32_t code) { return encoded(utf8proc_tolower(static_cast<int32_t>(code))); }

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty()) {
    const Character first = first_character(text);
    if (!is_space(first.code)) break;
    text.remove_prefix(first.size);
  }
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty()) {
    const Character last = last_character(text);
    if (!is_space(last.code)) break;
    text.remove_suffix(last.size);
  }
  return text;
}

}  // namespace surefoot::jinja
