#include "base/locked_file.h"

#include "base/windows/system.h"

namespace surefoot {

LockedFile::LockedFile(const std::filesystem::path& path) {
  OwnedHandle file = open_handle(path, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_DELETE, OPEN_ALWAYS, 0);
  if (file) handle_ = reinterpret_cast<intptr_t>(file.release());
}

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
