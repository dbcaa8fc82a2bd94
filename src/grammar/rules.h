// A schema's keywords, read and checked: one rule for each subschema that the root leads to.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "grammar/json.h"
#include "grammar/numbers.h"

namespace surefoot::grammar {

using RuleId = uint32_t;

enum TypeBits : uint8_t {
  kNullBit = 1,
  kTrueBit = 2,
  kFalseBit = 4,
  kNumberBit = 8,
  kStringBit = 16,
  kArrayBit = 32,
  kObjectBit = 64,
  kEveryType = 127,
};

struct ListedNumber {
  Decimal value;
  std::string spelling;
};

// What `enum` or `const` allows of strings and numbers.
struct Listing {
  std::vector<std::u32string> strings;  // Sorted.
  std::vector<ListedNumber> numbers;
};

// As in JSON Schema, what is said of one type leaves the others alone.
struct Rule {
  std::string pointer;
  bool binds = false;  // Whether anything but the subschemas at the end can refuse a value.
  uint8_t types = kEveryType;
  std::optional<Listing> listing;

  NumberRange range;

  Count length;
  std::vector<std::shared_ptr<const Automaton>> patterns;

  Count item_count;
  std::vector<RuleId> prefix_items;
  std::optional<RuleId> items;

  Count property_count;
  bool lists_properties = false;
  std::vector<std::pair<std::string, RuleId>> properties;
  std::vector<std::string> required;
  std::optional<RuleId> additional_properties;
  std::optional<RuleId> property_names;

  // These apply to the same value, and never lead back to this rule.
  std::vector<RuleId> all_of;
  std::vector<std::vector<RuleId>> choices;  // At least one of each must hold.
};

// A `oneOf` is among its rule's choices, which is right only if no value fits the context and two of the branches.
struct Exclusion {
  RuleId context;
  std::vector<RuleId> branches;
};

struct Rules {
  std::deque<Rule> all;  // The first is the root.
  std::vector<Exclusion> exclusions;
};

// An error names the keyword and its JSON pointer.
Rules read_rules(const Json& schema, Effort& effort);

}  // namespace surefoot::grammar
