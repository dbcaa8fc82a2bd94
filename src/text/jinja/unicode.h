// Code points, as Python's strings see them.
//
// Message text need not be valid UTF-8. A character is any byte with the continuation bytes after it, and reads as
// U+FFFD if that is no code point, so that such text passes through unchanged.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace surefoot::jinja {

struct Character {
  char32_t code;
  size_t size;  // In bytes.
};

inline bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// Of a text that is not empty.
Character first_character(std::string_view text);
Character last_character(std::string_view text);

std::string encoded(char32_t code);

// The length in bytes of the longest start of `text` that is valid UTF-8.
size_t valid_prefix(std::string_view text);

bool is_space(char32_t code);
bool is_line_break(char32_t code);
bool is_printable(char32_t code);
bool is_letter(char32_t code);
bool is_digit(char32_t code);
bool is_upper(char32_t code);
bool is_lower(char32_t code);

// Unicode's one-to-one mappings, and ß to SS.
std::string to_upper(char32_t code);
std::string to_lower(char32_t code);

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

}  // namespace surefoot::jinja
