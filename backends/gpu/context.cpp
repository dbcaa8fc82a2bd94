#include "gpu/context.h"

#include <algorithm>

#include "base/error.h"

namespace surefoot::gpu {

Context::Context(std::unique_ptr<Driver> driver, const sfp_device_options& options)
    : driver_(std::move(driver)), limits_(driver_->limits()), memory_limit_(options.memory_limit) {
  // Shaders index with 32 bits, and Direct3D's do so in bytes.
  limits_.binding_bytes = std::min({limits_.binding_bytes, limits_.buffer_bytes, uint64_t{1} << 31});
  if (options.binding_limit != 0) limits_.binding_bytes = std::min(limits_.binding_bytes, options.binding_limit);
  limits_.binding_bytes -= limits_.binding_bytes % kBindingAlignment;
}

Allocation Context::allocate(uint64_t bytes, Memory memory) {
  if (bytes == 0) return {};
  bytes = rounded_up(bytes, 16);
  if (bytes > limits_.buffer_bytes) {
    fail(SF_ERROR_OUT_OF_MEMORY, "{} in one piece is more than the GPU's limit of {}", formatted_bytes(bytes),
         formatted_bytes(limits_.buffer_bytes));
  }
  const uint64_t counted = memory == Memory::kUpload || memory == Memory::kReadback ? 0 : bytes;
  if (memory_limit_ != 0 && memory_used_ + counted > memory_limit_) {
    fail(SF_ERROR_OUT_OF_MEMORY, "out of GPU memory: {} more is needed, and {} of the allowed {} is in use",
         formatted_bytes(bytes), formatted_bytes(memory_used_), formatted_bytes(memory_limit_));
  }
  std::function<void(Buffer*)> release = [this, counted](Buffer* buffer) {
    memory_used_ -= counted;
    delete buffer;
  };
  Allocation allocation{{driver_->create_buffer(bytes, memory).release(), std::move(release)}, bytes};
  memory_used_ += counted;
  ++counters.allocations;
  return allocation;
}

void Context::reserve(Allocation& allocation, uint64_t bytes, Memory memory) {
  if (allocation.bytes >= bytes) return;
  change_layout();
  allocation = {};
  allocation = allocate(bytes, memory);
}

const Pipeline& Context::pipeline(const Kernel& kernel, size_t bindings) {
  std::unique_ptr<Pipeline>& pipeline = pipelines_[kernel];
  if (!pipeline) pipeline = driver_->create_pipeline(kernel, bindings);
  return *pipeline;
}

void Context::submit(const Commands& commands) {
  driver_->submit(commands);
  ++counters.submissions;
}

void Context::finish() {
  constexpr std::chrono::seconds kLimit(30);
  if (driver_->wait(kLimit)) return;
  driver_->drain();
  fail(SF_ERROR_DEVICE, "the GPU took over {} s to copy memory", kLimit.count());
}

}  // namespace surefoot::gpu
