// The two things that the cache needs of files and that the standard library lacks: locks, and writes that last.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

namespace surefoot::hub {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

// An exclusive lock, of the kind that huggingface_hub takes. The system releases it if the process dies.
class FileLock {
 public:
  // Calls `on_wait` first if another process holds the lock.
  FileLock(const std::filesystem::path& path, const std::function<void()>& on_wait);

 private:
  std::unique_ptr<std::FILE, CloseFile> file_;
};

// A file that is written under one name and appears under another once all of it is on the disk.
class PendingFile {
 public:
  // Keeps whatever the file holds already.
  explicit PendingFile(std::filesystem::path path);

  void append(std::string_view bytes);
  void clear();
  void publish(const std::filesystem::path& destination);

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, CloseFile> file_;
};

}  // namespace surefoot::hub
