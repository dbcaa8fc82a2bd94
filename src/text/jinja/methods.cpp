// The methods of Python's str, dict, list and tuple.
#include <algorithm>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/comparison.h"
#include "text/jinja/formatting.h"
#include "text/jinja/strings.h"
#include "text/jinja/unicode.h"

namespace surefoot::jinja {
namespace {

template <Side kSide>
Value strip_method(const Value& self, const Call& call) {
  return strip(self.as_text(), kSide, call[0]);
}

template <Side kSide>
Value split_method(const Value& self, const Call& call) {
  return split(self.as_text(), call[0], call.integer(1, -1), kSide);
}

template <Side kSide>
Value partition_method(const Value& self, const Call& call) {
  const Text& text = self.as_text();
  const Value separator = call[0];
  if (separator.as_text().empty()) fail(SF_ERROR_TEMPLATE, "the separator is empty");
  const size_t at =
      kSide == Side::kLeft ? find(text.view(), separator.as_view()) : find_last(text.view(), separator.as_view());
  const size_t begin = at != std::string_view::npos ? at : kSide == Side::kLeft ? text.size() : 0;
  const size_t end = at != std::string_view::npos ? at + separator.as_text().size() : begin;
  return {{text.slice(0, begin), text.slice(begin, end), text.slice(end, text.size())}, Kind::kTuple};
}

template <Casing kCasing>
Value recase_method(const Value& self, const Call& /*call*/) {
  return recase(self.as_text(), kCasing);
}

template <Side kSide>
Value pad_method(const Value& self, const Call& call) {
  const Value fill = call.get(1, Value::data(" "));
  if (fill.as_text().characters() != 1) fail(SF_ERROR_TEMPLATE, "the fill must be one character");
  return pad(self.as_text(), call[0].as_integer(), kSide, fill.as_text());
}

Value zfill_method(const Value& self, const Call& call) {
  const Text& text = self.as_text();
  const size_t sign = text.view().starts_with('-') || text.view().starts_with('+') ? 1 : 0;
  const int64_t width = std::max<int64_t>(call[0].as_integer(), 0) - static_cast<int64_t>(sign);
  Text result = text.slice(0, sign);
  result.append(pad(text.slice(sign, text.size()), width, Side::kLeft, Text("0", Origin::kData)));
  return result;
}

// The part of the string between the arguments `start` and `end`.
Value window(const Value& self, const Call& call) {
  return call.has(1) || call.has(2) ? get_slice(self, call[1], call[2], {}) : self;
}

// Python finds nothing, not even an empty string, in a window that starts after it ends.
bool is_inverted(const Value& self, const Call& call) {
  if (call[1].is(Kind::kNone)) return false;
  const int64_t start = call[1].as_integer();
  const auto end = static_cast<int64_t>(length(get_slice(self, {}, call[2], {})));
  return (start < 0 ? start + static_cast<int64_t>(length(self)) : start) > end;
}

bool has_affix(const Value& string, const Value& affix, Side side) {
  charge_bytes(affix.as_text().size());
  return side == Side::kLeft ? string.as_view().starts_with(affix.as_view())
                             : string.as_view().ends_with(affix.as_view());
}

template <Side kSide>
Value affix_method(const Value& self, const Call& call) {
  if (is_inverted(self, call)) return Value::boolean(false);
  const Value part = window(self, call);
  const List affixes = call[0].is(Kind::kTuple) ? items_of(call[0]) : List(1, call[0]);
  return Value::boolean(
      std::ranges::any_of(affixes, [&](const Value& affix) { return has_affix(part, affix, kSide); }));
}

template <Side kSide>
Value remove_affix_method(const Value& self, const Call& call) {
  if (!has_affix(self, call[0], kSide)) return self;
  const Text& text = self.as_text();
  const size_t size = call[0].as_text().size();
  return kSide == Side::kLeft ? text.slice(size, text.size()) : text.slice(0, text.size() - size);
}

template <Side kSide>
Value find_substring_method(const Value& self, const Call& call) {
  const Value part = window(self, call);
  const size_t at =
      kSide == Side::kLeft ? find(part.as_view(), call[0].as_view()) : find_last(part.as_view(), call[0].as_view());
  if (at == std::string_view::npos || is_inverted(self, call)) return Value::integer(-1);
  const size_t skipped = call[1].is(Kind::kNone) ? 0 : length(get_slice(self, {}, call[1], {}));
  return Value::integer(static_cast<int64_t>(skipped + count_characters(part.as_view().substr(0, at))));
}

template <Side kSide>
Value index_substring_method(const Value& self, const Call& call) {
  Value index = find_substring_method<kSide>(self, call);
  if (index.as_integer() < 0) fail(SF_ERROR_TEMPLATE, "'index' did not find the substring");
  return index;
}

Value count_substring_method(const Value& self, const Call& call) {
  if (is_inverted(self, call)) return Value::integer(0);
  const Value part = window(self, call);
  if (call[0].as_text().empty()) return Value::integer(static_cast<int64_t>(length(part)) + 1);
  return Value::integer(std::ssize(split(part.as_text(), call[0], -1, Side::kLeft)) - 1);
}

Value replace_method(const Value& self, const Call& call) {
  return replace(self.as_text(), call[0].as_view(), call[1].as_text(), call.integer(2, -1));
}

Value splitlines_method(const Value& self, const Call& call) { return split_lines(self.as_text(), call[0].truth()); }
Value join_method(const Value& self, const Call& call) { return join(iterate(call[0]).as_list(), self.as_text()); }
Value format_method(const Value& self, const Call& call) { return format_braces(self.as_text(), call.all()); }

bool has_character(const Value& string, bool (*test)(char32_t), bool outcome) {
  for (std::string_view rest = string.as_view(); !rest.empty();) {
    const auto [code, size] = first_character(rest);
    if (test(code) == outcome) return true;
    rest.remove_prefix(size);
  }
  return false;
}

bool is_alphanumeric(char32_t code) { return is_letter(code) || is_digit(code); }

template <bool (*kTest)(char32_t)>
Value consists_method(const Value& self, const Call& /*call*/) {
  return Value::boolean(self.truth() && !has_character(self, kTest, false));
}

template <bool (*kWanted)(char32_t), bool (*kOther)(char32_t)>
Value has_case_method(const Value& self, const Call& /*call*/) {
  return Value::boolean(has_character(self, kWanted, true) && !has_character(self, kOther, true));
}

Value get_method(const Value& self, const Call& call) {
  const Value* value = self.as_dictionary().find(call[0]);
  return value != nullptr ? *value : call[1];
}

template <Kind kKind>
Value view_method(const Value& self, const Call& /*call*/) {
  return self.as_dictionary().view(kKind);
}

Value copy_method(const Value& self, const Call& /*call*/) { return self; }

Value count_item_method(const Value& self, const Call& call) {
  return Value::integer(std::ranges::count_if(self.as_list(), [&](const Value& item) { return equal(item, call[0]); }));
}

Value index_item_method(const Value& self, const Call& call) {
  const List& items = self.as_list();
  const auto found = std::ranges::find_if(items, [&](const Value& item) { return equal(item, call[0]); });
  if (found == items.end()) fail(SF_ERROR_TEMPLATE, "'index' did not find the item");
  return Value::integer(found - items.begin());
}

constexpr auto kStringMethods = std::to_array<Builtin>({
    {"capitalize", "", recase_method<Casing::kSentence>},
    {"center", "width fillchar?", pad_method<Side::kBoth>},
    {"count", "sub start? end?", count_substring_method},
    {"endswith", "suffix start? end?", affix_method<Side::kRight>},
    {"find", "sub start? end?", find_substring_method<Side::kLeft>},
    {"format", "*", format_method},
    {"index", "sub start? end?", index_substring_method<Side::kLeft>},
    {"isalnum", "", consists_method<is_alphanumeric>},
    {"isalpha", "", consists_method<is_letter>},
    {"isdigit", "", consists_method<is_digit>},
    {"islower", "", has_case_method<is_lower, is_upper>},
    {"isspace", "", consists_method<is_space>},
    {"isupper", "", has_case_method<is_upper, is_lower>},
    {"join", "iterable", join_method},
    {"ljust", "width fillchar?", pad_method<Side::kRight>},
    {"lower", "", recase_method<Casing::kLower>},
    {"lstrip", "chars?", strip_method<Side::kLeft>},
    {"partition", "sep", partition_method<Side::kLeft>},
    {"removeprefix", "prefix", remove_affix_method<Side::kLeft>},
    {"removesuffix", "suffix", remove_affix_method<Side::kRight>},
    {"replace", "old new count?", replace_method},
    {"rfind", "sub start? end?", find_substring_method<Side::kRight>},
    {"rindex", "sub start? end?", index_substring_method<Side::kRight>},
    {"rjust", "width fillchar?", pad_method<Side::kLeft>},
    {"rpartition", "sep", partition_method<Side::kRight>},
    {"rsplit", "sep? maxsplit?", split_method<Side::kRight>},
    {"rstrip", "chars?", strip_method<Side::kRight>},
    {"split", "sep? maxsplit?", split_method<Side::kLeft>},
    {"splitlines", "keepends?", splitlines_method},
    {"startswith", "prefix start? end?", affix_method<Side::kLeft>},
    {"strip", "chars?", strip_method<Side::kBoth>},
    {"title", "", recase_method<Casing::kTitle>},
    {"upper", "", recase_method<Casing::kUpper>},
    {"zfill", "width", zfill_method},
});

constexpr auto kDictionaryMethods = std::to_array<Builtin>({
    {"copy", "", copy_method},
    {"get", "key default?", get_method},
    {"items", "", view_method<Kind::kItems>},
    {"keys", "", view_method<Kind::kKeys>},
    {"values", "", view_method<Kind::kValues>},
});

constexpr auto kListMethods = std::to_array<Builtin>({
    {"copy", "", copy_method},
    {"count", "value", count_item_method},
    {"index", "value", index_item_method},
});

constexpr auto kDictionaryMutators =
    std::to_array<std::string_view>({"clear", "pop", "popitem", "setdefault", "update"});

}  // namespace

const Builtin* find_method(const Value& self, std::string_view name) {
  if (self.is(Kind::kString)) return find_builtin(kStringMethods, name);
  if (self.is(Kind::kDictionary)) return find_builtin(kDictionaryMethods, name);
  return self.is_indexable() ? find_builtin(kListMethods, name) : nullptr;
}

bool is_mutating_method(const Value& self, std::string_view name) {
  return self.is(Kind::kDictionary) && std::ranges::find(kDictionaryMutators, name) != kDictionaryMutators.end();
}

}  // namespace surefoot::jinja
