// The filters that make a string or a number of one value.
#include <algorithm>
#include <cmath>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/formatting.h"
#include "text/jinja/numbers.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/strings.h"
#include "text/jinja/unicode.h"

namespace surefoot::jinja {
namespace {

Value default_filter(const Value& self, const Call& call) {
  const bool is_missing = self.is(Kind::kUndefined) || (call[1].truth() && !self.truth());
  return is_missing ? call.get(0, Text()) : self;
}

Value string_filter(const Value& self, const Call& /*call*/) { return to_string(self); }
Value safe_filter(const Value& self, const Call& /*call*/) { return to_string(self).marked_safe(); }
Value escape_filter(const Value& self, const Call& /*call*/) { return escape_html(to_string(self)); }

template <Casing kCasing>
Value recase_filter(const Value& self, const Call& /*call*/) {
  return Value(recase(to_string(self).as_text(), kCasing)).marked_safe(self.is_safe() && kCasing != Casing::kWords);
}

Value trim_filter(const Value& self, const Call& call) {
  return Value(strip(to_string(self).as_text(), Side::kBoth, call[0])).marked_safe(self.is_safe());
}

Value replace_filter(const Value& self, const Call& call) {
  return replace(to_string(self).as_text(), to_string(call[0]).as_view(), to_string(call[1]).as_text(),
                 call[2].is(Kind::kNone) ? -1 : call[2].as_integer());
}

Value center_filter(const Value& self, const Call& call) {
  return pad(to_string(self).as_text(), call.integer(0, 80), Side::kBoth, Text(" ", Origin::kData));
}

// A string, or a number of spaces.
Text indentation(const Value& width) {
  if (width.is(Kind::kString)) return width.as_text();
  return pad({}, width.as_integer(), Side::kLeft, Text(" ", Origin::kData));
}

Value indent_filter(const Value& self, const Call& call) {
  const Text indent = indentation(call.get(0, Value::integer(4)));
  Text text = self.as_text();
  text.append("\n");
  const List lines = split_lines(text, false);
  Text result;
  for (const Value& line : lines) {
    const bool is_first = &line == &lines.front();
    if (!is_first) result.append("\n");
    if (is_first ? call[1].truth() : call[2].truth() || line.truth()) result.append(indent);
    result.append(line.as_text());
  }
  return Value(std::move(result)).marked_safe(self.is_safe());
}

Value truncate_filter(const Value& self, const Call& call) {
  const Value ending = call.get(2, Value::data("..."));
  const int64_t limit = call.integer(0, 255);
  const int64_t kept = checked_subtract(limit, static_cast<int64_t>(length(ending)));
  if (kept < 0) fail(SF_ERROR_TEMPLATE, "'truncate' was given a length shorter than its ending");
  if (std::cmp_less_equal(length(self), checked_add(limit, call.integer(3, 5)))) return self;
  Text result = self.as_text().slice(0, self.as_text().offset_of(kept));
  if (!call[1].truth()) result = result.slice(0, std::min(find_last(result.view(), " "), result.size()));
  result.append(ending.as_text());
  return result;
}

Value wordcount_filter(const Value& self, const Call& /*call*/) {
  const Value string = to_string(self);
  int64_t words = 0;
  bool was_in_word = false;
  for (std::string_view rest = string.as_view(); !rest.empty();) {
    const auto [code, size] = first_character(rest);
    const bool is_in_word = is_letter(code) || is_digit(code) || code == '_';
    if (is_in_word && !was_in_word) ++words;
    was_in_word = is_in_word;
    rest.remove_prefix(size);
  }
  return Value::integer(words);
}

Value format_filter(const Value& self, const Call& call) {
  const auto& [positional, named] = call.all();
  if (!positional.empty() && !named.empty()) fail(SF_ERROR_TEMPLATE, "'format' takes positions or names, not both");
  return format_percent(to_string(self).as_text(), named.empty() ? Value(positional, Kind::kTuple) : Value(named));
}

// The one that transformers puts in place of Jinja's: json.dumps, with no HTML escapes and no sorting.
Value tojson_filter(const Value& self, const Call& call) {
  JsonStyle style{.ensure_ascii = call[0].truth(), .sort_keys = call[3].truth()};
  if (!call[1].is(Kind::kNone)) style.indent = indentation(call[1]);
  if (call[2].is(Kind::kNone)) {
    style.item_separator.append(style.indent ? "," : ", ");
    style.key_separator.append(": ");
  } else {
    const Value separators = unpack(call[2], 2);
    style.item_separator = separators.as_list()[0].as_text();
    style.key_separator = separators.as_list()[1].as_text();
  }
  return to_json(self, style);
}

std::optional<double> to_real(const Value& value) {
  value.require_defined();
  if (value.is_number()) return value.as_real();
  return value.is(Kind::kString) ? parse_real(value.as_view()) : std::nullopt;
}

Value float_filter(const Value& self, const Call& call) {
  const std::optional<double> number = to_real(self);
  return number ? Value::real(*number) : call.get(0, Value::real(0));
}

Value int_filter(const Value& self, const Call& call) {
  if (self.is_integral()) return Value::integer(self.as_integer());
  if (self.is(Kind::kString)) {
    if (const auto whole = parse_integer(self.as_view(), call.integer(1, 10))) return Value::integer(*whole);
  }
  const std::optional<double> number = to_real(self);
  if (!number || !std::isfinite(*number)) return call.get(0, Value::integer(0));
  return Value::integer(truncate_to_integer(*number));
}

Value abs_filter(const Value& self, const Call& /*call*/) {
  if (!self.is_integral()) return Value::real(std::abs(self.as_real()));
  return self.as_integer() < 0 ? negate(self) : Value::integer(self.as_integer());
}

Value round_filter(const Value& self, const Call& call) {
  const int64_t digits = std::clamp<int64_t>(call.integer(0, 0), -300, 300);
  const Value method = call.get(1, Value::data("common"));
  const double number = self.as_real();
  const double scale = std::pow(10.0, static_cast<double>(digits));
  // Python rounds through an integer here, which has no negative zero; adding zero does the same.
  if (method.as_view() == "ceil") return Value::real((std::ceil(number * scale) + 0.0) / scale);
  if (method.as_view() == "floor") return Value::real((std::floor(number * scale) + 0.0) / scale);
  if (method.as_view() != "common") fail(SF_ERROR_TEMPLATE, "'round' takes the method common, ceil or floor");
  if (digits < 0) {
    const double unit = std::pow(10.0, static_cast<double>(-digits));
    const double rounded = std::nearbyint(number / unit) * unit;
    return self.is_integral() ? Value::integer(truncate_to_integer(rounded)) : Value::real(rounded);
  }
  if (self.is_integral()) return Value::integer(self.as_integer());
  return Value::real(*parse_real(real_to_string(number, std::chars_format::fixed, static_cast<int>(digits))));
}

constexpr auto kScalarFilters = std::to_array<Builtin>({
    {"abs", "", abs_filter},
    {"capitalize", "", recase_filter<Casing::kSentence>},
    {"center", "width?", center_filter},
    {"d", "default_value? boolean?", default_filter},
    {"default", "default_value? boolean?", default_filter},
    {"e", "", escape_filter},
    {"escape", "", escape_filter},
    {"float", "default?", float_filter},
    {"format", "*", format_filter},
    {"indent", "width? first? blank?", indent_filter},
    {"int", "default? base?", int_filter},
    {"lower", "", recase_filter<Casing::kLower>},
    {"replace", "old new count?", replace_filter},
    {"round", "precision? method?", round_filter},
    {"safe", "", safe_filter},
    {"string", "", string_filter},
    {"title", "", recase_filter<Casing::kWords>},
    {"tojson", "ensure_ascii? indent? separators? sort_keys?", tojson_filter},
    {"trim", "chars?", trim_filter},
    {"truncate", "length? killwords? end? leeway?", truncate_filter},
    {"upper", "", recase_filter<Casing::kUpper>},
    {"wordcount", "", wordcount_filter},
});

}  // namespace

std::span<const Builtin> scalar_filters() { return kScalarFilters; }

}  // namespace surefoot::jinja
