// What the command line asks of the operating system beyond the standard library and a terminal.
//
// On Windows the program's manifest makes UTF-8 its code page, so arguments, variables and fopen() are that too.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot::cli {

// With mingw, a path made straight from a string would take its bytes for Latin-1.
inline std::filesystem::path as_path(std::string_view utf8) { return std::u8string(utf8.begin(), utf8.end()); }

// Such as "Linux 6.1.0 on x86_64".
std::string system_description();

// Each as NAME=VALUE.
std::vector<std::string> environment_lines();

// The files that an argument means, in order. Windows' shells leave `*` and `?` for the program to match, and no file's
// name has them there. Elsewhere, and where nothing matches, it is the argument itself.
std::vector<std::string> files_meant_by(const std::string& argument);

}  // namespace surefoot::cli
