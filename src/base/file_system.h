// What lies at a path, and changes to folders. The core asks here and never calls std::filesystem's operations, which
// on Windows stop at 260 characters and, in libstdc++, take a network share for a folder of the current drive.
#pragma once

#include <cstdint>
#include <filesystem>
#include <system_error>
#include <tuple>
#include <vector>

namespace surefoot {

struct FolderEntry {
  enum Kind { kAbsent, kUnreadable, kFile, kFolder, kPipeOrDevice };

  Kind kind = kAbsent;
  uint64_t size = 0;        // Of a file.
  int64_t modified = 0;     // Of a file, in the system's own units.
  std::error_code failure;  // Why it is unreadable.
};

// It follows links.
FolderEntry entry_at(const std::filesystem::path& path);

// Whether the folder has that name, if only as a link that leads nowhere, which a broken download leaves.
bool is_named(const std::filesystem::path& path);

bool is_same_file(const std::filesystem::path& first, const std::filesystem::path& second);

// In no order, and each with `folder` before its name.
std::vector<std::filesystem::path> paths_in_folder(const std::filesystem::path& folder, std::error_code& failure);

// Whether it means the same in any working folder.
bool is_absolute_path(const std::filesystem::path& path);

// Empty if there is no working folder.
std::filesystem::path absolute_path(const std::filesystem::path& path);

// A name by which another process finds the same file. Empty if it has none.
std::filesystem::path shareable_path(const std::filesystem::path& path);

// The spelling to open it by, as with a stream. It is not for messages.
std::filesystem::path system_path(const std::filesystem::path& path);

// With the folders above it. A failure shows when something is written there.
void make_folder(const std::filesystem::path& folder);

// That there is none is no failure.
std::error_code remove_file(const std::filesystem::path& path);
// For one that does no harm if it stays.
inline void discard_file(const std::filesystem::path& path) { std::ignore = remove_file(path); }

// It replaces `to` in one step.
std::error_code move_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace surefoot
