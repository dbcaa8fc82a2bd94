#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/path.h"

namespace surefoot {
namespace {

[[noreturn]] void fail_to(const char* action, const std::filesystem::path& path, int code) {
  if (code == ENOENT || code == ENOTDIR) fail(SF_ERROR_NOT_FOUND, "{} does not exist", to_utf8(path));
  fail(code == ENOMEM ? SF_ERROR_OUT_OF_MEMORY : SF_ERROR_IO, "cannot {} {}: {}", action, to_utf8(path),
       std::generic_category().message(code));
}

}  // namespace

File::File(std::filesystem::path path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a FIFO waits for a writer. Regular files ignore the flag.
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) fail_to("open", path_, errno);
  struct stat facts = {};
  const int code = fstat(descriptor, &facts) == 0 ? 0 : errno;
  if (code != 0 || !S_ISREG(facts.st_mode)) {
    close(descriptor);
    if (code != 0) fail_to("open", path_, code);
    fail(SF_ERROR_IO, "{} is {}, not a file", to_utf8(path_), S_ISDIR(facts.st_mode) ? "a folder" : "a pipe or device");
  }
  handle_ = descriptor;
  size_ = static_cast<uint64_t>(facts.st_size);
}

File::~File() { close(static_cast<int>(handle_)); }

size_t File::read_some(uint64_t offset, std::span<std::byte> into) const {
  while (true) {
    const ssize_t count = pread(static_cast<int>(handle_), into.data(), into.size(), static_cast<off_t>(offset));
    if (count >= 0) return static_cast<size_t>(count);
    if (errno != EINTR) fail_to("read", path_, errno);
  }
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const File file(path);
  if (file.size() == 0) return;
  const void* start = mmap(nullptr, file.size(), PROT_READ, MAP_PRIVATE, static_cast<int>(file.handle_), 0);
  if (start == MAP_FAILED) fail_to("map", path, errno);
  bytes_ = {static_cast<const std::byte*>(start), file.size()};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

}  // namespace surefoot
