#include "server/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "server/failure.h"

namespace surefoot::server {

Field Field::operator[](const std::string& name) const {
  static const Json absent;
  const bool is_there = *this && object().contains(name);
  return Field(is_there ? value_->at(name) : absent, name_.empty() ? name : name_ + '.' + name);
}

const Json& Field::object() const {
  require(value_->is_object(), "an object");
  return *value_;
}

std::vector<Field> Field::items() const {
  require(value_->is_array(), "an array");
  std::vector<Field> items;
  items.reserve(value_->size());
  for (const Json& item : *value_) items.emplace_back(item, fmt::format("{}[{}]", name_, items.size()));
  return items;
}

const std::string& Field::text() const {
  require(value_->is_string(), "a string");
  const auto& text = value_->get_ref<const std::string&>();
  if (text.find('\0') != std::string::npos) refuse("holds a NUL character");
  return text;
}

const std::string& Field::one_of(std::initializer_list<std::string_view> words) const {
  if (std::ranges::find(words, text()) != words.end()) return text();
  std::string listed;
  for (const std::string_view word : words) listed += fmt::format("{}'{}'", listed.empty() ? "" : ", ", word);
  refuse(fmt::format("must be one of {}, not '{}'", listed, text().substr(0, 100)));
}

bool Field::flag_or(bool otherwise) const {
  if (!*this) return otherwise;
  require(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

int64_t Field::integer(int64_t least, int64_t most) const {
  // JSON has one kind of number, and some languages write 100 as 100.0.
  require(value_->is_number() && std::trunc(value_->get<double>()) == value_->get<double>(), "an integer");
  const bool fits = value_->is_number_unsigned()
                        ? value_->get<uint64_t>() <= INT64_MAX
                        : value_->is_number_integer() || std::abs(value_->get<double>()) < 0x1p63;
  if (!fits || value_->get<int64_t>() < least || value_->get<int64_t>() > most) {
    refuse(fmt::format("must be from {} to {}, not {}", least, most, text_of(*value_)));
  }
  return value_->get<int64_t>();
}

float Field::number(double least, double most) const {
  require(value_->is_number(), "a number");
  const auto number = value_->get<double>();
  if (number < least || number > most) refuse(fmt::format("must be from {} to {}, not {}", least, most, number));
  return static_cast<float>(number);
}

void Field::allow_only(std::span<const std::string_view> names, std::span<const std::string_view> more) const {
  for (auto each = object().begin(); each != value_->end(); ++each) {
    const std::string_view name = each.key();
    if (each->is_null() || std::ranges::count(names, name) + std::ranges::count(more, name) > 0) continue;
    (*this)[each.key().substr(0, 100)].refuse("is not a field that this server knows", "unknown_parameter");
  }
}

void Field::refuse(std::string_view problem, const char* code) const {
  throw Failure(400, code, fmt::format("'{}' {}", name_, problem), name_);
}

void Field::refuse_unsupported(std::string_view why) const {
  refuse(fmt::format("is not supported: {}", why), "unsupported_parameter");
}

void Field::require(bool has_type, const char* type) const {
  if (!*this) refuse("is required", "missing_required_parameter");
  if (!has_type) refuse(fmt::format("must be {}", type), "invalid_type");
}

}  // namespace surefoot::server
