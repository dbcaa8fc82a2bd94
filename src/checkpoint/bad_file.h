// How the readers turn a file down, in the same words whatever its container.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/path.h"

namespace surefoot {

// Fails with "FILE: CAUSE".
template <typename... Arguments>
[[noreturn]] void refuse(sf_status status, const std::filesystem::path& file, fmt::format_string<Arguments...> cause,
                         Arguments&&... arguments) {
  fail(status, "{}: {}", to_utf8(file), formatted(cause, std::forward<Arguments>(arguments)...));
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Text from a file, made fit for a message: in quotes, shortened, and with all but printable ASCII escaped.
std::string in_quotes(std::string_view text);

// Fails if `contents` is one of the things that people get in place of a model's file: nothing, a Git LFS pointer, a
// web page, a run of zeros, or a model in a container that Surefoot does not read.
void refuse_lookalike(std::string_view contents, const std::filesystem::path& file);

// Fails for a file whose header promises `expected` bytes.
[[noreturn]] void refuse_cut(const std::filesystem::path& file, uint64_t expected, uint64_t actual);

}  // namespace surefoot
