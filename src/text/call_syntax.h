// How a model writes tool calls:
//
//   opening NAME middle ARGUMENTS [between NAME middle ARGUMENTS]... closing
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace surefoot {

// In a syntax, it stands for any letter or digit of an id that the model makes up.
inline constexpr char kIdCharacter = '\1';

// Mistral's templates take no other ids than nine of these.
inline constexpr std::string_view kIdAlphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
inline constexpr size_t kShortIdLength = 9;

inline bool is_short_id(std::string_view id) {
  return id.size() == kShortIdLength && id.find_first_not_of(kIdAlphabet) == std::string_view::npos;
}

// The same for the same bytes, on every platform.
inline std::string short_id(std::string_view bytes) {
  uint64_t hash = 0;
  for (const char byte : bytes) {
    hash = (hash + static_cast<uint8_t>(byte) + 1) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  std::string id;
  for (; id.size() < kShortIdLength; hash /= kIdAlphabet.size()) id += kIdAlphabet[hash % kIdAlphabet.size()];
  return id;
}

struct CallSyntax {
  std::string opening;  // It starts with no white space.
  std::string middle;
  std::string between;  // Empty if a reply can have only one call.
  std::string closing;

  // The tag that `opening` starts with, such as "<tool_call>". Empty where a call is bare JSON.
  [[nodiscard]] std::string_view marker() const {
    const bool is_bracketed = opening.starts_with('[') && !opening.starts_with("[{");
    const size_t end = opening.starts_with('<') || is_bracketed ? opening.find(is_bracketed ? ']' : '>') : opening.npos;
    return std::string_view(opening).substr(0, end + 1);
  }
};

}  // namespace surefoot
