#include "text/jinja/printing.h"

#include <cmath>

#include "text/jinja/access.h"
#include "text/jinja/numbers.h"
#include "text/jinja/strings.h"
#include "text/jinja/unicode.h"

namespace surefoot::jinja {
namespace {

std::string common_escape(char32_t code, char quote) {
  if (code == '\\' || code == static_cast<char32_t>(quote)) return {'\\', static_cast<char>(code)};
  return code == '\n' ? "\\n" : code == '\r' ? "\\r" : code == '\t' ? "\\t" : "";
}

std::string python_escape(char32_t code, char quote) {
  if (std::string escape = common_escape(code, quote); !escape.empty() || is_printable(code)) return escape;
  const uint32_t number = code;
  if (number < 0x100) return formatted("\\x{:02x}", number);
  return number < 0x10000 ? formatted("\\u{:04x}", number) : formatted("\\U{:08x}", number);
}

std::string json_escape(char32_t code, bool ensure_ascii) {
  if (code == '\b') return "\\b";
  if (code == '\f') return "\\f";
  const bool is_plain = code >= ' ' && (!ensure_ascii || code <= '~');
  if (std::string escape = common_escape(code, '"'); !escape.empty() || is_plain) return escape;
  const uint32_t number = code;
  if (number < 0x10000) return formatted("\\u{:04x}", number);
  return formatted("\\u{:04x}\\u{:04x}", 0xD800 + ((number - 0x10000) >> 10), 0xDC00 + (number & 0x3FF));
}

void print_quoted(Text& out, const Value& string) {
  const auto has = [&](std::string_view quote) { return find(string.as_view(), quote) != std::string_view::npos; };
  const std::string_view quote = has("'") && !has("\"") ? "\"" : "'";
  if (string.is_safe()) out.append("Markup(");
  out.append(quote);
  append_escaped(out, string.as_text(), [&](char32_t code) { return python_escape(code, quote.front()); });
  out.append(quote);
  if (string.is_safe()) out.append(")");
}

void print_items(Text& out, std::string_view opening, const List& items, std::string_view closing) {
  out.append(opening);
  for (const Value& item : items) {
    if (&item != &items.front()) out.append(", ");
    print_repr(out, item);
  }
  out.append(closing);
}

void print_dictionary(Text& out, const Dictionary& dictionary) {
  out.append("{");
  std::string_view separator;
  for (const auto& [key, value] : dictionary) {
    out.append(std::exchange(separator, ", "));
    print_repr(out, key);
    out.append(": ");
    print_repr(out, value);
  }
  out.append("}");
}

class JsonWriter {
 public:
  JsonWriter(Text& out, const JsonStyle& style) : out_(out), style_(style) {}

  void write(const Value& value) {
    if (value.is(Kind::kString)) {
      write_string(value.as_text());
    } else if (value.is(Kind::kList) || value.is(Kind::kTuple)) {
      write_members("[", value.as_list(), "]", &JsonWriter::write);
    } else if (value.is(Kind::kDictionary)) {
      const Dictionary& dictionary = value.as_dictionary();
      List pairs = items_of(dictionary.view(Kind::kItems));
      if (style_.sort_keys) pairs = sorted_by(pairs, dictionary.view(Kind::kKeys).as_list(), false);
      write_members("{", pairs, "}", &JsonWriter::write_pair);
    } else {
      out_.append(scalar(value));
    }
  }

 private:
  static std::string scalar(const Value& value) {
    if (value.is(Kind::kNone)) return "null";
    if (value.is(Kind::kBoolean)) return value.truth() ? "true" : "false";
    if (value.is(Kind::kInteger)) return std::to_string(value.as_integer());
    if (!value.is(Kind::kFloat)) value.fail_as_not("something that JSON can hold");
    const double number = value.as_real();
    if (std::isfinite(number)) return real_to_string(number);
    return std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
  }

  void write_string(const Text& text) {
    out_.append("\"");
    append_escaped(out_, text, [this](char32_t code) { return json_escape(code, style_.ensure_ascii); });
    out_.append("\"");
  }

  void write_pair(const Value& pair) {
    const Value& key = pair.as_list()[0];
    write(key.is(Kind::kString) ? key : Value::data(scalar(key)));
    out_.append(style_.key_separator);
    write(pair.as_list()[1]);
  }

  void write_members(std::string_view opening, const List& members, std::string_view closing,
                     void (JsonWriter::*write_member)(const Value&)) {
    out_.append(opening);
    ++level_;
    for (const Value& member : members) {
      if (&member != &members.front()) out_.append(style_.item_separator);
      begin_line();
      (this->*write_member)(member);
    }
    --level_;
    if (!members.empty()) begin_line();
    out_.append(closing);
  }

  void begin_line() {
    if (!style_.indent) return;
    out_.append("\n");
    out_.append_repeated(*style_.indent, level_);
  }

  Text& out_;
  const JsonStyle& style_;
  int level_ = 0;
};

}  // namespace

void print(Text& out, const Value& value) {
  if (value.is(Kind::kString)) {
    out.append(value.as_text());
  } else if (!value.is(Kind::kUndefined)) {
    print_repr(out, value);
  }
}

void print_repr(Text& out, const Value& value) {
  switch (value.kind()) {
    case Kind::kUndefined:
      return out.append("Undefined");
    case Kind::kNone:
      return out.append("None");
    case Kind::kBoolean:
      return out.append(value.truth() ? "True" : "False");
    case Kind::kInteger:
      return out.append(std::to_string(value.as_integer()));
    case Kind::kFloat:
      return out.append(real_to_string(value.as_real()));
    case Kind::kString:
      return print_quoted(out, value);
    case Kind::kList:
      return print_items(out, "[", value.as_list(), "]");
    case Kind::kTuple:
      return print_items(out, "(", value.as_list(), value.as_list().size() == 1 ? ",)" : ")");
    case Kind::kKeys:
      return print_items(out, "dict_keys([", value.as_list(), "])");
    case Kind::kValues:
      return print_items(out, "dict_values([", value.as_list(), "])");
    case Kind::kItems:
      return print_items(out, "dict_items([", value.as_list(), "])");
    case Kind::kDictionary:
      return print_dictionary(out, value.as_dictionary());
    case Kind::kRange:
    case Kind::kGenerator:
    case Kind::kObject:
      fail(SF_ERROR_TEMPLATE, "{} cannot be printed", value.type_name());
  }
}

Value to_string(const Value& value) {
  if (value.is(Kind::kString)) return value;
  Text text;
  print(text, value);
  return text;
}

Text to_json(const Value& value, const JsonStyle& style) {
  Text out;
  JsonWriter(out, style).write(value);
  return out;
}

}  // namespace surefoot::jinja
