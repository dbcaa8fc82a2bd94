// What the cache needs of the system's files. The standard library lacks locks and writes that last, and with mingw it
// knows no links, network shares or long paths. What fails throws an Error that names the path, unless it says
// otherwise.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "hub/common.h"

namespace surefoot::hub {

std::filesystem::path absolute_path(const std::filesystem::path& path);

// Of a file, or of the file that a link leads to. Nothing if there is none.
std::optional<uint64_t> size_of(const std::filesystem::path& path);

// In binary mode. One that cannot be opened reads as empty.
std::ifstream open_to_read(const std::filesystem::path& path);

struct FolderEntry {
  std::filesystem::path name;
  bool is_folder = false;  // A link to one is not.
  int64_t written = 0;     // Greater for what was written later.
};

// None for a folder that cannot be read.
std::vector<FolderEntry> entries_of(const std::filesystem::path& folder);

uint64_t free_bytes(const std::filesystem::path& folder);

// With those above it.
void make_folder(const std::filesystem::path& path);

// It need not exist.
void remove_file(const std::filesystem::path& path);

// Replaces `to` in one step.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to);

// These do nothing where the disk or the user's rights do not allow the link.
void try_symbolic_link(const std::filesystem::path& relative_target, const std::filesystem::path& link);
void try_hard_link(const std::filesystem::path& target, const std::filesystem::path& link);

// An exclusive lock, of the kind that huggingface_hub takes. The system releases it if the process dies.
class FileLock {
 public:
  // Calls `on_wait` first if another process holds the lock.
  FileLock(const std::filesystem::path& path, const std::function<void()>& on_wait);

 private:
  Handle file_{nullptr, nullptr};
};

// A file that is written under one name and appears under another once all of it is on the disk.
class PendingFile {
 public:
  // Keeps whatever the file holds already.
  explicit PendingFile(std::filesystem::path path);

  void append(std::string_view bytes);
  void clear();

  // Nothing may follow either of these.
  void publish(const std::filesystem::path& destination) {
    flush();
    file_.reset();
    move_file(path_, destination);
  }
  void discard() {
    file_.reset();
    remove_file(path_);
  }

 private:
  void flush();

  std::filesystem::path path_;
  Handle file_{nullptr, nullptr};
};

// Gives `receive` all of a file that can be read, a piece at a time.
inline void read_pieces(const std::filesystem::path& path, const std::function<void(std::string_view)>& receive) {
  std::ifstream file = open_to_read(path);
  std::vector<char> buffer(size_t{1} << 20);
  while (file.read(buffer.data(), std::ssize(buffer)).gcount() > 0) {
    receive({buffer.data(), static_cast<size_t>(file.gcount())});
  }
}

// What a message adds to the system's words.
inline constexpr const char* kAdviceOnFolder = ". HF_HOME sets where models are kept";
inline constexpr const char* kAdviceOnFullDisk =
    ". Make room and run this again to resume, or set HF_HOME to a folder on another disk";

}  // namespace surefoot::hub
