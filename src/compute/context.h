// Tensors, and running a small graph over them: on the chosen device, or else on the CPU with a reason.
//
// No program reads and writes one buffer. A result that replaces an input goes into a spare buffer, and takes the
// input's place only once the call can no longer fail. So a failed call may be run again, here or by the app.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compute/workspace.h"
#include "devices/choice.h"
#include "graph/shape.h"

namespace surefoot::compute {

class Context;

// Any thread may use it.
class Array {
 public:
  // Zeros that stay on the device or, given `memory`, the caller's values.
  Array(std::shared_ptr<Context> context, const Shape& shape, Format format, std::byte* memory = nullptr);
  ~Array();
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  [[nodiscard]] const std::shared_ptr<Context>& context() const { return context_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] size_t bytes() const { return info(format_).bytes_for(shape_.elements()); }
  // Such as "F16 [3, 150]".
  [[nodiscard]] std::string spelled() const;

 private:
  friend class Context;

  // Its buffers in one workspace.
  struct Copy {
    sfp_id buffer = SFP_NONE;
    sfp_id spare = SFP_NONE;
    bool is_current = false;  // Never, if the values are the caller's memory.
  };

  std::shared_ptr<Context> context_;
  Shape shape_;
  Format format_;
  std::byte* memory_;
  // The context's mutex guards these. Where no copy is current, the values are zeros.
  mutable std::array<Copy, 2> copies_;
};

// A graph whose first ops are inputs, one for each of `inputs`, and whose last op goes to `out`.
struct Call {
  std::string_view name;
  Graph graph;
  std::vector<const Array*> inputs;
  Array* out = nullptr;
};

class Context {
 public:
  Context(DeviceRequest request, const Events& events);

  [[nodiscard]] const std::string& device_id() const { return workspaces_[kChosen]->id(); }

  // Each takes exactly the array's bytes.
  void write(Array& array, std::span<const std::byte> from);
  void read(const Array& array, std::span<std::byte> into);

  void run(const Call& call);

 private:
  friend class Array;

  // Indices of workspaces and of copies.
  static constexpr size_t kChosen = 0;
  static constexpr size_t kStandIn = 1;

  void reserve(Array& array);
  void release(Array& array) noexcept;

  // Calls `action(place)` for the chosen device and, if that fails, for the CPU. `describe()` names the work.
  template <typename Describe, typename Action>
  void somewhere(const Describe& describe, const Action& action);
  // Calls `action(device)`, unless the device has failed, and notes if it does now.
  template <typename Action>
  void on_device(size_t place, const Action& action);
  void open_stand_in();

  void allocate(size_t place, const Array& array, sfp_id& buffer);
  void upload(size_t place, const Array& array, std::span<const std::byte> from);
  void download(const Array& array, std::span<std::byte> into);
  void bring(size_t place, const Array& array);
  void run_in(size_t place, const Call& call);
  void deliver(size_t place, const Call& call, sfp_id result);

  DeviceRequest request_;
  Events events_;
  std::mutex mutex_;
  std::array<std::optional<Workspace>, 2> workspaces_;
  std::string failure_;  // Why the chosen device is of no more use, once it is not.
};

}  // namespace surefoot::compute
