#include "common/host.h"

#include <algorithm>

#include "base/error.h"
#include "base/memory.h"
#include "common/shape.h"

namespace surefoot::backend {
namespace {

constexpr uint64_t kLeftForTheHost = uint64_t{32} << 20;

}  // namespace

sfp_device_info host_device(std::string_view name) {
  sfp_device_info info{.free_bytes = available_memory()};
  name.copy(info.name, sizeof info.name - 1);
  return info;
}

void require_room_for_page(uint64_t bytes) {
  const uint64_t available = available_memory();
  if (bytes + kLeftForTheHost > available) {
    fail(SF_ERROR_OUT_OF_MEMORY,
         "out of memory: the context needs {} more and only {} is left; set a shorter context length",
         formatted_bytes(bytes), formatted_bytes(available));
  }
}

sfp_timing timing_of(std::string_view kernel, sfp_id op, Clock::duration start, Clock::duration end) {
  const auto nanoseconds = [](std::chrono::nanoseconds time) { return static_cast<uint64_t>(time.count()); };
  sfp_timing timing{.ops = {op, SFP_NONE, SFP_NONE, SFP_NONE},
                    .start_ns = nanoseconds(start),
                    .duration_ns = nanoseconds(end - start)};
  kernel.copy(timing.kernel, sizeof timing.kernel - 1);
  return timing;
}

sfp_id HostDevice::create_tensor(uint64_t bytes) {
  constexpr uint64_t kWorthAsking = uint64_t{1} << 20;  // Asking the system takes longer than a small op does.
  if (bytes >= kWorthAsking && bytes + kLeftForTheHost > available_memory()) {
    fail(SF_ERROR_OUT_OF_MEMORY, "out of memory: a tensor needs {} and only {} is left", formatted_bytes(bytes),
         formatted_bytes(available_memory()));
  }
  return tensors_.add(static_cast<size_t>(bytes));
}

void HostDevice::write_tensor(sfp_id tensor, std::span<const std::byte> from) {
  std::ranges::copy(from, first_bytes(tensor, from.size()));
}

void HostDevice::read_tensor(sfp_id tensor, std::span<std::byte> into) {
  std::copy_n(first_bytes(tensor, into.size()), into.size(), into.begin());
}

std::vector<std::byte*> HostDevice::bound_tensors(const sfp_graph& graph, const sfp_binding& binding) const {
  std::vector<std::byte*> memory(graph.op_count);
  for (sfp_id id = 0; binding.tensors != nullptr && id < graph.op_count; ++id) {
    if (binding.tensors[id] == SFP_NONE) continue;
    const sfp_op& op = graph.ops[id];
    if (op.rows != SFP_ROWS_FIXED) fail(SF_ERROR_INTERNAL, "op {} is bound to a tensor but has no fixed rows", op.name);
    memory[id] = first_bytes(binding.tensors[id], tensor_bytes(op));
  }
  return memory;
}

std::byte* HostDevice::first_bytes(sfp_id tensor, uint64_t count) const {
  std::vector<std::byte>& bytes = tensors_.at(tensor);
  if (count > bytes.size()) fail(SF_ERROR_INTERNAL, "a tensor of {} bytes is taken to have {}", bytes.size(), count);
  return bytes.data();
}

}  // namespace surefoot::backend
