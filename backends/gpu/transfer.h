// Moves bytes to, from and within the device between steps. Each call has ended when it returns.
#pragma once

#include <functional>
#include <span>
#include <utility>

#include "gpu/context.h"

namespace surefoot::gpu {

class Transfers {
 public:
  // Writes the bytes from `offset` on. It must not read `into`, which may be slow to.
  using Fill = std::function<void(uint64_t offset, std::span<std::byte> into)>;

  explicit Transfers(Context& context) : context_(context) {}

  // `fill` is given whole multiples of `unit` bytes: the device's own memory where that is unified, and otherwise one
  // staging buffer while the other is being copied.
  void upload(Range to, uint64_t unit, const Fill& fill);
  void upload(Range to, std::span<const std::byte> from);
  void download(Range from, std::span<std::byte> into);
  // Pairs of source and destination.
  void copy(std::span<const std::pair<Range, Range>> ranges);

 private:
  [[nodiscard]] bool is_unified() const { return context_.features(SFP_FEATURE_UNIFIED_MEMORY) != 0; }
  std::unique_ptr<Commands> start_copy(std::span<const std::pair<Range, Range>> ranges);

  Context& context_;
  std::array<Allocation, 2> staging_;
  Allocation readback_;
};

}  // namespace surefoot::gpu
