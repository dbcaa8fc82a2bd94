// Python's string algorithms. Each byte of a result keeps the origin of the byte that it came from.
#pragma once

#include <string_view>

#include "text/jinja/value.h"

namespace surefoot::jinja {

enum class Side { kLeft, kRight, kBoth };

enum class Casing {
  kLower,
  kUpper,
  kSentence,  // str.capitalize().
  kTitle,     // str.title(): a word begins after anything but a letter.
  kWords,     // The `title` filter: a word begins after a space, a hyphen or an opening bracket.
};

// As std::string_view's find and rfind, but charged for.
size_t find(std::string_view text, std::string_view needle, size_t from = 0);
size_t find_last(std::string_view text, std::string_view needle);

// `characters` and `separator` are none for white space. A negative `limit` is no limit.
Text strip(const Text& text, Side side, const Value& characters);
List split(const Text& text, const Value& separator, int64_t limit, Side from);
Text replace(const Text& text, std::string_view old, const Text& replacement, int64_t limit);

List split_lines(const Text& text, bool keep_ends);
List split_characters(const Text& text);
Text join(const List& strings, const Text& separator);
Text recase(const Text& text, Casing casing);

// Fills up to `width` characters, at `side`.
Text pad(const Text& text, int64_t width, Side side, const Text& fill);

// Replaces each character for which `escape` gives a text that is not empty.
void append_escaped(Text& out, const Text& text, const std::function<std::string(char32_t)>& escape);

// The string as a safe one, with HTML's special characters escaped unless it is safe already.
Value escape_html(const Value& string);

}  // namespace surefoot::jinja
