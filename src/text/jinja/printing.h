// Values as text: Python's str(), repr() and json.dumps().
#pragma once

#include <optional>

#include "text/jinja/value.h"

namespace surefoot::jinja {

// Each fails for what Python would show as a memory address, such as a generator or a function.
void print(Text& out, const Value& value);
void print_repr(Text& out, const Value& value);
Value to_string(const Value& value);

struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<Text> indent;  // Without one, all is on one line.
  Text item_separator;
  Text key_separator;
};

Text to_json(const Value& value, const JsonStyle& style);

}  // namespace surefoot::jinja
