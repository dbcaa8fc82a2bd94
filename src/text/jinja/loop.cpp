#include "text/jinja/loop.h"

#include <limits>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/comparison.h"

namespace surefoot::jinja {

Loop::Loop(const Value& iterable, int64_t level, Hooks hooks)
    : source_(iterate(iterable)), level_(level), hooks_(std::move(hooks)), is_filtered_(hooks_.admits) {}

std::optional<Value> Loop::advance() {
  if (!has_item(index_ + 1)) return std::nullopt;
  return item(++index_);
}

void Loop::finish() {
  is_finished_ = true;
  hooks_ = {};
  last_seen_ = {};
}

Value Loop::call(const Arguments& arguments) {
  if (!hooks_.recurse) fail(SF_ERROR_TEMPLATE, "only a recursive loop can be called");
  return hooks_.recurse(Call("loop", "iterable", arguments)[0]);
}

Value Loop::attribute(const Value& name) {
  const std::string_view word = name.as_view();
  if (word == "index0") return Value::integer(index_);
  if (word == "index") return Value::integer(index_ + 1);
  if (word == "first") return Value::boolean(index_ == 0);
  if (word == "last") return Value::boolean(!has_item(index_ + 1));
  if (word == "length") return Value::integer(length());
  if (word == "revindex0") return Value::integer(length() - index_ - 1);
  if (word == "revindex") return Value::integer(length() - index_);
  if (word == "previtem") return item(index_ - 1);
  if (word == "nextitem") return item(index_ + 1);
  if (word == "depth0") return Value::integer(level_);
  if (word == "depth") return Value::integer(level_ + 1);
  if (word != "cycle" && word != "changed") return Value::undefined(name);
  const auto method = word == "cycle" ? &Loop::cycle : &Loop::changed;
  return make_function(std::bind_front(method, shared_from_this()), depth() + 1);
}

bool Loop::has_item(int64_t index) {
  const List& all = source_.as_list();
  while (hooks_.admits && std::ssize(admitted_) <= index && tried_ < all.size()) {
    const Value& candidate = all[tried_++];
    if (hooks_.admits(candidate)) admitted_.push_back(candidate);
  }
  return index >= 0 && index < std::ssize(is_filtered_ ? admitted_ : all);
}

Value Loop::item(int64_t index) {
  return has_item(index) ? (is_filtered_ ? admitted_ : source_.as_list())[index] : Value::undefined();
}

int64_t Loop::length() {
  has_item(std::numeric_limits<int64_t>::max());
  return std::ssize(is_filtered_ ? admitted_ : source_.as_list());
}

Value Loop::cycle(const Arguments& arguments) {
  if (arguments.positional.empty()) fail(SF_ERROR_TEMPLATE, "'cycle' needs values");
  return arguments.positional[index_ % std::ssize(arguments.positional)];
}

Value Loop::changed(const Arguments& arguments) {
  // Nothing would let go of a value stored now, and it might be this very loop.
  if (is_finished_) fail(SF_ERROR_TEMPLATE, "'changed' was called after its loop");
  const Value previous = std::exchange(last_seen_, Value(arguments.positional, Kind::kTuple));
  return Value::boolean(!equal(previous, last_seen_));
}

}  // namespace surefoot::jinja
