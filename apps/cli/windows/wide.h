// Between the program's UTF-8 and the UTF-16 of Windows' calls. What is neither becomes U+FFFD.
#pragma once

#include <windows.h>

#include <string>
#include <string_view>

namespace surefoot::cli {

inline std::wstring widened(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), wide.data(),
                                  static_cast<int>(wide.size())));
  return wide;
}

inline std::string narrowed(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), text.data(),
                                  static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

}  // namespace surefoot::cli
