// Equality, order and membership by Python's rules.
#pragma once

#include <compare>

#include "text/jinja/value.h"

namespace surefoot::jinja {

bool equal(const Value& left, const Value& right);

// Fails for kinds that have no order. Only a NaN is unordered.
std::partial_ordering compare(const Value& left, const Value& right);

bool contains(const Value& container, const Value& item);

// Whether the value may be the key of a dictionary.
bool is_hashable(const Value& value);

}  // namespace surefoot::jinja
