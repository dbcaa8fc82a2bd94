#include "grammar/rules.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>
#include <map>

#include "base/unicode.h"
#include "grammar/formats.h"
#include "grammar/pattern.h"

namespace surefoot::grammar {
namespace {

using JsonKind = Json::Kind;

// Those of 2020-12 and earlier drafts that can refuse a value. Any keyword that is not known is an annotation.
constexpr std::array<std::string_view, 10> kUnenforced = {
    "$dynamicRef",       "$recursiveRef",        "contains", "dependencies",
    "dependentRequired", "dependentSchemas",     "if",       "patternProperties",
    "unevaluatedItems",  "unevaluatedProperties"};

std::string pointer_to(std::string_view parent, std::string_view key) {
  std::string pointer = formatted("{}/", parent);
  for (const char letter : key) pointer += letter == '~' ? "~0" : (letter == '/' ? "~1" : std::string(1, letter));
  return pointer;
}

std::string percent_decoded(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = text[at];
    if (byte == '%' && at + 2 < text.size()) {
      const char* digits = text.data() + at + 1;
      if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) fail(SF_ERROR_ARGUMENT, "it has a stray %");
      at += 2;
    }
    result += static_cast<char>(byte);
  }
  if (find_invalid_utf8(result)) fail(SF_ERROR_ARGUMENT, "its escapes are not UTF-8");
  return result;
}

std::string unescaped_key(std::string_view step) {
  std::string key;
  for (size_t at = 0; at < step.size(); ++at) {
    const std::string_view pair = step.substr(at, 2);
    key += pair == "~1" ? '/' : step[at];
    if (pair == "~0" || pair == "~1") ++at;
  }
  return key;
}

const Json& expect(std::reference_wrapper<const Json> value, JsonKind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"null",     "true or false", "a number",
                                                      "a string", "an array",      "an object"};
  if (!value.get().is(kind)) fail(SF_ERROR_ARGUMENT, "it must be {}", kNames.at(static_cast<size_t>(kind)));
  return value;
}

uint32_t count_of(const Json& value) {
  const double number = expect(value, JsonKind::kNumber).number;
  if (number < 0 || number != std::floor(number)) fail(SF_ERROR_ARGUMENT, "it must be a whole number from 0 up");
  return static_cast<uint32_t>(std::min<double>(number, Count::kUnlimited));
}

bool allows_everything(const Json& schema) {
  return schema.truth || (schema.is(JsonKind::kObject) && schema.keys.empty());
}

// A place in the document, and the subschema that its references start from.
struct Site {
  const Json* json;
  std::string pointer;
  const Json* base;
  size_t base_length;  // Of the pointer to that.

  [[nodiscard]] Site inner(const Json& value, std::string_view key) const {
    Site site{&value, pointer_to(pointer, key), base, base_length};
    if (const Json* id = value.find("$id"); id != nullptr && id->is(JsonKind::kString) && !id->text.starts_with('#')) {
      site.base = &value;
      site.base_length = site.pointer.size();
    }
    return site;
  }
};

class RuleReader {
 public:
  explicit RuleReader(Effort& effort) : effort_(effort) {}

  Rules read(const Json& root) {
    rule_at({&root, "#", &root, 1});
    for (; !pending_.empty(); pending_.pop_front()) read_subschema(pending_.front().second, pending_.front().first);
    refuse_circles();
    return std::move(rules_);
  }

 private:
  RuleId add(Rule rule) {
    effort_.spend(256 + rule.pointer.size());
    rules_.all.push_back(std::move(rule));
    return static_cast<RuleId>(rules_.all.size() - 1);
  }

  RuleId rule_at(Site site) {
    const auto [entry, is_new] = known_.try_emplace(site.json);
    if (is_new) {
      entry->second = add({site.pointer});
      pending_.emplace_back(entry->second, std::move(site));
    }
    return entry->second;
  }

  std::vector<RuleId> rules_at(const Site& list) {
    std::vector<RuleId> ids;
    for (const Json& item : expect(*list.json, JsonKind::kArray).items) {
      ids.push_back(rule_at(list.inner(item, std::to_string(ids.size()))));
    }
    return ids;
  }

  std::vector<RuleId> branches_at(const Site& list) {
    std::vector<RuleId> ids = rules_at(list);
    if (ids.empty()) fail(SF_ERROR_ARGUMENT, "it must not be empty");
    return ids;
  }

