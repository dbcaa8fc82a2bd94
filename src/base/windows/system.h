// The Windows API, for the files of this folder.
#pragma once

#include <windows.h>

#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

namespace surefoot {

// With its terminator. It is the limit of an environment variable too.
inline constexpr DWORD kLongestPath = 32768;

struct CloseHandleWith {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};

using OwnedHandle = std::unique_ptr<void, CloseHandleWith>;

// Windows' own words for a code from GetLastError(), in UTF-8, followed by the code.
std::string describe_windows_error(DWORD code);
// One whose message is that.
std::error_code windows_error(DWORD code);

// Whether a call on a path failed because nothing is, or can be, there.
bool means_absence(DWORD code);

// CreateFile2, at any length of path. If the handle is empty, GetLastError() says why.
OwnedHandle open_handle(const std::filesystem::path& path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags);

// Such as C:\Windows\System32.
std::filesystem::path system_folder();

// A function of Windows' core, or null where this edition has none.
void* find_system_function(const wchar_t* library, const char* name);

// A function that only desktop apps may import. Looked up when it is needed, it cannot keep the library from loading in
// a UWP app or on an Xbox, where it may be null.
#define SUREFOOT_DESKTOP_FUNCTION(library, name) \
  reinterpret_cast<decltype(&(name))>(surefoot::find_system_function(L"" library, #name))

// The limits of the job that this process is in, or zeros outside one.
template <typename Limits>
Limits job_limits(JOBOBJECTINFOCLASS kind) {
  Limits limits = {};
  const auto query = SUREFOOT_DESKTOP_FUNCTION("kernel32.dll", QueryInformationJobObject);
  return query && query(nullptr, kind, &limits, sizeof limits, nullptr) ? limits : Limits{};
}

}  // namespace surefoot
