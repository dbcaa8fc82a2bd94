// Reaching into values: attributes, items, slices and iteration.
#pragma once

#include "text/jinja/value.h"

namespace surefoot::jinja {

// `subject.name` prefers a method to an item, and `subject[key]` the reverse. What is missing is undefined, but
// reaching into an undefined value fails.
Value get_attribute(const Value& subject, const Value& name);
Value get_item(const Value& subject, const Value& key);

// Bounds that were left out are none.
Value get_slice(const Value& subject, const Value& start, const Value& stop, const Value& step);

size_t length(const Value& value);

// What a `for` loop would visit, as a value whose as_list() stays as it is. Spends a generator.
Value iterate(const Value& value);

// The same items, to keep or change.
List items_of(const Value& value);

// The items, if there are exactly `count`.
Value unpack(const Value& value, size_t count);

// The values in the order of their `keys`; equal keys keep their order.
List sorted_by(const List& values, const List& keys, bool reverse);

}  // namespace surefoot::jinja
