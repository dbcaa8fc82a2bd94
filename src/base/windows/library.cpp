#include "base/library.h"

#include "base/error.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/windows/system.h"

namespace surefoot {

Library::Library(const std::filesystem::path& path) {
  // A damaged file would otherwise raise a dialog box in the host app.
  DWORD error_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &error_mode);
  // What the module imports comes from its own folder or from Windows, never from PATH or the working directory.
  handle_ = is_absolute_path(path) ? LoadLibraryExW(system_path(path).c_str(), nullptr,
                                                    LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32)
                                   : LoadLibraryExW(path.c_str(), nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  const DWORD code = GetLastError();
  SetThreadErrorMode(error_mode, nullptr);
  if (handle_ == nullptr) fail(SF_ERROR_DEVICE, "cannot load {}: {}", to_utf8(path), describe_windows_error(code));
}

Library::~Library() { FreeLibrary(static_cast<HMODULE>(handle_)); }

void* Library::symbol(const char* name) const {
  const FARPROC address = GetProcAddress(static_cast<HMODULE>(handle_), name);
  if (address == nullptr) fail(SF_ERROR_DEVICE, "the module has no symbol {}", name);
  return reinterpret_cast<void*>(address);
}

std::filesystem::path own_folder() {
  static const wchar_t anchor = 0;
  HMODULE module = nullptr;
  std::wstring name(kLongestPath, L'\0');
  const bool found = GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, &anchor, &module);
  const DWORD length = found ? GetModuleFileNameW(module, name.data(), static_cast<DWORD>(name.size())) : 0;
  if (length == 0) fail(SF_ERROR_IO, "cannot find the library's own file: {}", describe_windows_error(GetLastError()));
  name.resize(length);
  return std::filesystem::path(name).parent_path();
}

void pin_own_library() {
  static const wchar_t anchor = 0;
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &anchor, &module);
}

std::filesystem::path module_file_name(std::string_view name) { return to_path(formatted("surefoot-{}.dll", name)); }

std::filesystem::path program_file_name(std::string_view name) { return to_path(formatted("surefoot-{}.exe", name)); }

}  // namespace surefoot
