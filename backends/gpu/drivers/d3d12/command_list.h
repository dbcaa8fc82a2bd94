// A Direct3D command list with its allocator and timestamps. It holds one Direct3DCommands at a time.
#pragma once

#include "gpu/drivers/d3d12/commands.h"

namespace surefoot::gpu::d3d12 {

class CommandList {
 public:
  CommandList(const Adapter& adapter, ID3D12RootSignature* root_signature)
      : adapter_(adapter), root_signature_(root_signature) {}

  [[nodiscard]] bool holds(const Direct3DCommands& commands) const { return serial_ == commands.serial(); }
  [[nodiscard]] ID3D12CommandList* handle() const { return list_.Get(); }

  // The GPU must have ended what it held before.
  void record(const Direct3DCommands& commands);
  // Once the GPU has ended it: shows the host its results, and gives its timestamps in the queue's ticks.
  [[nodiscard]] std::span<const uint64_t> collect() const;

 private:
  void make_room_for_timestamps();
  void add(const Direct3DCommands::Dispatch& dispatch);
  void add(const Direct3DCommands::Copy& copy);
  void add(const Direct3DCommands::Barriers& barriers);
  void add(Direct3DCommands::Timestamp timestamp);

  const Adapter& adapter_;
  ID3D12RootSignature* root_signature_;
  uint64_t serial_ = 0;
  std::vector<Range> results_;

  ComPtr<ID3D12QueryHeap> queries_;
  std::unique_ptr<Direct3DBuffer> ticks_;
  UINT query_room_ = 0;
  UINT query_count_ = 0;

  ComPtr<ID3D12CommandAllocator> allocator_;
  ComPtr<ID3D12GraphicsCommandList> list_;
};

}  // namespace surefoot::gpu::d3d12
