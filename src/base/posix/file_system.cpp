#include "base/file_system.h"

namespace surefoot {

namespace fs = std::filesystem;

FolderEntry entry_at(const fs::path& path) {
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (status.type() == fs::file_type::not_found) return {};
  if (failure) return {.kind = FolderEntry::kUnreadable, .failure = failure};
  if (!is_regular_file(status)) return {is_directory(status) ? FolderEntry::kFolder : FolderEntry::kPipeOrDevice};
  return {FolderEntry::kFile, file_size(path, failure), last_write_time(path, failure).time_since_epoch().count()};
}

bool is_named(const fs::path& path) {
  std::error_code unreadable;
  return symlink_status(path, unreadable).type() != fs::file_type::not_found;
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code absent;
  return equivalent(first, second, absent);
}

std::vector<fs::path> paths_in_folder(const fs::path& folder, std::error_code& failure) {
  std::vector<fs::path> paths;
  for (fs::directory_iterator at(folder, failure), end; !failure && at != end; at.increment(failure)) {
    paths.push_back(at->path());
  }
  return paths;
}

bool is_absolute_path(const fs::path& path) { return path.is_absolute(); }

fs::path absolute_path(const fs::path& path) {
  std::error_code no_folder;
  return absolute(path, no_folder);
}

// Another process has other descriptors, which a path such as /dev/fd/7 would name.
fs::path shareable_path(const fs::path& path) {
  std::error_code nameless;
  return canonical(path, nameless);
}

fs::path system_path(const fs::path& path) { return path; }

void make_folder(const fs::path& folder) {
  std::error_code unwritable;
  create_directories(folder, unwritable);
}

std::error_code remove_file(const fs::path& path) {
  std::error_code failure;
  fs::remove(path, failure);
  return failure == std::errc::not_a_directory ? std::error_code() : failure;
}

std::error_code move_file(const fs::path& from, const fs::path& to) {
  std::error_code failure;
  fs::rename(from, to, failure);
  return failure;
}

}  // namespace surefoot
