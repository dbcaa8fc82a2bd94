#include "hub/posix_file.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "hub/common.h"

namespace surefoot::hub {

FileLock::FileLock(const std::filesystem::path& path, const std::function<void()>& on_wait) {
  struct stat status{};
  do {
    file_.reset(std::fopen(path.c_str(), "ae"));
    const auto check = [&](bool succeeded) {
      if (!succeeded) throw Error("cannot lock {}: {}", path.string(), std::strerror(errno));
    };
    check(file_ != nullptr);
    const int descriptor = fileno(file_.get());
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
      check(errno == EWOULDBLOCK);
      on_wait();
      check(flock(descriptor, LOCK_EX) == 0);
    }
    check(fstat(descriptor, &status) == 0);
  } while (status.st_nlink == 0);  // The last holder deleted the file, so this lock keeps nobody out.
}

PendingFile::PendingFile(std::filesystem::path path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "abe")) {
  check(file_ != nullptr);
  std::setvbuf(file_.get(), nullptr, _IONBF, 0);
}

void PendingFile::append(std::string_view bytes) {
  check(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void PendingFile::clear() { check(ftruncate(fileno(file_.get()), 0) == 0); }

void PendingFile::publish(const std::filesystem::path& destination) {
  check(fsync(fileno(file_.get())) == 0);
  check(std::rename(path_.c_str(), destination.c_str()) == 0);
}

void PendingFile::check(bool succeeded) const {
  if (succeeded) return;
  const int code = errno;
  throw Error("cannot write {}: {}{}", path_.string(), std::strerror(code),
              code == ENOSPC || code == EDQUOT || code == EFBIG
                  ? ". Make room and run this again to resume, or set HF_HOME to a folder on another disk"
                  : "");
}

}  // namespace surefoot::hub
