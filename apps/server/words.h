// The little that headers and fields need of text.
#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace surefoot::server {

// Of ASCII's letters, whatever the locale.
inline std::string lower_case(std::string_view given) {
  std::string text(given);
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

inline bool is_utf8(std::string_view bytes) {
  for (utf8proc_int32_t code = 0; !bytes.empty();) {
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(bytes.data()), std::ssize(bytes), &code);
    if (length < 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

// What comes before the first `mark`, or all. That and the mark are taken off `text`.
inline std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::string_view taken = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(text.size(), taken.size() + mark.size()));
  return taken;
}

}  // namespace surefoot::server
