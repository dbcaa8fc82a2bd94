// The filters over lists and dictionaries.
#include <algorithm>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/comparison.h"
#include "text/jinja/numbers.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/strings.h"

namespace surefoot::jinja {
namespace {

// Follows a path such as "function.name" or "calls.0" into each item. A path of none leaves the items as they are.
List pick(List items, const Value& path, const Value& fallback = {}) {
  if (path.is(Kind::kNone)) return items;
  for (Value key : path.is(Kind::kString) ? split(path.as_text(), Value::data("."), -1, Side::kLeft) : List(1, path)) {
    if (key.is(Kind::kString) && key.truth() && key.as_view().find_first_not_of("0123456789") == std::string::npos) {
      key = Value::integer(*parse_integer(key.as_view(), 10));
    }
    charge(items.size());
    for (Value& item : items) {
      item = get_item(item, key);
      if (item.is(Kind::kUndefined) && !fallback.is(Kind::kNone)) item = fallback;
    }
  }
  return items;
}

// What to compare the items by.
List keys_of(const List& items, const Value& path, const Value& case_sensitive) {
  List keys = pick(items, path);
  if (case_sensitive.truth()) return keys;
  for (Value& key : keys) {
    if (key.is(Kind::kString)) key = recase(key.as_text(), Casing::kLower);
  }
  return keys;
}

Value length_filter(const Value& self, const Call& /*call*/) {
  return Value::integer(static_cast<int64_t>(length(self)));
}
Value list_filter(const Value& self, const Call& /*call*/) { return items_of(self); }

Value end_item(const Value& sequence, int64_t index) {
  if (sequence.is(Kind::kString)) return get_item(sequence, Value::integer(index));
  const Value all = iterate(sequence);
  if (all.as_list().empty()) return Value::undefined();
  return index == 0 ? all.as_list().front() : all.as_list().back();
}

Value first_filter(const Value& self, const Call& /*call*/) {
  return end_item(self.is(Kind::kGenerator) ? Value(self.take(1)) : self, 0);
}

Value last_filter(const Value& self, const Call& /*call*/) {
  if (self.is(Kind::kGenerator)) self.fail_as_not("a list");
  return end_item(self, -1);
}

Value reverse_filter(const Value& self, const Call& /*call*/) {
  if (self.is(Kind::kString)) return get_slice(self, {}, {}, Value::integer(-1));
  List items = items_of(self);
  std::ranges::reverse(items);
  return {std::move(items), self.is(Kind::kGenerator) ? Kind::kList : Kind::kGenerator};
}

Value join_filter(const Value& self, const Call& call) {
  List items = pick(items_of(self), call[1]);
  for (Value& item : items) item = to_string(item);
  return join(items, to_string(call.get(0, Text())).as_text());
}

Value items_filter(const Value& self, const Call& /*call*/) {
  return {self.is(Kind::kUndefined) ? List() : items_of(self.as_dictionary().view(Kind::kItems)), Kind::kGenerator};
}

Value dictsort_filter(const Value& self, const Call& call) {
  const Value by = call.get(1, Value::data("key"));
  if (by.as_view() != "key" && by.as_view() != "value") fail(SF_ERROR_TEMPLATE, "'dictsort' sorts by key or value");
  const List pairs = items_of(self.as_dictionary().view(Kind::kItems));
  return sorted_by(pairs, keys_of(pairs, Value::integer(by.as_view() == "key" ? 0 : 1), call[0]), call[2].truth());
}

Value sort_filter(const Value& self, const Call& call) {
  const List items = items_of(self);
  const List paths =
      call[2].is(Kind::kString) ? split(call[2].as_text(), Value::data(","), -1, Side::kLeft) : List(1, call[2]);
  Vector<List> rows(items.size());
  for (const Value& path : paths) {
    const List column = keys_of(items, path, call[1]);
    for (size_t index = 0; index < items.size(); ++index) rows[index].push_back(column[index]);
  }
  return sorted_by(items, List(rows.begin(), rows.end()), call[0].truth());
}

Value unique_filter(const Value& self, const Call& call) {
  const List items = items_of(self);
  const List keys = keys_of(items, call[1], call[0]);
  Dictionary seen;
  for (size_t index = 0; index < items.size(); ++index) {
    if (seen.find(keys[index]) == nullptr) seen.set(keys[index], items[index]);
  }
  return {items_of(seen.view(Kind::kValues)), Kind::kGenerator};
}

template <Operator kBetter>
Value extreme_filter(const Value& self, const Call& call) {
  const List items = items_of(self);
  if (items.empty()) return Value::undefined();
  const List keys = keys_of(items, call[1], call[0]);
  size_t best = 0;
  for (size_t index = 1; index < items.size(); ++index) {
    if (operate(kBetter, keys[index], keys[best]).truth()) best = index;
  }
  return items[best];
}

Value sum_filter(const Value& self, const Call& call) {
  Value total = call.get(1, Value::integer(0));
  for (const Value& item : pick(items_of(self), call[0])) total = operate(Operator::kAdd, total, item);
  return total;
}

Value batch_filter(const Value& self, const Call& call) {
  const int64_t size = call[0].as_integer();
  List batches;
  List batch;
  for (const Value& item : items_of(self)) {
    if (std::ssize(batch) == size) batches.emplace_back(std::exchange(batch, {}));
    batch.push_back(item);
  }
  if (!batch.empty()) {
    while (!call[1].is(Kind::kNone) && std::ssize(batch) < size) batch.push_back(call[1]);
    batches.emplace_back(std::move(batch));
  }
  return {std::move(batches), Kind::kGenerator};
}

// The arguments after the first `count`, to pass on to another filter or test.
Arguments after(const Arguments& arguments, size_t count) {
  if (arguments.positional.size() < count)
    fail(SF_ERROR_TEMPLATE, "a filter lacks the name of what to apply or look up");
  return {List(arguments.positional.begin() + static_cast<ptrdiff_t>(count), arguments.positional.end()),
          arguments.named};
}

Value map_filter(const Value& self, const Call& call) {
  if (!self.truth()) return {List(), Kind::kGenerator};
  if (call.all().positional.empty()) {
    const Call lookup("map", "attribute default?", call.all());
    return {pick(items_of(self), lookup[0], lookup[1]), Kind::kGenerator};
  }
  const Arguments arguments = after(call.all(), 1);
  List items = items_of(self);
  for (Value& item : items) item = apply_filter(call.all().positional[0].as_view(), item, arguments);
  return {std::move(items), Kind::kGenerator};
}

template <bool kKeeps, bool kByAttribute>
Value select_filter(const Value& self, const Call& call) {
  if (!self.truth()) return {List(), Kind::kGenerator};
  const Arguments test = after(call.all(), kByAttribute ? 1 : 0);
  const bool has_test = !test.positional.empty();
  const Arguments arguments = after(test, has_test ? 1 : 0);
  const List items = items_of(self);
  const List subjects = pick(items, kByAttribute ? call.all().positional[0] : Value());
  List kept;
  for (size_t index = 0; index < items.size(); ++index) {
    const Value& subject = subjects[index];
    const bool passes = has_test ? apply_test(test.positional[0].as_view(), subject, arguments) : subject.truth();
    if (passes == kKeeps) kept.push_back(items[index]);
  }
  return {std::move(kept), Kind::kGenerator};
}

constexpr auto kSequenceFilters = std::to_array<Builtin>({
    {"batch", "linecount fill_with?", batch_filter},
    {"count", "", length_filter},
    {"dictsort", "case_sensitive? by? reverse?", dictsort_filter},
    {"first", "", first_filter},
    {"items", "", items_filter},
    {"join", "d? attribute?", join_filter},
    {"last", "", last_filter},
    {"length", "", length_filter},
    {"list", "", list_filter},
    {"map", "*", map_filter},
    {"max", "case_sensitive? attribute?", extreme_filter<Operator::kGreater>},
    {"min", "case_sensitive? attribute?", extreme_filter<Operator::kLess>},
    {"reject", "*", select_filter<false, false>},
    {"rejectattr", "*", select_filter<false, true>},
    {"reverse", "", reverse_filter},
    {"select", "*", select_filter<true, false>},
    {"selectattr", "*", select_filter<true, true>},
    {"sort", "reverse? case_sensitive? attribute?", sort_filter},
    {"sum", "attribute? start?", sum_filter},
    {"unique", "case_sensitive? attribute?", unique_filter},
});

}  // namespace

std::span<const Builtin> sequence_filters() { return kSequenceFilters; }

}  // namespace surefoot::jinja
