// Reads users' text. A path of "-" is standard input. Every failure is an exception that names the file and the cause.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace surefoot::cli {

// The exact bytes, which must be UTF-8.
std::string read_exactly(const std::string& path);

// The text as its author saw it: with no byte-order mark, and "\n" for every kind of line end.
std::string read_text(const std::string& path);

// The same, less the line end that editors and `echo` put after the last line.
std::string read_prose(const std::string& path);

// The next line of standard input, without a byte-order mark or its line end. Its encoding is not checked.
std::optional<std::string> read_line();

void check_utf8(std::string_view text, std::string_view source);

}  // namespace surefoot::cli
