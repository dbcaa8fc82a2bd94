#include "text/jinja/access.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>

#include "text/jinja/builtins.h"
#include "text/jinja/comparison.h"
#include "text/jinja/numbers.h"
#include "text/jinja/strings.h"

namespace surefoot::jinja {
namespace {

// What Python's getattr would find.
std::optional<Value> own_attribute(const Value& subject, const Value& name) {
  if (subject.is(Kind::kObject)) return subject.as_object().attribute(name);
  if (is_mutating_method(subject, name.as_view())) return Value::undefined(name);
  const Builtin* method = find_method(subject, name.as_view());
  if (method == nullptr) return std::nullopt;
  return make_function([subject, method](const Arguments& arguments) { return (*method)(subject, arguments); },
                       subject.depth());
}

Value substring(const Value& string, size_t first, size_t count) {
  const Text& text = string.as_text();
  return Value(text.slice(text.offset_of(first), text.offset_of(first + count))).marked_safe(string.is_safe());
}

int64_t slice_bound(const Value& bound, int64_t size, bool backwards, int64_t fallback) {
  if (bound.is(Kind::kNone)) return fallback;
  const int64_t index = bound.as_integer() < 0 ? bound.as_integer() + size : bound.as_integer();
  return backwards ? std::clamp<int64_t>(index, -1, size - 1) : std::clamp<int64_t>(index, 0, size);
}

}  // namespace

Value get_attribute(const Value& subject, const Value& name) {
  subject.require_defined();
  if (std::optional<Value> attribute = own_attribute(subject, name)) return std::move(*attribute);
  const Value* item = subject.is(Kind::kDictionary) ? subject.as_dictionary().find(name) : nullptr;
  return item != nullptr ? *item : Value::undefined(name);
}

Value get_item(const Value& subject, const Value& key) {
  subject.require_defined();
  if (subject.is(Kind::kDictionary) && is_hashable(key)) {
    if (const Value* item = subject.as_dictionary().find(key)) return *item;
  } else if (key.is_integral() && (subject.is_indexable() || subject.is(Kind::kString))) {
    const auto size = static_cast<int64_t>(length(subject));
    const int64_t index = key.as_integer() < 0 ? key.as_integer() + size : key.as_integer();
    if (index < 0 || index >= size) return Value::undefined();
    return subject.is(Kind::kString) ? substring(subject, index, 1) : subject.as_list()[index];
  }
  if (!key.is(Kind::kString)) return Value::undefined();
  return own_attribute(subject, key).value_or(Value::undefined(key));
}

Value get_slice(const Value& subject, const Value& start, const Value& stop, const Value& step) {
  const bool is_string = subject.is(Kind::kString);
  if (!is_string && !subject.is_indexable()) subject.fail_as_not("a list or a string to slice");
  const int64_t stride = step.is(Kind::kNone) ? 1 : step.as_integer();
  if (stride == 0) fail(SF_ERROR_TEMPLATE, "a slice's step is zero");
  const auto size = static_cast<int64_t>(length(subject));
  const bool backwards = stride < 0;
  const int64_t first = slice_bound(start, size, backwards, backwards ? size - 1 : 0);
  const uint64_t count = count_steps(first, slice_bound(stop, size, backwards, backwards ? -1 : size), stride);
  if (is_string && stride == 1) return substring(subject, first, count);

  const Value all = iterate(subject);
  List items;
  items.reserve(count);
  while (items.size() < count) items.push_back(all.as_list()[first + std::ssize(items) * stride]);
  return is_string ? Value(join(items, {})).marked_safe(subject.is_safe()) : Value(std::move(items), subject.kind());
}

size_t length(const Value& value) {
  if (value.is(Kind::kUndefined)) return 0;
  if (value.is(Kind::kString)) return value.as_text().characters();
  if (value.is(Kind::kDictionary)) return value.as_dictionary().size();
  if (!value.has_items() || value.is(Kind::kGenerator)) value.fail_as_not("something with a length");
  return value.as_list().size();
}

Value iterate(const Value& value) {
  if (value.is(Kind::kUndefined)) return List();
  if (value.is(Kind::kString)) return split_characters(value.as_text());
  if (value.is(Kind::kDictionary)) return value.as_dictionary().view(Kind::kKeys);
  if (value.is(Kind::kGenerator)) return value.take(std::numeric_limits<size_t>::max());
  if (!value.has_items()) value.fail_as_not("something to loop over");
  return value;
}

List items_of(const Value& value) {
  List items = iterate(value).as_list();
  charge(items.size());
  return items;
}

Value unpack(const Value& value, size_t count) {
  Value items = iterate(value);
  if (length(items) != count) fail(SF_ERROR_TEMPLATE, "expected {} values to unpack, not {}", count, length(items));
  return items;
}

List sorted_by(const List& values, const List& keys, bool reverse) {
  // Unlike std::stable_sort, a tree stays within bounds when a NaN makes the order inconsistent.
  const auto precedes = [&](size_t left, size_t right) {
    return std::is_lt(reverse ? compare(keys[right], keys[left]) : compare(keys[left], keys[right]));
  };
  std::multiset<size_t, decltype(precedes), Metered<size_t>> order(precedes);
  for (size_t index = 0; index < values.size(); ++index) order.insert(index);
  List result;
  result.reserve(values.size());
  for (const size_t index : order) result.push_back(values[index]);
  return result;
}

}  // namespace surefoot::jinja
