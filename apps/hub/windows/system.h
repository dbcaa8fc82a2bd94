// The Windows API, for the files of this folder.
#pragma once

#include <windows.h>

#include <array>
#include <string>
#include <string_view>

#include "hub/common.h"

namespace surefoot::hub {

inline std::wstring to_wide(std::string_view utf8) { return to_path(utf8).native(); }

// Windows' own words for a code from GetLastError(), and the code. `library` holds those that the system does not.
inline std::string describe_error(DWORD code, HMODULE library = nullptr) {
  std::array<wchar_t, 512> words{};
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | (library != nullptr ? FORMAT_MESSAGE_FROM_HMODULE : 0) |
                     FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
                 library, code, 0, words.data(), static_cast<DWORD>(words.size()), nullptr);
  std::string text = to_utf8(words.data());
  text.erase(text.find_last_not_of(". ") + 1);
  return text.empty() ? fmt::format("Windows error {}", code) : fmt::format("{} (Windows error {})", text, code);
}

}  // namespace surefoot::hub
