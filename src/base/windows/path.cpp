#include "base/path.h"

#include "base/error.h"
#include "base/windows/system.h"

namespace surefoot {

std::filesystem::path to_path(std::string_view utf8) {
  if (utf8.empty()) return {};
  std::wstring wide(utf8.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, utf8.data(), static_cast<int>(utf8.size()),
                                  wide.data(), static_cast<int>(wide.size())));
  if (wide.empty()) fail(SF_ERROR_ARGUMENT, "a path is not UTF-8; text in Windows' ANSI code page must be converted");
  return wide;
}

// Half of a surrogate pair, which a file's name may hold, becomes U+FFFD.
std::string to_utf8(const std::filesystem::path& path) {
  const std::wstring& wide = path.native();
  std::string utf8(3 * wide.size(), '\0');
  utf8.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), utf8.data(),
                                  static_cast<int>(utf8.size()), nullptr, nullptr));
  return utf8;
}

}  // namespace surefoot
