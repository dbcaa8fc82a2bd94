#include "gpu/drivers/d3d12/command_list.h"

#include <utility>

#include "gpu/context.h"

namespace surefoot::gpu::d3d12 {
namespace {

constexpr std::string_view kRecord = "record commands";

static_assert(kBindingAlignment % D3D12_RAW_UAV_SRV_BYTE_ALIGNMENT == 0 &&
              kBindingAlignment % D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT == 0);

D3D12_GPU_VIRTUAL_ADDRESS address_of(Range range) {
  return Direct3DBuffer::of(range).resource()->GetGPUVirtualAddress() + range.offset;
}

}  // namespace

void CommandList::make_room_for_timestamps() {
  if (query_count_ <= query_room_) return;
  query_room_ = 0;
  const D3D12_QUERY_HEAP_DESC description = {.Type = D3D12_QUERY_HEAP_TYPE_TIMESTAMP, .Count = query_count_};
  adapter_.check(adapter_.device->CreateQueryHeap(&description, IID_PPV_ARGS(queries_.ReleaseAndGetAddressOf())),
                 kRecord);
  ticks_ = std::make_unique<Direct3DBuffer>(adapter_, query_count_ * sizeof(uint64_t), Memory::kReadback);
  query_room_ = query_count_;
}

void CommandList::record(const Direct3DCommands& commands) {
  // A list that failed to record cannot be reset, so after a failure both are made anew.
  if (std::exchange(serial_, 0) == 0) {
    list_.Reset();
    adapter_.check(adapter_.device->CreateCommandAllocator(D3D12_COMMAND_LIST_TYPE_DIRECT,
                                                           IID_PPV_ARGS(allocator_.ReleaseAndGetAddressOf())),
                   kRecord);
    adapter_.check(adapter_.device->CreateCommandList(0, D3D12_COMMAND_LIST_TYPE_DIRECT, allocator_.Get(), nullptr,
                                                      IID_PPV_ARGS(list_.GetAddressOf())),
                   kRecord);
  } else {
    adapter_.check(allocator_->Reset(), kRecord);
    adapter_.check(list_->Reset(allocator_.Get(), nullptr), kRecord);
  }
  results_.clear();
  query_count_ = commands.timestamp_count();
  make_room_for_timestamps();
  list_->SetComputeRootSignature(root_signature_);
  for (const Direct3DCommands::Command& command : commands.list()) {
    std::visit([this](const auto& each) { add(each); }, command);
  }
  if (query_count_ > 0) {
    list_->ResolveQueryData(queries_.Get(), D3D12_QUERY_TYPE_TIMESTAMP, 0, query_count_, ticks_->resource(), 0);
    results_.push_back({ticks_.get(), 0, query_count_ * sizeof(uint64_t)});
  }
  adapter_.check(list_->Close(), kRecord);
  serial_ = commands.serial();
}

void CommandList::add(const Direct3DCommands::Dispatch& dispatch) {
  list_->SetPipelineState(dispatch.pipeline);
  list_->SetComputeRoot32BitConstants(kRootParameters, kMaxParameters, dispatch.parameters.data(), 0);
  list_->SetComputeRootConstantBufferView(kRootHeader, address_of(dispatch.header));
  std::array<uint32_t, kBoundsWords> bounds = {};
  for (UINT i = 0; i < kRootBindings; ++i) {
    list_->SetComputeRootUnorderedAccessView(kRootFirstBinding + i, address_of(dispatch.bindings[i]));
    bounds[i] = static_cast<uint32_t>(rounded_up(dispatch.bindings[i].bytes, 16));
  }
  list_->SetComputeRoot32BitConstants(kRootBounds, kBoundsWords, bounds.data(), 0);
  list_->Dispatch(dispatch.grid[0], dispatch.grid[1], dispatch.grid[2]);
}

void CommandList::add(const Direct3DCommands::Copy& copy) {
  const Direct3DBuffer& to = Direct3DBuffer::of(copy.to);
  list_->CopyBufferRegion(to.resource(), copy.to.offset, Direct3DBuffer::of(copy.from).resource(), copy.from.offset,
                          copy.from.bytes);
  if (to.is_readback()) results_.push_back(copy.to);
}

void CommandList::add(const Direct3DCommands::Barriers& barriers) {
  list_->ResourceBarrier(static_cast<UINT>(barriers.size()), barriers.data());
}

void CommandList::add(Direct3DCommands::Timestamp timestamp) {
  list_->EndQuery(queries_.Get(), D3D12_QUERY_TYPE_TIMESTAMP, timestamp.index);
}

std::span<const uint64_t> CommandList::collect() const {
  for (const Range result : results_) {
    adapter_.check(Direct3DBuffer::of(result).refresh(result.offset, result.bytes), "read results");
  }
  if (query_count_ == 0) return {};
  return {reinterpret_cast<const uint64_t*>(ticks_->data()), query_count_};
}

}  // namespace surefoot::gpu::d3d12
