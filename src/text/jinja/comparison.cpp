#include "text/jinja/comparison.h"

#include <algorithm>

#include "text/jinja/strings.h"

namespace surefoot::jinja {
namespace {

std::partial_ordering compare_numbers(const Value& left, const Value& right) {
  if (left.is_integral() && right.is_integral()) return left.as_integer() <=> right.as_integer();
  return left.as_real() <=> right.as_real();
}

std::strong_ordering compare_strings(std::string_view left, std::string_view right) {
  charge_bytes(std::min(left.size(), right.size()));
  return left <=> right;
}

bool equal_dictionaries(const Dictionary& left, const Dictionary& right) {
  return left.size() == right.size() && std::ranges::all_of(left, [&](const Dictionary::Entry& entry) {
           const Value* other = right.find(entry.key);
           return other != nullptr && equal(entry.value, *other);
         });
}

}  // namespace

bool equal(const Value& left, const Value& right) {
  charge(1);
  if (left.is_number() && right.is_number()) return std::is_eq(compare_numbers(left, right));
  if (left.kind() != right.kind()) return false;
  if (left.is(Kind::kUndefined) || left.is_same_as(right)) return true;
  if (left.is(Kind::kString)) {
    return left.as_text().size() == right.as_text().size() &&
           std::is_eq(compare_strings(left.as_view(), right.as_view()));
  }
  if (left.is(Kind::kDictionary)) return equal_dictionaries(left.as_dictionary(), right.as_dictionary());
  if (left.is(Kind::kKeys) || left.is(Kind::kItems)) {
    return left.as_list().size() == right.as_list().size() &&
           std::ranges::all_of(left.as_list(), [&](const Value& item) { return contains(right, item); });
  }
  return left.is_indexable() && std::ranges::equal(left.as_list(), right.as_list(), equal);
}

std::partial_ordering compare(const Value& left, const Value& right) {
  charge(1);
  if (left.is_number() && right.is_number()) return compare_numbers(left, right);
  if (left.is(Kind::kString) && right.is(Kind::kString)) return compare_strings(left.as_view(), right.as_view());
  if (left.kind() == right.kind() && (left.is(Kind::kList) || left.is(Kind::kTuple))) {
    const List& first = left.as_list();
    const List& second = right.as_list();
    const auto [one, other] = std::ranges::mismatch(first, second, equal);
    if (one == first.end() || other == second.end()) return first.size() <=> second.size();
    return compare(*one, *other);
  }
  left.require_defined();
  right.require_defined();
  fail(SF_ERROR_TEMPLATE, "{} and {} have no order", left.type_name(), right.type_name());
}

bool contains(const Value& container, const Value& item) {
  if (container.is(Kind::kUndefined)) return false;
  if (container.is(Kind::kString)) return find(container.as_view(), item.as_view()) != std::string_view::npos;
  if (container.is(Kind::kDictionary)) return container.as_dictionary().find(item) != nullptr;
  if (container.is(Kind::kKeys) && !is_hashable(item)) item.fail_as_not("a key");
  const List& items = container.as_list();
  const size_t at = std::ranges::find_if(items, [&](const Value& one) { return equal(one, item); }) - items.begin();
  return at < (container.is(Kind::kGenerator) ? container.take(at + 1).size() : items.size());
}

bool is_hashable(const Value& value) {
  charge(1);
  if (value.is(Kind::kTuple)) return std::ranges::all_of(value.as_list(), is_hashable);
  return !value.is(Kind::kList) && !value.is(Kind::kDictionary) && !value.is(Kind::kKeys) && !value.is(Kind::kItems);
}

}  // namespace surefoot::jinja
