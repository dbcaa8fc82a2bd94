// A JSON schema in the form that text is matched against. References, `allOf` and the like are multiplied out, so that
// a value is a choice among forms, each of one type.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "grammar/language.h"

namespace surefoot::grammar {

using FormId = uint32_t;
using ChoiceId = uint32_t;

// A *height* is how deep arrays and objects nest in the shallowest value that fits, or this if none does.
inline constexpr uint32_t kNoValue = UINT32_MAX / 2;

// Keys are told apart by their hashes. A collision would forbid one key too many, and never let one come twice.
constexpr uint64_t hash_with(uint64_t hash, char32_t code) {
  hash = (hash + code + 1) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

struct Property {
  std::u32string name;
  uint64_t hash;  // From 0.
  ChoiceId value;
  bool is_required;
  uint32_t required_before;  // How many required ones the schema lists before it. They are written first.
};

struct Form {
  enum class Kind : uint8_t { kWord, kString, kArray, kObject };  // A word is a number, true, false or null.

  Kind kind;
  Language language{};                 // A word's or a string's, and never empty.
  Count count{};                       // Of items or properties.
  std::vector<ChoiceId> prefix{};      // The first items.
  std::vector<Property> properties{};  // Sorted by name.
  ChoiceId rest = 0;                   // Any other item or property.
  uint32_t required = 0;
  bool is_closed = false;  // No other property is written, though one may be valid.
  uint32_t height = kNoValue;

  [[nodiscard]] ChoiceId item(size_t index) const { return index < prefix.size() ? prefix[index] : rest; }
};

struct Choice {
  std::vector<FormId> forms;
  uint32_t height = kNoValue;
};

struct Schema {
  std::vector<Form> forms;
  std::vector<Choice> choices;
  ChoiceId root = 0;
};

enum class RootType : bool { kAny, kObject };

// A keyword that cannot be enforced is SF_ERROR_UNSUPPORTED. A schema that is malformed, or that no value fits, is
// SF_ERROR_ARGUMENT.
Schema compile_schema(std::string_view text, RootType root, Effort& effort);

}  // namespace surefoot::grammar
