#include "text/jinja/formatting.h"

#include <cmath>
#include <optional>

#include "text/jinja/numbers.h"
#include "text/jinja/printing.h"
#include "text/jinja/strings.h"

namespace surefoot::jinja {
namespace {

struct Field {
  char fill = ' ';
  char align = 0;  // '<', '>', '^', or '=' to fill after the sign.
  char sign = 0;   // What stands before a number that is not negative.
  int width = 0;
  std::optional<int> precision;
  char type = 0;
};

[[noreturn]] void fail_pattern() { fail(SF_ERROR_TEMPLATE, "a format string is malformed or not supported"); }
[[noreturn]] void fail_values() { fail(SF_ERROR_TEMPLATE, "a format string does not match its values"); }

// Takes the first character off `rest` if it is one of `choices`, or gives 0.
char take(std::string_view& rest, std::string_view choices) {
  charge(1);
  if (rest.empty() || choices.find(rest.front()) == std::string_view::npos) return 0;
  return std::exchange(rest, rest.substr(1)).front();
}

std::string_view take_until(std::string_view& rest, std::string_view stops) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(stops));
  charge(taken.size());
  rest.remove_prefix(taken.size());
  return taken;
}

int take_number(std::string_view& rest) {
  int number = 0;
  while (const char digit = take(rest, "0123456789")) {
    number = number * 10 + (digit - '0');
    if (number > kMaxFieldWidth) fail(SF_ERROR_LIMIT, "a format's width or precision is over {}", kMaxFieldWidth);
  }
  return number;
}

void take_size_and_type(std::string_view& rest, Field& field) {
  field.width = take_number(rest);
  if (take(rest, ".") != 0) field.precision = take_number(rest);
  field.type = take(rest, "srdixofeg");
}

std::string unsigned_digits(const Value& number, const Field& field) {
  if (field.type == 'f' || field.type == 'e' || field.type == 'g') {
    using Format = std::chars_format;
    const Format format = field.type == 'f' ? Format::fixed : field.type == 'e' ? Format::scientific : Format::general;
    return real_to_string(std::abs(number.as_real()), format, field.precision.value_or(6));
  }
  if (field.precision) fail_pattern();
  if (field.type == 0 && number.is(Kind::kFloat)) return real_to_string(std::abs(number.as_real()));
  const uint64_t size = magnitude(number.as_integer());
  return field.type == 'x'   ? formatted("{:x}", size)
         : field.type == 'o' ? formatted("{:o}", size)
                             : std::to_string(size);
}

void write_field(Text& out, const Value& value, Field field) {
  const Text fill({&field.fill, 1}, Origin::kData);
  Text body;
  if (field.type == 's') {
    print(body, value);
    if (field.precision) body = body.slice(0, body.offset_of(*field.precision));
  } else {
    if (std::signbit(value.as_real())) field.sign = '-';
    if (field.sign != 0) body.append({&field.sign, 1});
    const std::string digits = unsigned_digits(value, field);
    if (field.align == '=') body = pad(body, field.width - std::ssize(digits), Side::kRight, fill);
    body.append(digits);
  }
  // Unlike str.center(), a field always has the odd one of its fill on the right.
  if (field.align == '^')
    body = pad(body, (field.width + static_cast<int64_t>(body.characters())) / 2, Side::kLeft, fill);
  out.append(pad(body, field.width, field.align == '<' || field.align == '^' ? Side::kRight : Side::kLeft, fill));
}

Value repr(const Value& value) {
  Text text;
  print_repr(text, value);
  return text;
}

