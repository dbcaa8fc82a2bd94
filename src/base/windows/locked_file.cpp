#include "base/locked_file.h"

#include "base/windows/system.h"

namespace surefoot {

// INVALID_HANDLE_VALUE is -1.
LockedFile::LockedFile(const std::filesystem::path& path)
    : handle_(reinterpret_cast<intptr_t>(CreateFileW(path.c_str(), GENERIC_READ | GENERIC_WRITE, FILE_SHARE_DELETE,
                                                     nullptr, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr))) {}

LockedFile::~LockedFile() {
  if (is_held()) CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

char LockedFile::get() const {
  char byte = 0;
  OVERLAPPED start = {};
  DWORD count = 0;
  if (is_held()) ReadFile(reinterpret_cast<HANDLE>(handle_), &byte, 1, &count, &start);
  return byte;
}

void LockedFile::put(char byte) const {
  OVERLAPPED start = {};
  DWORD count = 0;
  if (is_held()) WriteFile(reinterpret_cast<HANDLE>(handle_), &byte, 1, &count, &start);
}

}  // namespace surefoot
