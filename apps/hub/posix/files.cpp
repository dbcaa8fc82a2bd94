#include "hub/files.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

Handle open_to_append(const fs::path& path) {
  return {std::fopen(path.c_str(), "ae"), [](void* file) { std::fclose(static_cast<std::FILE*>(file)); }};
}

std::FILE* stream_of(const Handle& file) { return static_cast<std::FILE*>(file.get()); }

void check_call(bool succeeded, const char* action, const fs::path& path) {
  if (succeeded) return;
  const int code = errno;
  throw Error("cannot {} {}: {}{}", action, to_utf8(path), std::strerror(code),
              code == ENOSPC || code == EDQUOT || code == EFBIG ? kAdviceOnFullDisk : "");
}

}  // namespace

fs::path absolute_path(const fs::path& path) { return fs::absolute(path); }

std::optional<uint64_t> size_of(const fs::path& path) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  return error ? std::nullopt : std::optional(size);
}

std::ifstream open_to_read(const fs::path& path) { return std::ifstream(path, std::ios::binary); }

std::vector<FolderEntry> entries_of(const fs::path& folder) {
  std::vector<FolderEntry> entries;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    entries.push_back({entry.path().filename(), is_directory(entry.symlink_status(absent)),
                       entry.last_write_time(absent).time_since_epoch().count()});
  }
  return entries;
}

uint64_t free_bytes(const fs::path& folder) {
  std::error_code error;
  const uint64_t available = fs::space(folder, error).available;
  if (error) throw Error("cannot find the free space of {}: {}", to_utf8(folder), error.message());
  return available;
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw Error("cannot create {}: {}{}", to_utf8(path), error.message(), kAdviceOnFolder);
}

void remove_file(const fs::path& path) {
  check_call(std::remove(path.c_str()) == 0 || errno == ENOENT, "remove", path);
}

void move_file(const fs::path& from, const fs::path& to) {
  check_call(std::rename(from.c_str(), to.c_str()) == 0, "write", to);
}

void try_symbolic_link(const fs::path& relative_target, const fs::path& link) {
  std::error_code unsupported;
  fs::create_symlink(relative_target, link, unsupported);
}

void try_hard_link(const fs::path& target, const fs::path& link) {
  std::error_code unsupported;
  fs::create_hard_link(target, link, unsupported);
}

FileLock::FileLock(const fs::path& path, const std::function<void()>& on_wait) {
  struct stat status{};
  do {
    file_ = open_to_append(path);
    check_call(file_ != nullptr, "lock", path);
    const int descriptor = fileno(stream_of(file_));
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
      check_call(errno == EWOULDBLOCK, "lock", path);
      on_wait();
      check_call(flock(descriptor, LOCK_EX) == 0, "lock", path);
    }
    check_call(fstat(descriptor, &status) == 0, "lock", path);
  } while (status.st_nlink == 0);  // The last holder deleted the file, so this lock keeps nobody out.
}

PendingFile::PendingFile(fs::path path) : path_(std::move(path)), file_(open_to_append(path_)) {
  check_call(file_ != nullptr, "write", path_);
  std::setvbuf(stream_of(file_), nullptr, _IONBF, 0);
}

void PendingFile::append(std::string_view bytes) {
  check_call(std::fwrite(bytes.data(), 1, bytes.size(), stream_of(file_)) == bytes.size(), "write", path_);
}

void PendingFile::clear() { check_call(ftruncate(fileno(stream_of(file_)), 0) == 0, "write", path_); }

void PendingFile::flush() { check_call(fsync(fileno(stream_of(file_))) == 0, "write", path_); }

}  // namespace surefoot::hub