  void read_subschema(const Site& site, RuleId id) {
    Rule& rule = rules_.all[id];
    const Json& schema = *site.json;
    if (schema.is(JsonKind::kBoolean)) {
      rule.binds = !schema.truth;
      rule.types = schema.truth ? kEveryType : 0;
      return;
    }
    if (!schema.is(JsonKind::kObject)) {
      fail(SF_ERROR_ARGUMENT, "the schema at {} must be an object, true or false", site.pointer);
    }
    std::vector<RuleId> one_of;
    for (size_t index = 0; index < schema.keys.size(); ++index) {
      const std::string& keyword = schema.keys[index];
      effort_.spend(64 + site.pointer.size());
      const Site value{&schema.items[index], pointer_to(site.pointer, keyword), site.base, site.base_length};
      try {
        if (keyword == "oneOf") one_of = branches_at(value);
        read_applicator(keyword, value, rule);
        rule.binds |= read_scalar_keyword(keyword, *value.json, schema, rule) ||
                      read_array_keyword(keyword, value, schema, rule) ||
                      read_object_keyword(keyword, value, schema, rule);
      } catch (const Error& error) {
        const sf_status status = error.status();
        const std::string_view cause = error.what();
        fail(status, "the keyword \"{}\" at {} {}{}{}", keyword, value.pointer,
             status == SF_ERROR_UNSUPPORTED ? "cannot be enforced"
                                            : (status == SF_ERROR_LIMIT ? "passes a limit" : "is malformed"),
             cause.empty() ? "" : ": ", cause);
      }
    }
    if (one_of.empty()) return;
    rules_.exclusions.push_back({add(rule), one_of});
    rule.choices.push_back(std::move(one_of));
  }

  void read_applicator(std::string_view keyword, const Site& site, Rule& rule) {
    if (keyword == "$ref") {
      rule.all_of.push_back(rule_at(referred_to(site)));
    } else if (keyword == "allOf") {
      for (const RuleId part : branches_at(site)) rule.all_of.push_back(part);
    } else if (keyword == "anyOf") {
      rule.choices.push_back(branches_at(site));
    } else if (keyword == "enum") {
      rule.choices.push_back(constants(expect(*site.json, JsonKind::kArray).items, site.pointer));
    } else if (keyword == "const") {
      rule.choices.push_back(constants({site.json, 1}, site.pointer));
    } else if (keyword == "not" && allows_everything(*site.json)) {
      rule.choices.emplace_back();
    } else if (keyword == "not" || std::ranges::count(kUnenforced, keyword) > 0) {
      fail(SF_ERROR_UNSUPPORTED, "");
    }
  }

  bool read_scalar_keyword(std::string_view keyword, const Json& value, const Json& schema, Rule& rule) {
    if (keyword == "type") {
      read_types(value, rule);
    } else if (keyword == "minimum" || keyword == "maximum") {
      // Draft 4 makes a bound exclusive with a flag.
      const Json* flag = schema.find(keyword == "minimum" ? "exclusiveMinimum" : "exclusiveMaximum");
      read_bound(value, flag != nullptr && flag->truth, keyword == "minimum", rule);
    } else if (keyword == "exclusiveMinimum" || keyword == "exclusiveMaximum") {
      if (!value.is(JsonKind::kBoolean)) read_bound(value, true, keyword == "exclusiveMinimum", rule);
    } else if (keyword == "multipleOf") {
      const double number = expect(value, JsonKind::kNumber).number;
      if (number <= 0) fail(SF_ERROR_ARGUMENT, "it must be above 0");
      if (number != std::floor(number)) fail(SF_ERROR_UNSUPPORTED, "it is not a whole number");
      if (number > kMaxDivisor) fail(SF_ERROR_LIMIT, "it is more than {}", kMaxDivisor);
      rule.range.narrow({.divisor = count_of(value)});
    } else if (keyword == "minLength") {
      rule.length.narrow({.least = count_of(value)});
    } else if (keyword == "maxLength") {
      rule.length.narrow({.most = count_of(value)});
    } else if (keyword == "pattern") {
      rule.patterns.push_back(pattern(expect(value, JsonKind::kString).text));
    } else if (keyword == "format") {
      const std::optional<StringFormat> format = string_format(expect(value, JsonKind::kString).text);
      if (!format) return false;
      rule.patterns.push_back(pattern(format->pattern));
      rule.length.narrow(format->length);
    } else {
      return false;
    }
    return true;
  }

