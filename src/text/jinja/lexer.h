// Cuts a template into tokens, and applies its white-space control, with trim_blocks and lstrip_blocks on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace surefoot::jinja {

struct Lexeme {
  enum class Type {
    kText,
    kPrintBegin,
    kPrintEnd,
    kTagBegin,
    kTagEnd,
    kName,
    kSymbol,
    kString,
    kInteger,
    kFloat,
    kEnd
  };

  Type type;
  int line;
  std::string text;  // Of a string, with its escapes resolved.
};

// Ignores a byte-order mark and one final newline, and reads CRLF and CR as LF. The last lexeme is kEnd.
std::vector<Lexeme> lex(std::string_view source);

[[noreturn]] void fail_syntax(int line, std::string_view cause, sf_status status = SF_ERROR_TEMPLATE);

}  // namespace surefoot::jinja
