// What Linux says in /proc and /sys of the cores and the memory that this process may use. A file that is missing
// or makes no sense sets no limit.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "base/topology.h"

namespace surefoot {

class SystemFiles {
 public:
  // Finds the process's control groups, once. `root` is the folder that holds proc/ and sys/.
  explicit SystemFiles(std::filesystem::path root);

  // The cores that these logical processors lie on.
  [[nodiscard]] std::vector<Core> cores(std::span<const int> processors) const;

  // The MIDR_EL1 of each processor that is online, on Arm64.
  [[nodiscard]] std::vector<uint64_t> arm_core_ids() const;

  // In cores: the tightest quota of the process's control group and its ancestors.
  [[nodiscard]] std::optional<double> cpu_quota() const;

  // In bytes. The page cache counts as available, since the kernel drops it before it kills anything.
  [[nodiscard]] uint64_t available_memory(uint64_t address_space_limit) const;

 private:
  std::filesystem::path root_;
  std::vector<std::filesystem::path> unified_groups_;  // cgroup v2.
  std::vector<std::filesystem::path> cpu_groups_;      // cgroup v1, which has a hierarchy for each controller.
  std::vector<std::filesystem::path> memory_groups_;
};

}  // namespace surefoot
