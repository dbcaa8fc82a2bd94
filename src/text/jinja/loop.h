// The `loop` variable, which also steps through the items.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "text/jinja/value.h"

namespace surefoot::jinja {

// As in Jinja, a loop's condition is tried on an item only once that item, or an attribute such as `last`, needs it.
class Loop final : public Object, public std::enable_shared_from_this<Loop> {
 public:
  // These may refer to the statement that runs the loop, which must call finish() before it ends.
  struct Hooks {
    std::function<bool(const Value& item)> admits;     // Empty if the loop has no condition.
    std::function<Value(const Value& items)> recurse;  // Empty unless the loop is recursive.
  };

  Loop(const Value& iterable, int64_t level, Hooks hooks);

  // Moves on, and gives the item, if there is one.
  std::optional<Value> advance();
  void finish();

  [[nodiscard]] std::string_view type_name() const override { return "a loop"; }
  [[nodiscard]] int depth() const override { return source_.depth(); }
  [[nodiscard]] bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) override;
  Value attribute(const Value& name) override;

 private:
  bool has_item(int64_t index);
  Value item(int64_t index);
  int64_t length();
  Value cycle(const Arguments& arguments);
  Value changed(const Arguments& arguments);

  Value source_;
  int64_t level_;  // 0 but inside a recursive loop.
  Hooks hooks_;
  bool is_filtered_;
  bool is_finished_ = false;
  size_t tried_ = 0;
  List admitted_;
  int64_t index_ = -1;
  Value last_seen_;  // By changed().
};

}  // namespace surefoot::jinja
