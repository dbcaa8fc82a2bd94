#include "base/windows/system.h"

#include <array>
#include <string_view>

#include "base/file_system.h"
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

std::error_code windows_error(DWORD code) {
  struct Category final : std::error_category {
    [[nodiscard]] const char* name() const noexcept override { return "windows"; }
    [[nodiscard]] std::string message(int value) const override { return describe_windows_error(value); }
  };
  static const Category category;
  return {static_cast<int>(code), category};
}

bool means_absence(DWORD code) {
  return code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND || code == ERROR_INVALID_NAME ||
         code == ERROR_INVALID_DRIVE || code == ERROR_BAD_PATHNAME;
}

OwnedHandle open_handle(const std::filesystem::path& path, DWORD access, DWORD sharing, DWORD disposition,
                        DWORD flags) {
  CREATEFILE2_EXTENDED_PARAMETERS more = {.dwSize = sizeof more, .dwFileFlags = flags};
  HANDLE handle = CreateFile2(system_path(path).c_str(), access, sharing, disposition, &more);
  return OwnedHandle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

std::filesystem::path system_folder() {
  std::array<wchar_t, MAX_PATH> name = {};
  GetSystemDirectoryW(name.data(), MAX_PATH);
  return name.data();
}

// The library stays loaded, as the function's address must stay good.
void* find_system_function(const wchar_t* library, const char* name) {
  HMODULE module = GetModuleHandleW(library);
  if (module == nullptr) module = LoadLibraryExW(library, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  return module == nullptr ? nullptr : reinterpret_cast<void*>(GetProcAddress(module, name));
}

}  // namespace surefoot
