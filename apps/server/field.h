// A value in a request, which knows its own name and so can be refused by it. As in OpenAI's API, null is absent.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/json.h"

namespace surefoot::server {

// Whatever reads a value throws Failure if it is absent, of another type or out of range.
class Field {
 public:
  // `value` must outlive this, and all that is taken from it.
  explicit Field(const Json& value, std::string name = {}) : value_(&value), name_(std::move(name)) {}

  explicit operator bool() const { return !value_->is_null(); }
  [[nodiscard]] const Json& json() const { return *value_; }

  // An absent object has absent members.
  Field operator[](const std::string& name) const;
  [[nodiscard]] const Json& object() const;
  [[nodiscard]] std::vector<Field> items() const;

  // With no NUL, at which the C ABI would end it.
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const std::string& one_of(std::initializer_list<std::string_view> words) const;
  [[nodiscard]] bool flag_or(bool otherwise) const;
  [[nodiscard]] int64_t integer(int64_t least, int64_t most) const;
  [[nodiscard]] float number(double least, double most) const;

  // Refuses a member that is in neither list, since it may be meant to change the answer.
  void allow_only(std::span<const std::string_view> names, std::span<const std::string_view> more = {}) const;

  // Each is given what follows the field's name in the message.
  [[noreturn]] void refuse(std::string_view problem, const char* code = "invalid_value") const;
  [[noreturn]] void refuse_unsupported(std::string_view why) const;

 private:
  void require(bool has_type, const char* type) const;

  const Json* value_;
  std::string name_;
};

}  // namespace surefoot::server
