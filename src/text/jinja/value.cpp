#include "text/jinja/value.h"

#include <algorithm>
#include <array>
#include <bit>

#include "text/jinja/comparison.h"

namespace surefoot::jinja {
namespace {

constexpr size_t kMaxScannedKeys = 16;

class Function final : public Object {
 public:
  Function(std::function<Value(const Arguments&)> body, int depth) : body_(std::move(body)), depth_(depth) {}

  [[nodiscard]] std::string_view type_name() const override { return "a function"; }
  [[nodiscard]] int depth() const override { return depth_; }
  [[nodiscard]] bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) override { return body_(arguments); }

 private:
  std::function<Value(const Arguments&)> body_;
  int depth_;
};

}  // namespace

Value::Value() = default;
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value::Value(Text text) : kind_(Kind::kString), shared_(make_metered<Text>(std::move(text))) {}

Value::Value(List items, Kind kind) : kind_(kind), depth_(1) {
  charge(items.size());
  for (const Value& item : items) nest(item.depth_);
  shared_ = make_metered<List>(std::move(items));
}

Value::Value(Dictionary dictionary) : kind_(Kind::kDictionary), depth_(1) {
  for (const auto& [key, value] : dictionary) nest(std::max(key.depth_, value.depth_));
  shared_ = make_metered<Dictionary>(std::move(dictionary));
}

Value::Value(std::shared_ptr<Object> object) : kind_(Kind::kObject) {
  nest(object->depth());
  shared_ = std::move(object);
}

void Value::nest(int inner_depth) {
  if (inner_depth >= kMaxValueDepth) fail(SF_ERROR_LIMIT, "a value nests more than {} levels deep", kMaxValueDepth);
  depth_ = std::max(depth_, inner_depth + 1);
}

Value Value::undefined(const Value& name) {
  Value value = name.is(Kind::kString) ? name.marked_safe(false) : Value();
  value.kind_ = Kind::kUndefined;
  return value;
}

Value Value::boolean(bool truth) {
  Value value = integer(truth ? 1 : 0);
  value.kind_ = Kind::kBoolean;
  return value;
}

Value Value::integer(int64_t number) {
  Value value;
  value.kind_ = Kind::kInteger;
  value.bits_ = number;
  return value;
}

Value Value::real(double number) {
  Value value = integer(std::bit_cast<int64_t>(number));
  value.kind_ = Kind::kFloat;
  return value;
}

bool Value::is_same_as(const Value& other) const {
  return kind_ == other.kind_ && bits_ == other.bits_ && shared_ == other.shared_;
}

bool Value::truth() const {
  if (is_number()) return as_real() != 0;
  if (is(Kind::kString)) return !as_text().empty();
  if (is(Kind::kDictionary)) return !as_dictionary().empty();
  if (is(Kind::kGenerator) || is(Kind::kObject)) return true;
  return has_items() && !as_list().empty();
}

std::string_view Value::type_name() const {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"an undefined value", "none", "a boolean", "an integer", "a float", "a string", "a list", "a tuple", "a range",
       "a view of keys", "a view of values", "a view of items", "a generator", "a dictionary"});
  return is(Kind::kObject) ? as_object().type_name() : kNames[static_cast<size_t>(kind_)];
}

int64_t Value::as_integer() const {
  if (!is_integral()) fail_as_not("an integer");
  return bits_;
}

double Value::as_real() const {
  if (!is_number()) fail_as_not("a number");
  return is(Kind::kFloat) ? std::bit_cast<double>(bits_) : static_cast<double>(bits_);
}

const Text& Value::as_text() const {
  if (!is(Kind::kString)) fail_as_not("a string");
  return *static_cast<const Text*>(shared_.get());
}

const List& Value::as_list() const {
  if (!has_items()) fail_as_not("a list");
  return *static_cast<const List*>(shared_.get());
}

const Dictionary& Value::as_dictionary() const {
  if (!is(Kind::kDictionary)) fail_as_not("a dictionary");
  return *static_cast<const Dictionary*>(shared_.get());
}

Object& Value::as_object() const {
  if (!is(Kind::kObject)) fail_as_not("a function");
  return *static_cast<Object*>(shared_.get());
}

List Value::take(size_t count) const {
  if (!is(Kind::kGenerator)) fail_as_not("a generator");
  List& items = *static_cast<List*>(shared_.get());
  charge(items.size());
  const auto end = items.begin() + static_cast<ptrdiff_t>(std::min(count, items.size()));
  List taken(items.begin(), end);
  items.erase(items.begin(), end);
  return taken;
}

Value Value::marked_safe(bool safe) const {
  Value value = *this;
  value.is_safe_ = safe;
  return value;
}

void Value::fail_as_not(std::string_view wanted) const {
  require_defined();
  fail(SF_ERROR_TEMPLATE, "expected {}, not {}", wanted, type_name());
}

void Value::require_defined() const {
  if (!is(Kind::kUndefined)) return;
  if (!shared_) fail(SF_ERROR_TEMPLATE, "a value is undefined");
  fail(SF_ERROR_TEMPLATE, "'{}' is undefined", static_cast<const Text*>(shared_.get())->view());
}

const Value* Dictionary::find(std::string_view key) const {
  const size_t at = position(key);
  return at < size() ? &entries_[at].value : nullptr;
}

const Value* Dictionary::find(const Value& key) const {
  const size_t at = position(key);
  return at < size() ? &entries_[at].value : nullptr;
}

void Dictionary::set(const Value& key, Value value) {
  if (const size_t at = position(key); at < size()) {
    entries_[at].value = std::move(value);
    return;
  }
  entries_.push_back({key, std::move(value)});
  if (size() <= kMaxScannedKeys) return;
  for (size_t at = size() == kMaxScannedKeys + 1 ? 0 : size() - 1; at < size(); ++at) {
    if (entries_[at].key.is(Kind::kString)) index_.emplace(entries_[at].key.as_view(), at);
  }
}

Value Dictionary::view(Kind kind) const {
  List items;
  items.reserve(size());
  for (const auto& [key, value] : entries_) {
    items.push_back(kind == Kind::kKeys ? key : kind == Kind::kValues ? value : Value({key, value}, Kind::kTuple));
  }
  return {std::move(items), kind};
}

size_t Dictionary::position(std::string_view key) const {
  charge_bytes(key.size() * std::min(size(), kMaxScannedKeys) / 2);
  if (size() > kMaxScannedKeys) {
    const auto found = index_.find(key);
    return found == index_.end() ? size() : found->second;
  }
  const auto matches = [&](const Entry& entry) { return entry.key.is(Kind::kString) && entry.key.as_view() == key; };
  return std::ranges::find_if(entries_, matches) - begin();
}

size_t Dictionary::position(const Value& key) const {
  if (key.is(Kind::kString)) return position(key.as_view());
  if (!is_hashable(key)) key.fail_as_not("a key");
  return std::ranges::find_if(entries_, [&](const Entry& entry) { return equal(entry.key, key); }) - begin();
}

Value Object::call(const Arguments& /*arguments*/) { fail(SF_ERROR_TEMPLATE, "{} cannot be called", type_name()); }

Value make_function(std::function<Value(const Arguments&)> body, int held_depth) {
  return {make_metered<Function>(std::move(body), held_depth)};
}

}  // namespace surefoot::jinja
