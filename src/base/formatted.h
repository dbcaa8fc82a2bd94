// Text formatting with fmt's syntax. Only formatted.cpp compiles fmt's implementation, which keeps builds quick.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace surefoot {

std::string formatted_from(fmt::string_view pattern, fmt::format_args arguments);

template <typename... Arguments>
std::string formatted(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return formatted_from(pattern, fmt::make_format_args(arguments...));
}

// A size for people to read, such as "3.8 GiB".
std::string formatted_bytes(uint64_t bytes);

}  // namespace surefoot
