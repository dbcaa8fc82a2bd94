// What the GPU engine asks of a graphics or compute API. A driver makes no decisions: kernels, memory, barriers and
// the size of submissions are the engine's. Failures are Errors: SF_ERROR_OUT_OF_MEMORY, or SF_ERROR_DEVICE.
//
// A module is the engine, one family of kernels (see ops/kernel_choice.h) and one driver, which defines
// backend::list_devices and open_driver.
#pragma once

#include <array>
#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "surefoot/plugin.h"

namespace surefoot::gpu {

// Every API's alignment of a binding divides this.
inline constexpr uint64_t kBindingAlignment = 256;

struct Limits {
  uint64_t binding_bytes = 0;
  uint64_t buffer_bytes = 0;
  uint32_t groups_along_x = 0;  // The other axes take 65,535.
  uint32_t group_threads = 0;
  std::array<uint32_t, 3> cooperative_shape = {};  // M, N and K, with SFP_FEATURE_COOPERATIVE_MATRIX.
  uint32_t shortlist = 0;  // The most that its kernel picks from a row of logits for certain. 0 if it has none.
};

enum class Memory {
  kDevice,    // Mapped too, with SFP_FEATURE_UNIFIED_MEMORY.
  kHeader,    // The device's, bound as constants.
  kUpload,    // Mapped, for the host to write.
  kReadback,  // Mapped, for the host to read.
};

// What a driver makes. It must not outlive its driver, nor be destroyed while a submission uses it.
class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;
};

class Buffer : public Object {
 public:
  // Null unless mapped. It needs no flushing.
  [[nodiscard]] virtual std::byte* data() const = 0;
};

struct Range {
  const Buffer* buffer = nullptr;
  uint64_t offset = 0;
  uint64_t bytes = 0;

  [[nodiscard]] Range part(uint64_t from, uint64_t length) const { return {buffer, offset + from, length}; }
  [[nodiscard]] std::byte* data() const { return buffer->data() + offset; }
};

// A kernel, the variant that needs `features`, and the values of its constants from 0 up.
struct Kernel {
  std::string_view name;
  uint32_t features = 0;
  std::vector<uint32_t> constants;

  auto operator<=>(const Kernel&) const = default;
};

class Pipeline : public Object {};

using Grid = std::array<uint32_t, 3>;
inline constexpr size_t kMaxParameters = 32;
inline constexpr size_t kMaxBindings = 8;

// Commands that are recorded once, and submitted any number of times. They begin after all earlier submissions, and
// the host sees what they wrote once they have been waited for.
class Commands : public Object {
 public:
  virtual void dispatch(const Pipeline& pipeline, Range header, std::span<const Range> bindings,
                        std::span<const uint32_t> parameters, Grid grid) = 0;
  virtual void copy(Range from, Range to) = 0;
  // Later commands wait for earlier ones, and see what those wrote.
  virtual void barrier() = 0;
  // Notes the time at which all earlier commands have ended.
  virtual void timestamp() = 0;
  virtual void end() = 0;

  // Of the latest submission, in nanoseconds from any origin. Empty where the device has no clock.
  [[nodiscard]] virtual std::vector<uint64_t> timestamps() const = 0;
};

class Driver : public Object {
 public:
  // Its features are those in use.
  [[nodiscard]] virtual const sfp_device_info& info() const = 0;
  [[nodiscard]] virtual Limits limits() const = 0;

  virtual std::unique_ptr<Buffer> create_buffer(uint64_t bytes, Memory memory) = 0;
  virtual std::unique_ptr<Pipeline> create_pipeline(const Kernel& kernel, size_t bindings) = 0;
  // Keeps compiled pipelines for the next process, where it can.
  virtual void save_pipelines() = 0;
  virtual std::unique_ptr<Commands> create_commands(size_t timestamps) = 0;

  // One submission at a time: the next follows a `wait` that returned true.
  virtual void submit(const Commands& commands) = 0;
  virtual bool wait(std::chrono::milliseconds limit) = 0;
  // Before objects are destroyed, whatever state the device is in.
  virtual void drain() noexcept = 0;
};

std::unique_ptr<Driver> open_driver(uint32_t index, const sfp_device_options& options);

}  // namespace surefoot::gpu
