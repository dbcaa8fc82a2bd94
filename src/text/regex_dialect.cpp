#include "text/regex_dialect.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "checkpoint/bad_file.h"

namespace surefoot {
namespace {

constexpr size_t kNone = std::string_view::npos;

[[noreturn]] void unsupported(std::string_view syntax) {
  fail(SF_ERROR_UNSUPPORTED, "the tokenizer's pattern uses {}, which is not supported", in_quotes(syntax));
}

bool is_letter_or_digit(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Each of these takes one construct from the front of `rest`.

size_t translate_escape(std::string_view rest, std::string& out) {
  if (rest.size() < 2) unsupported(rest);
  const char letter = rest[1];
  if (letter == 's' || letter == 'S') {
    // PCRE2's own \s takes in U+180E, which Unicode no longer counts as white space.
    out += letter == 's' ? R"(\p{White_Space})" : R"(\P{White_Space})";
    return 2;
  }
  if (rest.starts_with(R"(\p{)") || rest.starts_with(R"(\P{)") || rest.starts_with(R"(\x{)")) {
    const size_t close = rest.find('}');
    if (close == kNone) unsupported(rest);
    // A longer name than a general category's is a script, which PCRE2 would otherwise widen by its extensions.
    const std::string_view name = rest.substr(3, close - 3);
    out.append(rest.substr(0, 3)).append(letter != 'x' && name.size() > 2 ? "sc:" : "").append(name) += '}';
    return close + 1;
  }
  if (is_letter_or_digit(letter) && std::string_view("dDfnrt").find(letter) == kNone) unsupported(rest.substr(0, 2));
  out += rest.substr(0, 2);
  return 2;
}

size_t translate_class(std::string_view rest, std::string& out) {
  size_t length = rest.starts_with("[^") ? 2 : 1;
  const size_t first = length;
  out += rest.substr(0, length);
  while (length < rest.size()) {
    const std::string_view inner = rest.substr(length);
    if (inner.starts_with('\\')) {
      length += translate_escape(inner, out);
      continue;
    }
    // Oniguruma nests and intersects classes.
    if (inner.starts_with('[') || inner.starts_with("&&")) unsupported(rest.substr(0, length + 2));
    out += inner.front();
    if (length++ != first && inner.starts_with(']')) break;
  }
  return length;
}

void check_group(std::string_view rest) {
  constexpr auto kShared = std::to_array<std::string_view>({"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"});
  const bool is_plain = !rest.starts_with("(?") && !rest.starts_with("(*");
  if (!is_plain && std::ranges::none_of(kShared, [&](std::string_view open) { return rest.starts_with(open); })) {
    unsupported(rest.substr(0, 4));
  }
}

}  // namespace

std::string to_pcre2_syntax(std::string_view pattern) {
  if (pattern.size() > kMaxPatternBytes) {
    fail(SF_ERROR_LIMIT, "the tokenizer's pattern is longer than the limit of {} bytes", kMaxPatternBytes);
  }
  std::string out;
  while (!pattern.empty()) {
    size_t length = 1;
    if (pattern.starts_with('\\')) {
      length = translate_escape(pattern, out);
    } else if (pattern.starts_with('[')) {
      length = translate_class(pattern, out);
    } else {
      if (pattern.starts_with('(')) check_group(pattern);
      // To Oniguruma "{,n}" is a count, and a count followed by "+" is repeated and not possessive.
      if (pattern.starts_with("{,") || pattern.starts_with("}+")) unsupported(pattern.substr(0, 2));
      out += pattern.front();
    }
    pattern.remove_prefix(length);
  }
  return out;
}

}  // namespace surefoot