void write_percent_field(Text& out, std::string_view& rest, Value value) {
  Field field;
  bool has_zeros = false;
  while (const char flag = take(rest, "-0+ ")) {
    if (flag == '-') field.align = '<';
    if (flag == '0') has_zeros = true;
    if (flag == '+' || (flag == ' ' && field.sign == 0)) field.sign = flag;
  }
  take_size_and_type(rest, field);
  if (field.type == 0) fail_pattern();
  if (field.type == 'r') {
    value = repr(value);
    field.type = 's';
  }
  if ((field.type == 'd' || field.type == 'i') && value.is(Kind::kFloat)) {
    value = Value::integer(truncate_to_integer(value.as_real()));
  }
  if (has_zeros && field.type != 's' && field.align == 0) {
    field.fill = '0';
    field.align = '=';
  }
  write_field(out, value, field);
}

// `rest` is what follows the field's name, up to its closing brace.
void write_brace_field(Text& out, std::string_view rest, Value value) {
  if (take(rest, "!") != 0) {
    const char conversion = take(rest, "rs");
    if (conversion == 0) fail_pattern();
    value = conversion == 'r' ? repr(value) : to_string(value);
  }
  if (rest.empty() || rest == ":") return print(out, value);
  if (take(rest, ":") == 0) fail_pattern();
  Field field;
  if (rest.size() > 1 && std::string_view("<>^=").find(rest[1]) != std::string_view::npos)
    field.fill = take(rest, rest);
  field.align = take(rest, "<>^=");
  field.sign = take(rest, "+ ");
  if (take(rest, "0") != 0 && field.fill == ' ') {
    field.fill = '0';
    if (field.align == 0 && value.is_number()) field.align = '=';
  }
  take_size_and_type(rest, field);
  if (!rest.empty()) fail_pattern();
  if (value.is(Kind::kString)) {
    if (field.type == 0) field.type = 's';
    if (field.align == 0) field.align = '<';
  } else if (field.type == 's') {
    value.fail_as_not("a string");
  }
  write_field(out, value, field);
}

// Copies the pattern up to the next of `stops`, and takes that.
char copy_until(Text& out, const Text& pattern, std::string_view& rest, std::string_view stops) {
  const size_t begin = pattern.size() - rest.size();
  out.append(pattern, begin, begin + take_until(rest, stops).size());
  return take(rest, stops);
}

const Value& required(const Value* value) {
  if (value == nullptr) fail_values();
  return *value;
}

const Value& at_position(const List& values, size_t position) {
  return required(position < values.size() ? &values[position] : nullptr);
}

}  // namespace

Text format_percent(const Text& pattern, const Value& values) {
  const List positional = values.is(Kind::kTuple) ? values.as_list() : List(1, values);
  size_t used = 0;
  Text out;
  for (std::string_view rest = pattern.view(); copy_until(out, pattern, rest, "%") != 0;) {
    if (take(rest, "%") != 0) {
      out.append("%");
    } else if (take(rest, "(") != 0) {
      const Value& value = required(values.as_dictionary().find(take_until(rest, ")")));
      take(rest, ")");
      write_percent_field(out, rest, value);
    } else {
      write_percent_field(out, rest, at_position(positional, used++));
    }
  }
  // Python lets anything with keys go unused, as it might have served "%(name)s".
  const bool has_keys = values.is(Kind::kDictionary) || values.is(Kind::kList) || values.is(Kind::kUndefined);
  if (used < positional.size() && !has_keys) fail_values();
  return out;
}

Text format_braces(const Text& pattern, const Arguments& arguments) {
  size_t used = 0;
  Text out;
  std::string_view rest = pattern.view();
  while (const char brace = copy_until(out, pattern, rest, "{}")) {
    if (take(rest, {&brace, 1}) != 0) {
      out.append({&brace, 1}, pattern.origin_at(pattern.size() - rest.size() - 1));
      continue;
    }
    const std::string_view name = take_until(rest, "!:}");
    const std::string_view style = take_until(rest, "}");
    if (brace == '}' || take(rest, "}") == 0) fail_pattern();
    const std::optional<int64_t> position = name.empty() ? static_cast<int64_t>(used++) : parse_integer(name, 10);
    write_brace_field(out, style,
                      position ? at_position(arguments.positional, *position) : required(arguments.named.find(name)));
  }
  return out;
}

}  // namespace surefoot::jinja
