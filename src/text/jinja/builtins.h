// The filters, tests, methods and functions that templates may call. Each kind is a table in a file of its own.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "text/jinja/value.h"

namespace surefoot::jinja {

// A call's arguments, matched to the parameters of a Builtin.
class Call {
 public:
  Call(std::string_view name, std::string_view parameters, const Arguments& arguments);

  [[nodiscard]] bool has(size_t parameter) const { return given_[parameter] != nullptr; }
  // None if the argument was left out.
  [[nodiscard]] Value operator[](size_t parameter) const { return get(parameter, {}); }
  [[nodiscard]] Value get(size_t parameter, const Value& fallback) const;
  [[nodiscard]] int64_t integer(size_t parameter, int64_t fallback) const;
  [[nodiscard]] const Arguments& all() const { return arguments_; }

 private:
  const Arguments& arguments_;
  std::array<const Value*, 4> given_{};
};

struct Builtin {
  std::string_view name;
  std::string_view parameters;  // Such as "old new count?", where "?" marks an optional one; or "*" for any.
  Value (*run)(const Value& self, const Call& call);

  Value operator()(const Value& self, const Arguments& arguments) const {
    return run(self, Call(name, parameters, arguments));
  }
};

// Null if there is none.
const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name);
const Builtin* find_filter(std::string_view name);
const Builtin* find_test(std::string_view name);
const Builtin* find_method(const Value& self, std::string_view name);

// The sandbox makes a method such as `update` undefined, and it hides a key of the same name.
bool is_mutating_method(const Value& self, std::string_view name);

Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments);
bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments);

std::span<const Builtin> scalar_filters();
std::span<const Builtin> sequence_filters();

// All but namespace(), which the evaluator provides.
std::span<const Builtin> global_functions();

// What Python's dict() makes of these arguments.
Dictionary make_dictionary(const Arguments& arguments);

// Thrown by raise_exception(), with the template's own words.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace surefoot::jinja
