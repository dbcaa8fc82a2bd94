#include "gpu/drivers/d3d12/buffer.h"

#include "base/error.h"
#include "gpu/context.h"

namespace surefoot::gpu::d3d12 {
namespace {

constexpr D3D12_RANGE kNoBytes = {0, 0};

}  // namespace

Direct3DBuffer::Direct3DBuffer(const Adapter& adapter, uint64_t bytes, Memory use) : use_(use) {
  D3D12_HEAP_PROPERTIES heap = {.Type = D3D12_HEAP_TYPE_DEFAULT};
  D3D12_RESOURCE_STATES state = D3D12_RESOURCE_STATE_COMMON;
  if (use == Memory::kUpload) {
    heap.Type = D3D12_HEAP_TYPE_UPLOAD;
    state = D3D12_RESOURCE_STATE_GENERIC_READ;
  } else if (use == Memory::kReadback) {
    heap.Type = D3D12_HEAP_TYPE_READBACK;
    state = D3D12_RESOURCE_STATE_COPY_DEST;
  } else if (use == Memory::kDevice && (adapter.info.features & SFP_FEATURE_UNIFIED_MEMORY) != 0) {
    // The upload heap's memory, without its ban on unordered access.
    heap = adapter.device->GetCustomHeapProperties(0, D3D12_HEAP_TYPE_UPLOAD);
  }

  // A GPU that spills out of its budget is slower than the CPU, so its lack of room should be an error.
  if (const uint64_t spare = has_fixed_state() ? bytes : adapter.spare_budget(); bytes > spare) {
    fail(SF_ERROR_OUT_OF_MEMORY, "out of GPU memory: {} more is needed, and Windows' budget for this program leaves {}",
         formatted_bytes(bytes), formatted_bytes(spare));
  }

  // A shader may read a constant buffer in whole blocks.
  const D3D12_RESOURCE_DESC description = {
      .Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
      .Width = rounded_up(bytes, D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT),
      .Height = 1,
      .DepthOrArraySize = 1,
      .MipLevels = 1,
      .SampleDesc = {.Count = 1},
      .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
      .Flags = use == Memory::kDevice ? D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS : D3D12_RESOURCE_FLAG_NONE};
  const std::string action = formatted("allocate {}", formatted_bytes(bytes));
  adapter.check(adapter.device->CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &description, state, nullptr,
                                                        IID_PPV_ARGS(resource_.GetAddressOf())),
                action);
  if (heap.Type != D3D12_HEAP_TYPE_DEFAULT) {
    adapter.check(resource_->Map(0, is_readback() ? nullptr : &kNoBytes, &mapped_), action);
  }
}

HRESULT Direct3DBuffer::refresh(uint64_t offset, uint64_t bytes) const {
  const D3D12_RANGE range = {offset, offset + bytes};
  void* same = nullptr;
  const HRESULT result = resource_->Map(0, &range, &same);
  if (SUCCEEDED(result)) resource_->Unmap(0, &kNoBytes);
  return result;
}

}  // namespace surefoot::gpu::d3d12
