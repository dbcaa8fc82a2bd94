// What Jinja calls tests: the words after `is`.
#include "text/jinja/builtins.h"
#include "text/jinja/comparison.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace surefoot::jinja {
namespace {

template <Kind kKind>
Value has_kind(const Value& self, const Call& /*call*/) {
  return Value::boolean(self.is(kKind));
}

template <Operator kOperator>
Value compares(const Value& self, const Call& call) {
  return operate(kOperator, self, call[0]);
}

template <bool kTruth>
Value is_exactly(const Value& self, const Call& /*call*/) {
  return Value::boolean(self.is_same_as(Value::boolean(kTruth)));
}

Value leaves_remainder(const Value& number, const Value& divisor, int64_t remainder) {
  return Value::boolean(equal(operate(Operator::kModulo, number, divisor), Value::integer(remainder)));
}

Value is_even(const Value& self, const Call& /*call*/) { return leaves_remainder(self, Value::integer(2), 0); }
Value is_odd(const Value& self, const Call& /*call*/) { return leaves_remainder(self, Value::integer(2), 1); }
Value is_divisible(const Value& self, const Call& call) { return leaves_remainder(self, call[0], 0); }
Value is_defined(const Value& self, const Call& /*call*/) { return Value::boolean(!self.is(Kind::kUndefined)); }
Value is_number(const Value& self, const Call& /*call*/) { return Value::boolean(self.is_number()); }
Value is_escaped(const Value& self, const Call& /*call*/) { return Value::boolean(self.is_safe()); }
Value is_same(const Value& self, const Call& call) { return Value::boolean(self.is_same_as(call[0])); }

Value is_sequence(const Value& self, const Call& /*call*/) {
  return Value::boolean(self.is_indexable() || self.is(Kind::kString) || self.is(Kind::kDictionary) ||
                        self.is(Kind::kUndefined));
}

Value is_iterable(const Value& self, const Call& call) {
  return Value::boolean(self.has_items() || is_sequence(self, call).truth());
}

Value is_callable(const Value& self, const Call& /*call*/) {
  return Value::boolean(self.is(Kind::kUndefined) || (self.is(Kind::kObject) && self.as_object().is_callable()));
}

Value ask_string(const Value& self, std::string_view method) {
  const Value string = to_string(self);
  return (*find_method(string, method))(string, {});
}

Value is_lower_case(const Value& self, const Call& /*call*/) { return ask_string(self, "islower"); }
Value is_upper_case(const Value& self, const Call& /*call*/) { return ask_string(self, "isupper"); }

template <const Builtin* (*kFind)(std::string_view)>
Value names_builtin(const Value& self, const Call& /*call*/) {
  return Value::boolean(self.is(Kind::kString) && kFind(self.as_view()) != nullptr);
}

constexpr auto kTests = std::to_array<Builtin>({
    {"defined", "", is_defined},
    {"undefined", "", has_kind<Kind::kUndefined>},
    {"none", "", has_kind<Kind::kNone>},
    {"boolean", "", has_kind<Kind::kBoolean>},
    {"integer", "", has_kind<Kind::kInteger>},
    {"float", "", has_kind<Kind::kFloat>},
    {"string", "", has_kind<Kind::kString>},
    {"mapping", "", has_kind<Kind::kDictionary>},
    {"number", "", is_number},
    {"sequence", "", is_sequence},
    {"iterable", "", is_iterable},
    {"callable", "", is_callable},
    {"escaped", "", is_escaped},
    {"true", "", is_exactly<true>},
    {"false", "", is_exactly<false>},
    {"even", "", is_even},
    {"odd", "", is_odd},
    {"divisibleby", "num", is_divisible},
    {"lower", "", is_lower_case},
    {"upper", "", is_upper_case},
    {"filter", "", names_builtin<find_filter>},
    {"test", "", names_builtin<find_test>},
    {"sameas", "other", is_same},
    {"in", "seq", compares<Operator::kIn>},
    {"==", "other", compares<Operator::kEqual>},
    {"eq", "other", compares<Operator::kEqual>},
    {"equalto", "other", compares<Operator::kEqual>},
    {"!=", "other", compares<Operator::kNotEqual>},
    {"ne", "other", compares<Operator::kNotEqual>},
    {"<", "other", compares<Operator::kLess>},
    {"lt", "other", compares<Operator::kLess>},
    {"lessthan", "other", compares<Operator::kLess>},
    {"<=", "other", compares<Operator::kLessOrEqual>},
    {"le", "other", compares<Operator::kLessOrEqual>},
    {">", "other", compares<Operator::kGreater>},
    {"gt", "other", compares<Operator::kGreater>},
    {"greaterthan", "other", compares<Operator::kGreater>},
    {">=", "other", compares<Operator::kGreaterOrEqual>},
    {"ge", "other", compares<Operator::kGreaterOrEqual>},
});

}  // namespace

const Builtin* find_test(std::string_view name) { return find_builtin(kTests, name); }

}  // namespace surefoot::jinja
