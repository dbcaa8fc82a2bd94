#include "cli/system.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "cli/windows/wide.h"

namespace surefoot::cli {

std::string system_description() {
  // The manifest names Windows 10, without which this would say Windows 8. Windows 11 is 10.0.22000 and later.
  OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
  GetVersionExW(&version);
  USHORT emulated = 0;
  USHORT machine = 0;
  IsWow64Process2(GetCurrentProcess(), &emulated, &machine);
  return fmt::format("Windows {}.{}.{} on {}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber,
                     machine == IMAGE_FILE_MACHINE_ARM64 ? "arm64" : "x86_64");
}

std::vector<std::string> environment_lines() {
  std::vector<std::string> lines;
  for (char** line = _environ; *line != nullptr; ++line) lines.emplace_back(*line);
  return lines;
}

std::vector<std::string> files_meant_by(const std::string& argument) {
  const size_t name_start = argument.find_last_of("\\/:") + 1;
  if (argument.find_first_of("*?", name_start) == std::string::npos) return {argument};
  WIN32_FIND_DATAW found{};
  HANDLE search = FindFirstFileW(widened(argument).c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) return {argument};
  std::vector<std::string> files;
  do {
    if ((found.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_HIDDEN)) != 0) continue;
    files.push_back(argument.substr(0, name_start) + narrowed(found.cFileName));
  } while (FindNextFileW(search, &found));
  FindClose(search);
  std::ranges::sort(files);
  return files.empty() ? std::vector{argument} : files;
}

}  // namespace surefoot::cli
