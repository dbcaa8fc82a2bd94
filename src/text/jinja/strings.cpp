#include "text/jinja/strings.h"

#include <algorithm>

#include "text/jinja/unicode.h"

namespace surefoot::jinja {
namespace {

// Charged by how far it gets, since a search can compare the needle's length at every offset.
bool matches_at(std::string_view text, size_t at, std::string_view needle) {
  const size_t alike = std::ranges::mismatch(needle, text.substr(at)).in1 - needle.begin();
  charge(1 + alike / 16);
  return alike == needle.size();
}

// A part of a text that is eaten from either end.
struct Remainder {
  const Text& text;
  size_t begin = 0;
  size_t end = text.size();

  [[nodiscard]] std::string_view view() const { return text.view().substr(begin, end - begin); }
  [[nodiscard]] Text rest() const { return text.slice(begin, end); }

  void drop(Side side, size_t bytes) {
    if (side == Side::kLeft) {
      begin += bytes;
    } else {
      end -= bytes;
    }
  }

  Text take(Side side, size_t bytes) {
    drop(side, bytes);
    return side == Side::kLeft ? text.slice(begin - bytes, begin) : text.slice(end, end + bytes);
  }

  // The size of the run of characters at `side` that pass `test`.
  template <typename Test>
  [[nodiscard]] size_t run(Side side, const Test& test) const {
    Remainder ahead = *this;
    while (ahead.begin < ahead.end) {
      const Character next = side == Side::kLeft ? first_character(ahead.view()) : last_character(ahead.view());
      if (!test(next.code)) break;
      ahead.drop(side, next.size);
    }
    return view().size() - ahead.view().size();
  }
};

List split_at_spaces(Remainder left, int64_t limit, Side from) {
  List parts;
  for (left.drop(from, left.run(from, is_space)); !left.view().empty(); left.drop(from, left.run(from, is_space))) {
    const bool is_last = std::ssize(parts) == limit;
    parts.emplace_back(left.take(from, left.run(from, [&](char32_t code) { return is_last || !is_space(code); })));
  }
  return parts;
}

List split_at(Remainder left, std::string_view separator, int64_t limit, Side from) {
  if (separator.empty()) fail(SF_ERROR_TEMPLATE, "the separator is empty");
  List parts;
  while (std::ssize(parts) != limit) {
    const size_t at = from == Side::kLeft ? find(left.view(), separator) : find_last(left.view(), separator);
    if (at == std::string_view::npos) break;
    parts.emplace_back(left.take(from, from == Side::kLeft ? at : left.view().size() - at - separator.size()));
    left.drop(from, separator.size());
  }
  parts.emplace_back(left.rest());
  return parts;
}

bool is_capital_after(char32_t previous, Casing casing) {
  if (casing == Casing::kTitle) return !is_upper(previous) && !is_lower(previous);
  if (casing == Casing::kWords)
    return is_space(previous) || std::u32string_view(U"-({[<").find(previous) != std::string_view::npos;
  return casing == Casing::kUpper;
}

std::string html_entity(char32_t code) {
  if (code == '"' || code == '\'') return formatted("&#{};", static_cast<int>(code));
  return code == '&' ? "&amp;" : code == '<' ? "&lt;" : code == '>' ? "&gt;" : "";
}

}  // namespace

size_t find(std::string_view text, std::string_view needle, size_t from) {
  if (needle.empty()) return from;
  while (from + needle.size() <= text.size()) {
    const size_t at = text.find(needle.front(), from);
    charge_bytes(std::min(at, text.size()) - from);
    if (at == std::string_view::npos || matches_at(text, at, needle)) return at;
    from = at + 1;
  }
  return std::string_view::npos;
}

size_t find_last(std::string_view text, std::string_view needle) {
  if (needle.size() > text.size()) return std::string_view::npos;
  for (size_t at = text.size() - needle.size() + 1; at-- > 0;) {
    if (matches_at(text, at, needle)) return at;
  }
  return std::string_view::npos;
}

Text strip(const Text& text, Side side, const Value& characters) {
  const bool strips_space = characters.is(Kind::kNone);
  const std::string_view set = strips_space ? "" : characters.as_view();
  const auto is_stripped = [&](char32_t code) {
    return strips_space ? is_space(code) : find(set, encoded(code)) != std::string_view::npos;
  };
  Remainder left{text};
  if (side != Side::kRight) left.drop(Side::kLeft, left.run(Side::kLeft, is_stripped));
  if (side != Side::kLeft) left.drop(Side::kRight, left.run(Side::kRight, is_stripped));
  return left.rest();
}

List split(const Text& text, const Value& separator, int64_t limit, Side from) {
  List parts = separator.is(Kind::kNone) ? split_at_spaces({text}, limit, from)
                                         : split_at({text}, separator.as_view(), limit, from);
  if (from == Side::kRight) std::ranges::reverse(parts);
  return parts;
}

Text replace(const Text& text, std::string_view old, const Text& replacement, int64_t limit) {
  Text result;
  size_t copied = 0;
  size_t from = 0;
  for (int64_t done = 0; done != limit; ++done) {
    const size_t at = find(text.view(), old, from);
    if (at == std::string_view::npos) break;
    result.append(text, copied, at);
    result.append(replacement);
    copied = at + old.size();
    if (copied == text.size()) break;
    from = old.empty() ? at + first_character(text.view().substr(at)).size : copied;
  }
  result.append(text, copied, text.size());
  return result;
}

List split_lines(const Text& text, bool keep_ends) {
  List lines;
  for (Remainder left{text}; !left.view().empty();) {
    const size_t size = left.run(Side::kLeft, [](char32_t code) { return !is_line_break(code); });
    const std::string_view after = left.view().substr(size);
    const size_t ending = after.empty() ? 0 : after.starts_with("\r\n") ? 2 : first_character(after).size;
    lines.emplace_back(text.slice(left.begin, left.begin + size + (keep_ends ? ending : 0)));
    left.drop(Side::kLeft, size + ending);
  }
  return lines;
}

List split_characters(const Text& text) {
  List characters;
  characters.reserve(text.characters());
  for (Remainder left{text}; !left.view().empty();) {
    characters.emplace_back(left.take(Side::kLeft, first_character(left.view()).size));
  }
  return characters;
}

Text join(const List& strings, const Text& separator) {
  charge(strings.size());
  Text result;
  for (const Value& string : strings) {
    if (&string != &strings.front()) result.append(separator);
    result.append(string.as_text());
  }
  return result;
}

Text recase(const Text& text, Casing casing) {
  Text result;
  char32_t previous = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = first_character(text.view().substr(at));
    const bool is_capital = at == 0 ? casing != Casing::kLower : is_capital_after(previous, casing);
    result.append(is_capital ? to_upper(code) : to_lower(code), text.origin_at(at));
    previous = code;
    at += size;
  }
  return result;
}

Text pad(const Text& text, int64_t width, Side side, const Text& fill) {
  const auto length = static_cast<int64_t>(text.characters());
  const int64_t missing = std::max(width, length) - length;
  // Python centres an odd remainder to the left only in an odd width.
  const int64_t before = side == Side::kBoth ? missing / 2 + (missing & width & 1) : side == Side::kLeft ? missing : 0;
  Text result;
  result.append_repeated(fill, before);
  result.append(text);
  result.append_repeated(fill, missing - before);
  return result;
}

void append_escaped(Text& out, const Text& text, const std::function<std::string(char32_t)>& escape) {
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = first_character(text.view().substr(at));
    if (const std::string escaped = escape(code); !escaped.empty()) {
      out.append(text, copied, at);
      out.append(escaped);
      copied = at + size;
    }
    at += size;
  }
  out.append(text, copied, text.size());
}

Value escape_html(const Value& string) {
  if (string.is_safe()) return string;
  Text result;
  append_escaped(result, string.as_text(), html_entity);
  return Value(std::move(result)).marked_safe();
}

}  // namespace surefoot::jinja
