// A file of one byte that one holder at a time can have. The system frees it when the holder's process ends.
#pragma once

#include <cstdint>
#include <filesystem>

namespace surefoot {

class LockedFile {
 public:
  // It makes the file if need be, and never waits for another holder.
  explicit LockedFile(const std::filesystem::path& path);
  ~LockedFile();
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  [[nodiscard]] bool is_held() const { return handle_ != -1; }
  // One that is not held, or is empty, gives 0.
  [[nodiscard]] char get() const;
  void put(char byte) const;

 private:
  intptr_t handle_ = -1;
};

}  // namespace surefoot
