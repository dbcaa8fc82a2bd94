// A driver's compiled kernels, kept on disk between processes. It only ever saves time: a file that is missing,
// damaged or cannot be written is no error.
//
// Drivers trust such data and crash on a damaged copy, so the file is a 64-bit hash of a key and the data, and then the
// data. It is replaced by renaming, so that processes which save at once each leave a whole file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace surefoot::gpu {

class KernelStore {
 public:
  // `key` stands for whatever makes the data stale, such as the driver's version. With no folder, nothing is kept.
  KernelStore(const char* folder, std::string_view name, std::string key);

  // Empty if there is nothing sound.
  [[nodiscard]] std::string load();
  void save(std::string_view data);

 private:
  [[nodiscard]] std::string seal_for(std::string_view data) const;

  std::filesystem::path path_;
  std::string key_;
  std::string seal_;  // Of what the file is known to hold.
};

}  // namespace surefoot::gpu