  static void read_types(const Json& value, Rule& rule) {
    constexpr std::array<std::pair<std::string_view, int>, 7> kTypes = {{{"null", kNullBit},
                                                                         {"boolean", kTrueBit | kFalseBit},
                                                                         {"integer", kNumberBit},
                                                                         {"number", kNumberBit},
                                                                         {"string", kStringBit},
                                                                         {"array", kArrayBit},
                                                                         {"object", kObjectBit}}};
    rule.types = 0;
    bool has_fractions = false;
    for (const Json& name : value.is(JsonKind::kArray) ? std::span(value.items) : std::span(&value, 1)) {
      const auto* const type = std::find_if(kTypes.data(), kTypes.data() + kTypes.size(), [&](const auto& each) {
        return each.first == expect(name, JsonKind::kString).text;
      });
      if (type == kTypes.data() + kTypes.size()) fail(SF_ERROR_ARGUMENT, "\"{}\" is not a type", name.text);
      rule.types |= type->second;
      has_fractions |= name.text == "number";
    }
    if (!has_fractions) rule.range.narrow({.divisor = 1});
  }

  static void read_bound(const Json& value, bool is_exclusive, bool is_lower, Rule& rule) {
    NumberRange range;
    (is_lower ? range.lower : range.upper) =
        bound_of(expect(value, JsonKind::kNumber), is_exclusive, is_lower ? 1 : -1);
    rule.range.narrow(range);
  }

  std::shared_ptr<const Automaton> pattern(const std::string& source) {
    std::shared_ptr<const Automaton>& automaton = patterns_[source];
    if (automaton) return automaton;
    if (source.size() > kMaxPatternBytes) fail(SF_ERROR_LIMIT, "it is longer than {} bytes", kMaxPatternBytes);
    return automaton = std::make_shared<const Automaton>(compile_pattern(source, effort_));
  }

  bool read_array_keyword(std::string_view keyword, const Site& site, const Json& schema, Rule& rule) {
    const Json& value = *site.json;
    // Before 2020-12, `items` could be what `prefixItems` is, and `additionalItems` was then what `items` is.
    if (keyword == "prefixItems" || (keyword == "items" && value.is(JsonKind::kArray))) {
      if (!rule.prefix_items.empty()) fail(SF_ERROR_ARGUMENT, "\"items\" and \"prefixItems\" are both arrays");
      rule.prefix_items = rules_at(site);
    } else if (keyword == "items") {
      rule.items = rule_at(site);
    } else if (keyword == "additionalItems") {
      const Json* items = schema.find("items");
      if (items != nullptr && items->is(JsonKind::kArray)) rule.items = rule_at(site);
    } else if (keyword == "minItems") {
      rule.item_count.narrow({.least = count_of(value)});
    } else if (keyword == "maxItems") {
      rule.item_count.narrow({.most = count_of(value)});
    } else {
      if (keyword == "uniqueItems" && expect(value, JsonKind::kBoolean).truth) fail(SF_ERROR_UNSUPPORTED, "");
      return false;
    }
    return true;
  }

  bool read_object_keyword(std::string_view keyword, const Site& site, const Json& schema, Rule& rule) {
    const Json& value = *site.json;
    if (keyword == "properties") {
      rule.lists_properties = true;
      for (size_t index = 0; index < expect(value, JsonKind::kObject).keys.size(); ++index) {
        rule.properties.emplace_back(value.keys[index], rule_at(site.inner(value.items[index], value.keys[index])));
      }
    } else if (keyword == "required") {
      for (const Json& name : expect(value, JsonKind::kArray).items) {
        if (!name.is(JsonKind::kString)) fail(SF_ERROR_ARGUMENT, "it must list strings");
        rule.required.push_back(name.text);
      }
    } else if (keyword == "discriminator" && schema.find("oneOf") != nullptr && value.find("propertyName") != nullptr) {
      // OpenAPI's, which pydantic writes. The property may have a default, but only it tells the branches apart.
      rule.required.push_back(expect(*value.find("propertyName"), JsonKind::kString).text);
    } else if (keyword == "additionalProperties") {
      rule.additional_properties = rule_at(site);
    } else if (keyword == "propertyNames") {
      rule.property_names = rule_at(site);
    } else if (keyword == "minProperties") {
      rule.property_count.narrow({.least = count_of(value)});
    } else if (keyword == "maxProperties") {
      rule.property_count.narrow({.most = count_of(value)});
    } else {
      return false;
    }
    return true;
  }

