// A GPU as DXGI lists it, with its Direct3D 12 device.
#pragma once

#include <vector>

#include "gpu/driver.h"
#include "gpu/drivers/d3d12/api.h"

namespace surefoot::gpu::d3d12 {

// The fastest first, by Windows' own ranking.
std::vector<ComPtr<IDXGIAdapter3>> adapters_by_preference();

struct Adapter {
  // One that cannot be used has an objection in its `info`.
  explicit Adapter(ComPtr<IDXGIAdapter3> listed);

  void check(HRESULT result, std::string_view action) const { d3d12::check(result, action, device.Get()); }

  // What is left of this process's budget. Past that Windows moves buffers out to the host's memory, and fails nothing.
  [[nodiscard]] uint64_t spare_budget() const;

  ComPtr<IDXGIAdapter3> handle;
  ComPtr<ID3D12Device> device;
  sfp_device_info info = {};
  Limits limits;

 private:
  void open(const DXGI_ADAPTER_DESC1& description);
};

}  // namespace surefoot::gpu::d3d12
