// The pages of the KV cache that hold one sequence's positions. A copy shares them until either is written to.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "runtime/executor.h"

namespace surefoot {

// The executor must outlive it.
class PageTable {
 public:
  explicit PageTable(Executor& executor) : executor_(&executor), era_(executor.era()) {}
  // Shares pages that somebody holds.
  PageTable(Executor& executor, Executor::Era era, std::span<const uint32_t> pages);
  PageTable(const PageTable& other) : PageTable(*other.executor_, other.era_, other.pages_) {}
  PageTable(PageTable&& other) noexcept = default;
  PageTable& operator=(PageTable other) noexcept;
  ~PageTable() { truncate(0); }

  [[nodiscard]] Executor::Era era() const { return era_; }
  [[nodiscard]] std::span<const uint32_t> pages() const { return pages_; }

  // For a step that writes the positions from `length`, which is what it holds, up to `new_length`.
  void prepare(size_t length, size_t new_length, const Control& control);
  void truncate(size_t length) noexcept;

 private:
  Executor* executor_;
  Executor::Era era_;
  std::vector<uint32_t> pages_;
};

}  // namespace surefoot
