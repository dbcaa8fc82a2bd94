// The functions that Jinja and transformers give to every template.
#define FMT_HEADER_ONLY
#include <fmt/chrono.h>

#include <ctime>
#include <iomanip>
#include <sstream>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/numbers.h"
#include "text/jinja/printing.h"

namespace surefoot::jinja {
namespace {

Value range_function(const Value& /*self*/, const Call& call) {
  const int64_t start = call.has(1) ? call[0].as_integer() : 0;
  const int64_t step = call.integer(2, 1);
  if (step == 0) fail(SF_ERROR_TEMPLATE, "a range's step is zero");
  const uint64_t count = count_steps(start, call[call.has(1) ? 1 : 0].as_integer(), step);
  if (count > kMaxRangeItems) fail(SF_ERROR_LIMIT, "a range has more than {} items", kMaxRangeItems);
  List items;
  items.reserve(count);
  while (items.size() < count)
    items.push_back(Value::integer(items.empty() ? start : items.back().as_integer() + step));
  return {std::move(items), Kind::kRange};
}

Value dict_function(const Value& /*self*/, const Call& call) { return make_dictionary(call.all()); }

Value joiner_function(const Value& /*self*/, const Call& call) {
  const Value separator = call.get(0, Value::data(", "));
  return make_function(
      [separator, is_first = true](const Arguments& /*arguments*/) mutable {
        return std::exchange(is_first, false) ? Value(Text()) : separator;
      },
      separator.depth());
}

Value raise_exception_function(const Value& /*self*/, const Call& call) {
  throw Refusal(std::string(to_string(call[0]).as_view()));
}

// In English, as Python's is, whatever locale the app has set.
std::string time_field(const std::tm& time, char letter, bool is_padded) {
  // Microsoft's C library ends the process at any other letter.
  if (std::string_view("aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyY%").find(letter) == std::string_view::npos) {
    fail(SF_ERROR_TEMPLATE, "'strftime_now' was given a field that it does not know");
  }
  charge(32);
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream << std::put_time(&time, std::string{'%', letter}.c_str());
  std::string field = stream.str();
  if (!is_padded) field.erase(0, std::min(field.find_first_not_of("0 "), field.size() - 1));
  return field;
}

Value strftime_now_function(const Value& /*self*/, const Call& call) {
  const std::tm now = fmt::localtime(std::time(nullptr));
  const Value format = call[0];
  const std::string_view pattern = format.as_view();
  Text result;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%' || at + 1 == pattern.size()) {
      result.append(format.as_text(), at, at + 1);
      continue;
    }
    const bool is_padded = pattern[at + 1] != '-' || at + 2 == pattern.size();
    at += is_padded ? 1 : 2;
    result.append(time_field(now, pattern[at], is_padded));
  }
  return result;
}

constexpr auto kFunctions = std::to_array<Builtin>({
    {"dict", "*", dict_function},
    {"joiner", "sep?", joiner_function},
    {"raise_exception", "message", raise_exception_function},
    {"range", "start stop? step?", range_function},
    {"strftime_now", "format", strftime_now_function},
});

}  // namespace

std::span<const Builtin> global_functions() { return kFunctions; }

Dictionary make_dictionary(const Arguments& arguments) {
  if (arguments.positional.size() > 1) fail(SF_ERROR_TEMPLATE, "a dictionary is made from one value at most");
  Dictionary result;
  for (const Value& source : arguments.positional) {
    source.require_defined();
    for (const Value& item :
         items_of(source.is(Kind::kDictionary) ? source.as_dictionary().view(Kind::kItems) : source)) {
      const Value pair = unpack(item, 2);
      result.set(pair.as_list()[0], pair.as_list()[1]);
    }
  }
  for (const auto& [key, value] : arguments.named) result.set(key, value);
  return result;
}

}  // namespace surefoot::jinja
