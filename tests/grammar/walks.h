// Texts of a schema, matched or made up a byte at a time.
#pragma once

#include <random>
#include <stdexcept>
#include <string>

#include "base/unicode.h"
#include "grammar/json.h"
#include "grammar/json_matcher.h"

namespace surefoot::test {

inline bool matches(const grammar::Schema& schema, std::string_view text) {
  grammar::JsonMatcher matcher;
  grammar::JsonMatcher::Cursor cursor = matcher.start(schema, {});
  for (const char byte : text) {
    if (!matcher.step(cursor, byte, schema)) return false;
    matcher.forget_others(cursor);
  }
  return matcher.is_whole(cursor, schema);
}

// A value whose every byte is picked at random among those allowed, or nothing if it grows too long. Half the time it
// is one that JSON gives a meaning. A prefix that nothing can follow throws std::logic_error.
inline std::optional<std::string> random_value(const grammar::Schema& schema, std::mt19937& random) {
  constexpr std::string_view kMeaningful = "\"\"\",,]}]}[{\\u-0.edD8";
  grammar::JsonMatcher matcher;
  grammar::JsonMatcher::Cursor cursor = matcher.start(schema, {});
  for (std::string text; text.size() < 2000;) {
    const bool is_whole = matcher.is_whole(cursor, schema);
    if (is_whole && random() % 4 == 0) return text;
    const auto take = [&](uint8_t byte) {
      grammar::JsonMatcher::Cursor next = cursor;
      if (!matcher.step(next, byte, schema)) return false;
      cursor = next;
      text += static_cast<char>(byte);
      return true;
    };
    if (random() % 2 == 0 && take(kMeaningful[random() % kMeaningful.size()])) continue;
    const auto first = static_cast<uint32_t>(random());
    const uint32_t stride = (first >> 8) | 1;  // Odd, so that it comes to every byte.
    uint32_t tried = 0;
    while (tried < 256 && !take(static_cast<uint8_t>(first + (tried * stride)))) ++tried;
    if (tried < 256) continue;
    if (is_whole) return text;
    throw std::logic_error("nothing can follow " + text);
  }
  return std::nullopt;
}

// Any bytes are refused with a reason, or are a schema whose values can be finished and are JSON. Says which.
inline bool exercise_schema(std::string_view text) {
  grammar::Schema schema;
  try {
    grammar::Effort effort;
    effort.spend(grammar::Effort::kMaxSteps / 20 * 19);
    schema = grammar::compile_schema(text, grammar::RootType::kAny, effort);
  } catch (const Error& error) {
    const sf_status status = error.status();
    if (status != SF_ERROR_ARGUMENT && status != SF_ERROR_UNSUPPORTED && status != SF_ERROR_LIMIT) throw;
    if (find_invalid_utf8(error.what())) throw;
    return false;
  }
  std::mt19937 random(text.size());
  for (int round = 0; round < 3; ++round) {
    if (const std::optional<std::string> value = random_value(schema, random)) grammar::parse_json(*value);
  }
  return true;
}

}  // namespace surefoot::test
