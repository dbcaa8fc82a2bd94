// The Windows API, for the files of this folder.
#pragma once

#include <windows.h>

#include <memory>
#include <string>

namespace surefoot {

struct CloseHandleWith {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};

using OwnedHandle = std::unique_ptr<void, CloseHandleWith>;

// Windows' own words for a code from GetLastError(), in UTF-8, followed by the code.
std::string describe_windows_error(DWORD code);

// The limits of the job that this process is in, or zeros outside one.
template <typename Limits>
Limits job_limits(JOBOBJECTINFOCLASS kind) {
  Limits limits = {};
  return QueryInformationJobObject(nullptr, kind, &limits, sizeof limits, nullptr) ? limits : Limits{};
}

}  // namespace surefoot
