// The host's processor, memory and clock, for back ends that run on them.
#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "common/device.h"
#include "common/slots.h"
#include "surefoot/plugin.h"

namespace surefoot::backend {

sfp_device_info host_device(std::string_view name);

// Fails with SF_ERROR_OUT_OF_MEMORY if a new page of the KV cache would leave the machine next to nothing. Systems
// that overcommit would grant it, and end the process when it is touched.
void require_room_for_page(uint64_t bytes);

using Clock = std::chrono::steady_clock;

// `start` and `end` count from the start of the step.
sfp_timing timing_of(std::string_view kernel, sfp_id op, Clock::duration start, Clock::duration end);

// A device whose tensors are the host's memory. They start as zeros.
class HostDevice : public Device {
 public:
  sfp_id create_tensor(uint64_t bytes) final;
  void write_tensor(sfp_id tensor, std::span<const std::byte> from) final;
  void read_tensor(sfp_id tensor, std::span<std::byte> into) final;
  void free_tensor(sfp_id tensor) final { tensors_.remove(tensor); }

 protected:
  // For each op, the memory of the tensor that it is bound to, or null.
  [[nodiscard]] std::vector<std::byte*> bound_tensors(const sfp_graph& graph, const sfp_binding& binding) const;

 private:
  [[nodiscard]] std::byte* first_bytes(sfp_id tensor, uint64_t count) const;

  Slots<std::vector<std::byte>> tensors_;
};

}  // namespace surefoot::backend
