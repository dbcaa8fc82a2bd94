// How a model writes tool calls:
//
//   opening NAME middle ARGUMENTS [between NAME middle ARGUMENTS]... closing
#pragma once

#include <string>
#include <string_view>

namespace surefoot {

// In `between` and `closing`, it stands for any letter or digit of an id that the model makes up.
inline constexpr char kIdCharacter = '\1';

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