  Site referred_to(const Site& reference) {
    const std::string& text = expect(*reference.json, JsonKind::kString).text;
    if (text != "#" && !text.starts_with("#/")) {
      fail(SF_ERROR_UNSUPPORTED, "\"{}\" is not a JSON pointer into this schema, such as \"#/$defs/name\"", text);
    }
    Site site{reference.base, reference.pointer.substr(0, reference.base_length), reference.base,
              reference.base_length};
    const std::string path = percent_decoded(text);
    for (size_t begin = 2; begin <= path.size();) {
      const size_t end = std::min(path.find('/', begin), path.size());
      const std::string key = unescaped_key(std::string_view(path).substr(begin, end - begin));
      const Json* inner = site.json->find(key);
      size_t index = 0;
      std::from_chars(key.data(), key.data() + key.size(), index);
      if (site.json->is(JsonKind::kArray) && index < site.json->items.size() && key == std::to_string(index)) {
        inner = &site.json->items[index];
      }
      if (inner == nullptr) fail(SF_ERROR_ARGUMENT, "\"{}\" leads nowhere", text);
      effort_.spend(site.json->keys.size() + inner->keys.size() + site.pointer.size());
      site = site.inner(*inner, key);
      begin = end + 1;
    }
    return site;
  }

  // A rule for all that are neither arrays nor objects, and one for each of those.
  std::vector<RuleId> constants(std::span<const Json> values, const std::string& pointer) {
    std::vector<RuleId> ids;
    Rule scalars{.pointer = pointer, .binds = true, .types = 0, .listing = Listing()};
    for (const Json& value : values) {
      if (value.is(JsonKind::kNull)) {
        scalars.types |= kNullBit;
      } else if (value.is(JsonKind::kBoolean)) {
        scalars.types |= value.truth ? kTrueBit : kFalseBit;
      } else if (value.is(JsonKind::kNumber)) {
        scalars.types |= kNumberBit;
        scalars.listing->numbers.push_back({decimal_of(value), value.text});
      } else if (value.is(JsonKind::kString)) {
        scalars.types |= kStringBit;
        scalars.listing->strings.push_back(code_points(value.text));
      } else {
        ids.push_back(add(container_constant(value, pointer)));
      }
    }
    std::ranges::sort(scalars.listing->strings);
    if (scalars.types != 0) ids.push_back(add(std::move(scalars)));
    return ids;
  }

  Rule container_constant(const Json& value, const std::string& pointer) {
    const auto size = static_cast<uint32_t>(value.items.size());
    Rule rule{.pointer = pointer, .binds = true, .types = value.is(JsonKind::kArray) ? kArrayBit : kObjectBit};
    rule.item_count = rule.property_count = {size, size};
    rule.required = value.keys;
    for (uint32_t index = 0; index < size; ++index) {
      const RuleId member = constants({&value.items[index], 1}, pointer).front();
      if (value.is(JsonKind::kArray)) {
        rule.prefix_items.push_back(member);
      } else {
        rule.properties.emplace_back(value.keys[index], member);
      }
    }
    return rule;
  }

  // Peels off the rules whose subschemas for the same value have all been peeled off. What is left leads to a circle.
  void refuse_circles() const {
    const size_t count = rules_.all.size();
    std::vector<std::vector<RuleId>> users(count);
    std::vector<size_t> waiting(count);
    std::vector<RuleId> peeled;
    for (RuleId id = 0; id < count; ++id) {
      std::vector<RuleId> parts = rules_.all[id].all_of;
      for (const auto& choice : rules_.all[id].choices) parts.insert(parts.end(), choice.begin(), choice.end());
      for (const RuleId part : parts) users[part].push_back(id);
      waiting[id] = parts.size();
      if (parts.empty()) peeled.push_back(id);
    }
    for (size_t index = 0; index < peeled.size(); ++index) {
      for (const RuleId user : users[peeled[index]]) {
        if (--waiting[user] == 0) peeled.push_back(user);
      }
    }
    for (RuleId id = 0; id < count; ++id) {
      if (waiting[id] > 0) fail(SF_ERROR_ARGUMENT, "the references from {} go in a circle", rules_.all[id].pointer);
    }
  }

  Effort& effort_;
  Rules rules_;
  std::map<const Json*, RuleId> known_;
  std::deque<std::pair<RuleId, Site>> pending_;
  std::map<std::string, std::shared_ptr<const Automaton>> patterns_;
};

}  // namespace

Rules read_rules(const Json& schema, Effort& effort) { return RuleReader(effort).read(schema); }

}  // namespace surefoot::grammar
