// The driver as the rest of the engine uses it: memory within the user's limit, pipelines made once, and counts.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "gpu/driver.h"

namespace surefoot::gpu {

constexpr uint64_t divided_up(uint64_t value, uint64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr uint64_t rounded_up(uint64_t value, uint64_t multiple) { return divided_up(value, multiple) * multiple; }

// A buffer that counts against its context's limit for as long as it lives. An empty one has no buffer.
struct Allocation {
  std::unique_ptr<Buffer, std::function<void(Buffer*)>> buffer;
  uint64_t bytes = 0;

  [[nodiscard]] Range whole() const { return {buffer.get(), 0, bytes}; }
};

class Context {
 public:
  Context(std::unique_ptr<Driver> driver, const sfp_device_options& options);

  [[nodiscard]] Driver& driver() const { return *driver_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  // Those of `wanted` that are in use.
  [[nodiscard]] uint32_t features(uint32_t wanted) const { return driver_->info().features & wanted; }

  // Rounded up to whole quads of 16 bytes.
  Allocation allocate(uint64_t bytes, Memory memory);
  // Makes `allocation` at least so large, without keeping its content.
  void reserve(Allocation& allocation, uint64_t bytes, Memory memory);

  // How much more the limit on memory allows.
  [[nodiscard]] uint64_t spare_bytes() const { return memory_limit_ == 0 ? UINT64_MAX : memory_limit_ - memory_used_; }

  // It changes when a buffer that recordings may refer to is replaced.
  [[nodiscard]] uint64_t layout() const { return layout_; }
  void change_layout() { ++layout_; }

  const Pipeline& pipeline(const Kernel& kernel, size_t bindings);

  void submit(const Commands& commands);
  // Waits for a transfer, which a sound device ends in well under a second.
  void finish();

  sfp_counters counters = {};

 private:
  std::unique_ptr<Driver> driver_;
  Limits limits_;
  uint64_t memory_limit_;
  uint64_t memory_used_ = 0;
  uint64_t layout_ = 0;
  std::map<Kernel, std::unique_ptr<Pipeline>> pipelines_;
};

}  // namespace surefoot::gpu
