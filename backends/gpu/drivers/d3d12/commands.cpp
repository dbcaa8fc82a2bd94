#include "gpu/drivers/d3d12/commands.h"

#include <algorithm>

namespace surefoot::gpu::d3d12 {

void Direct3DCommands::add(const D3D12_RESOURCE_BARRIER& barrier) {
  if (list_.empty() || !std::holds_alternative<Barriers>(list_.back())) list_.emplace_back(Barriers());
  std::get<Barriers>(list_.back()).push_back(barrier);
}

void Direct3DCommands::require(Range range, D3D12_RESOURCE_STATES state) {
  const Direct3DBuffer& buffer = Direct3DBuffer::of(range);
  if (buffer.has_fixed_state()) return;
  D3D12_RESOURCE_STATES& current = states_.try_emplace(&buffer, state).first->second;
  if (current == state) return;
  D3D12_RESOURCE_BARRIER transition = {.Type = D3D12_RESOURCE_BARRIER_TYPE_TRANSITION};
  transition.Transition = {buffer.resource(), D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, current, state};
  add(transition);
  current = state;
}

// This orders dispatches. A transition lies between one and a copy, and Direct3D itself orders copies to one buffer.
void Direct3DCommands::barrier() {
  if (written_.empty()) return;
  add({.Type = D3D12_RESOURCE_BARRIER_TYPE_UAV});
  written_.clear();
}

void Direct3DCommands::dispatch(const Pipeline& pipeline, Range header, std::span<const Range> bindings,
                                std::span<const uint32_t> parameters, Grid grid) {
  // Direct3D allows a buffer one writer at a time, even where the ranges are apart.
  const Range result = bindings.back();
  if (std::ranges::count(written_, result.buffer) != 0) barrier();
  written_.push_back(result.buffer);
  require(header, D3D12_RESOURCE_STATE_VERTEX_AND_CONSTANT_BUFFER);
  for (const Range binding : bindings) require(binding, D3D12_RESOURCE_STATE_UNORDERED_ACCESS);

  Dispatch dispatch = {static_cast<const Direct3DPipeline&>(pipeline).state.get().Get(), header, {}, {}, grid};
  dispatch.bindings.fill(result);  // So that no root descriptor is unset or stale, whatever the shader uses.
  std::ranges::copy(bindings, dispatch.bindings.begin());
  std::ranges::copy(parameters, dispatch.parameters.begin());
  list_.emplace_back(dispatch);
}

void Direct3DCommands::copy(Range from, Range to) {
  if (from.bytes == 0) return;
  if (from.buffer != to.buffer) {
    require(from, D3D12_RESOURCE_STATE_COPY_SOURCE);
    require(to, D3D12_RESOURCE_STATE_COPY_DEST);
    list_.emplace_back(Copy{from, to.part(0, from.bytes)});
    return;
  }
  // No buffer can be in the states for both ends of a copy.
  for (uint64_t offset = 0; offset < from.bytes; offset += relay_.bytes) {
    const uint64_t bytes = std::min(relay_.bytes, from.bytes - offset);
    copy(from.part(offset, bytes), relay_);
    copy(relay_.part(0, bytes), to.part(offset, bytes));
  }
}

}  // namespace surefoot::gpu::d3d12
