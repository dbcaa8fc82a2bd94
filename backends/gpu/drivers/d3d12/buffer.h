// A buffer with a heap of its own: the engine makes few and large ones.
#pragma once

#include "gpu/drivers/d3d12/adapter.h"

namespace surefoot::gpu::d3d12 {

class Direct3DBuffer final : public Buffer {
 public:
  Direct3DBuffer(const Adapter& adapter, uint64_t bytes, Memory use);

  static const Direct3DBuffer& of(Range range) { return static_cast<const Direct3DBuffer&>(*range.buffer); }

  [[nodiscard]] std::byte* data() const override { return static_cast<std::byte*>(mapped_); }
  [[nodiscard]] ID3D12Resource* resource() const { return resource_.Get(); }

  // Those on the upload and readback heaps must stay in the state that they were made in.
  [[nodiscard]] bool has_fixed_state() const { return use_ == Memory::kUpload || use_ == Memory::kReadback; }
  [[nodiscard]] bool is_readback() const { return use_ == Memory::kReadback; }

  // Lets the host see what the GPU wrote there. On some Arm processors only mapping drops the stale cache lines.
  [[nodiscard]] HRESULT refresh(uint64_t offset, uint64_t bytes) const;

 private:
  Memory use_;
  ComPtr<ID3D12Resource> resource_;
  void* mapped_ = nullptr;
};

}  // namespace surefoot::gpu::d3d12
