#include "base/locked_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace surefoot {

LockedFile::LockedFile(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return;
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
    handle_ = descriptor;
  } else {
    close(descriptor);
  }
}

LockedFile::~LockedFile() {
  if (is_held()) close(static_cast<int>(handle_));
}

char LockedFile::get() const {
  char byte = 0;
  return is_held() && pread(static_cast<int>(handle_), &byte, 1, 0) == 1 ? byte : '\0';
}

void LockedFile::put(char byte) const {
  [[maybe_unused]] const bool written = is_held() && pwrite(static_cast<int>(handle_), &byte, 1, 0) == 1;
}

}  // namespace surefoot
