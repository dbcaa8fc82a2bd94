// A JSON document that keeps the order of its keys and the spelling of its numbers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot::grammar {

struct Json {
  enum class Kind : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  bool truth = false;
  double number = 0;
  std::string text;               // A string's value, or a number as it was written.
  std::vector<Json> items;        // An array's, or an object's values.
  std::vector<std::string> keys;  // One for each of an object's values.

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] const Json* find(std::string_view key) const;
};

// Malformed text, and a key that comes twice, are SF_ERROR_ARGUMENT. A byte-order mark is skipped.
Json parse_json(std::string_view text);

}  // namespace surefoot::grammar
