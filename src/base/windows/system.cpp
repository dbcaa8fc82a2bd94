#include "base/windows/system.h"

#include <array>
#include <string_view>

#include "base/formatted.h"
#include "base/path.h"

namespace surefoot {

std::string describe_windows_error(DWORD code) {
  // std::system_category() would answer in the ANSI code page.
  std::array<wchar_t, 512> buffer = {};
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK, nullptr,
                 code, 0, buffer.data(), static_cast<DWORD>(buffer.size()), nullptr);
  const std::wstring_view text = buffer.data();
  return formatted("{} (Windows error {})", to_utf8(text.substr(0, text.find_last_not_of(L". ") + 1)), code);
}

}  // namespace surefoot
