// Files. Failures are Errors that name the file: SF_ERROR_NOT_FOUND, SF_ERROR_IO or, where a mapping does
// not fit the address space, SF_ERROR_OUT_OF_MEMORY.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace surefoot {

// An open regular file. Several threads may read it at once.
class File {
 public:
  explicit File(std::filesystem::path path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  // Fills all of `into`, or fails.
  void read(uint64_t offset, std::span<std::byte> into) const;

 private:
  friend class MappedFile;

  // One read from the operating system. Returns 0 at the end of the file.
  [[nodiscard]] size_t read_some(uint64_t offset, std::span<std::byte> into) const;

  std::filesystem::path path_;
  intptr_t handle_ = -1;
  uint64_t size_ = 0;
};

// A whole file in the address space. Only the pages that are touched are read.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<const std::byte> bytes_;
};

// The whole file. One of more than `limit` bytes is refused unread, with SF_ERROR_LIMIT.
std::string read_file(const std::filesystem::path& path, uint64_t limit);

// Makes the folder if need be. A reader finds the old contents or the new, whole. False if it cannot be written.
bool replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace surefoot
