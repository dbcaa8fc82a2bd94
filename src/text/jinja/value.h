// The values that templates compute with, modelled on Python's.
//
// Strings, sequences and dictionaries never change and are shared by copies, so the variables given to one render
// can be given to others, on any thread. A value of the wrong kind fails with SF_ERROR_TEMPLATE.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "text/jinja/text.h"

namespace surefoot::jinja {

class Dictionary;
class Object;
class Value;
using List = Vector<Value>;

enum class Kind : uint8_t {
  kUndefined,
  kNone,
  kBoolean,
  kInteger,
  kFloat,
  kString,
  kList,
  kTuple,
  kRange,
  kKeys,  // This and the next two are the views of a dictionary.
  kValues,
  kItems,
  kGenerator,  // What `map` and `select` give: always true, without a length, and spent once read.
  kDictionary,
  kObject,
};

class Value {
 public:
  Value();  // None.
  Value(Text text);
  Value(List items, Kind kind = Kind::kList);
  Value(Dictionary dictionary);
  Value(std::shared_ptr<Object> object);
  // Out of line, since a copy at every use would double the engine's code.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  // If `name` is a string, errors mention it.
  static Value undefined(const Value& name = {});
  static Value boolean(bool truth);
  static Value integer(int64_t number);
  static Value real(double number);
  static Value data(std::string_view text) { return Text(text, Origin::kData); }
  static Value markup(std::string_view text) { return Text(text, Origin::kMarkup); }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is(Kind kind) const { return kind_ == kind; }
  [[nodiscard]] bool is_integral() const { return is(Kind::kBoolean) || is(Kind::kInteger); }
  [[nodiscard]] bool is_number() const { return is_integral() || is(Kind::kFloat); }
  [[nodiscard]] bool is_indexable() const { return kind_ >= Kind::kList && kind_ <= Kind::kRange; }
  [[nodiscard]] bool has_items() const { return kind_ >= Kind::kList && kind_ <= Kind::kGenerator; }
  [[nodiscard]] bool is_same_as(const Value& other) const;
  [[nodiscard]] bool truth() const;
  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] std::string_view type_name() const;

  [[nodiscard]] int64_t as_integer() const;
  [[nodiscard]] double as_real() const;
  [[nodiscard]] const Text& as_text() const;
  [[nodiscard]] std::string_view as_view() const { return as_text().view(); }
  [[nodiscard]] const List& as_list() const;  // Whatever has_items().
  [[nodiscard]] const Dictionary& as_dictionary() const;
  [[nodiscard]] Object& as_object() const;

  // Takes up to `count` items out of a generator.
  [[nodiscard]] List take(size_t count) const;

  // Jinja's `safe` strings, which HTML-escape what is added to them. This has nothing to do with Origin.
  [[nodiscard]] bool is_safe() const { return is_safe_; }
  [[nodiscard]] Value marked_safe(bool safe = true) const;

  // Fails, saying that this value is undefined or is not `wanted`.
  [[noreturn]] void fail_as_not(std::string_view wanted) const;
  void require_defined() const;

 private:
  void nest(int inner_depth);

  Kind kind_ = Kind::kNone;
  bool is_safe_ = false;
  int depth_ = 0;
  int64_t bits_ = 0;  // A boolean, an integer or the bits of a float.
  std::shared_ptr<void> shared_;
};

// Keeps its keys in the order in which they came.
class Dictionary {
 public:
  struct Entry {
    Value key;
    Value value;
  };

  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] const Value* find(const Value& key) const;
  void set(const Value& key, Value value);

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }

  // As Kind::kKeys, kValues or kItems.
  [[nodiscard]] Value view(Kind kind) const;

 private:
  [[nodiscard]] size_t position(std::string_view key) const;
  [[nodiscard]] size_t position(const Value& key) const;

  Vector<Entry> entries_;
  // The positions of the string keys, once there are too many to scan.
  std::map<std::string_view, size_t, std::less<>, Metered<std::pair<const std::string_view, size_t>>> index_;
};

struct Arguments {
  List positional;
  Dictionary named;
};

// What has an identity and is not data: functions, macros, namespaces and loops.
class Object {
 public:
  Object() = default;
  virtual ~Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  [[nodiscard]] virtual std::string_view type_name() const = 0;
  // The depth of the deepest value that this object alone keeps alive.
  [[nodiscard]] virtual int depth() const { return 0; }
  [[nodiscard]] virtual bool is_callable() const { return false; }
  virtual Value call(const Arguments& arguments);
  virtual Value attribute(const Value& name) { return Value::undefined(name); }
};

// `held_depth` is the depth of the deepest value that `body` has captured.
Value make_function(std::function<Value(const Arguments&)> body, int held_depth = 0);

}  // namespace surefoot::jinja
