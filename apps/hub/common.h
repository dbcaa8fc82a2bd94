// What the parts of the hub client share: how they fail, how they report what they are doing, and their text.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace surefoot::hub {

// Its message is meant for a person, and may quote a server.
class Error : public std::runtime_error {
 public:
  template <class... Values>
  explicit Error(fmt::format_string<Values...> format, Values&&... values)
      : std::runtime_error(fmt::format(format, std::forward<Values>(values)...)) {}
};

// Both members must be set.
struct Observer {
  std::function<void(std::string_view message)> on_message;
  std::function<void(std::string_view file, uint64_t done_bytes, uint64_t total_bytes)> on_progress;
  // Optional. Called with where a folder's weights will be, once its settings are there. It may throw to stop the pull.
  std::function<void(const std::filesystem::path& weights)> before_weights;
};

// Something of the system's, and the call that frees it.
using Handle = std::unique_ptr<void, void (*)(void*)>;

// Text is UTF-8 on every system, which on Windows is not what a path takes a std::string for.
inline std::filesystem::path to_path(std::string_view utf8) { return std::u8string(utf8.begin(), utf8.end()); }

inline std::string to_utf8(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

inline std::string ascii_upper(std::string text) {
  std::ranges::transform(text, text.begin(), [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
  return text;
}

}  // namespace surefoot::hub
