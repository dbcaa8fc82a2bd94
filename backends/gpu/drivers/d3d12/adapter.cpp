#include "gpu/drivers/d3d12/adapter.h"

#include <algorithm>
#include <bit>

#include "base/memory.h"
#include "base/path.h"
#include "common/device.h"

namespace surefoot::gpu::d3d12 {
namespace {

template <size_t kSize>
void set_text(char (&field)[kSize], std::string_view text) {
  text.copy(field, kSize - 1);
}

// Where no GPU has a driver, WARP also stands in as the display's adapter, and that one lacks the flag.
bool is_software(const DXGI_ADAPTER_DESC1& description) {
  constexpr UINT kMicrosoft = 0x1414;
  constexpr UINT kBasicRenderDriver = 0x8C;
  return (description.Flags & DXGI_ADAPTER_FLAG_SOFTWARE) != 0 ||
         (description.VendorId == kMicrosoft && description.DeviceId == kBasicRenderDriver);
}

std::string driver_version(IDXGIAdapter& adapter) {
  LARGE_INTEGER version = {};
  if (FAILED(adapter.CheckInterfaceSupport(__uuidof(IDXGIDevice), &version))) return "of unknown version";
  const auto parts = std::bit_cast<std::array<uint16_t, 4>>(version.QuadPart);
  return formatted("version {}.{}.{}.{}", parts[3], parts[2], parts[1], parts[0]);
}

// Byte by byte, as Vulkan and CUDA give it.
std::string card_name(LUID luid) {
  std::string name = "luid:";
  for (const uint8_t byte : std::bit_cast<std::array<uint8_t, sizeof luid>>(luid)) name += formatted("{:02x}", byte);
  return name;
}

}  // namespace

std::vector<ComPtr<IDXGIAdapter3>> adapters_by_preference() {
  ComPtr<IDXGIFactory6> factory;
  const HRESULT created = Api::shared().create_factory(IID_PPV_ARGS(factory.GetAddressOf()));
  if (created == E_NOINTERFACE) fail(SF_ERROR_DEVICE, "the Direct3D back end needs Windows 10 version 1803 or later");
  check(created, "start");
  std::vector<ComPtr<IDXGIAdapter3>> adapters;
  for (UINT index = 0;; ++index) {
    ComPtr<IDXGIAdapter3> adapter;
    const HRESULT result = factory->EnumAdapterByGpuPreference(index, DXGI_GPU_PREFERENCE_HIGH_PERFORMANCE,
                                                               IID_PPV_ARGS(adapter.GetAddressOf()));
    if (result == DXGI_ERROR_NOT_FOUND) return adapters;
    check(result, "list the GPUs");
    adapters.push_back(adapter);
  }
}

Adapter::Adapter(ComPtr<IDXGIAdapter3> listed) : handle(std::move(listed)) {
  const HRESULT result =
      Api::shared().create_device(handle.Get(), D3D_FEATURE_LEVEL_11_0, IID_PPV_ARGS(device.GetAddressOf()));
  DXGI_ADAPTER_DESC1 description = {};
  check(handle->GetDesc1(&description), "describe a GPU");
  set_text(info.name, to_utf8(description.Description));
  set_text(info.driver, driver_version(*handle.Get()));
  set_text(info.card, card_name(description.AdapterLuid));
  info.vendor = description.VendorId;
  info.kind = is_software(description) ? SFP_DEVICE_SOFTWARE : SFP_DEVICE_DISCRETE;

  if (result == DXGI_ERROR_UNSUPPORTED) {
    set_text(info.objection, "its driver has no Direct3D 12; update it, if its maker has a newer one");
    return;
  }
  try {
    check(result, "open the device");
    open(description);
  } catch (const Error& error) {
    set_text(info.objection, error.what());
    info.objection_may_pass = 1;
  }
}

void Adapter::open(const DXGI_ADAPTER_DESC1& description) {
  D3D12_FEATURE_DATA_ARCHITECTURE architecture = {};
  check(device->CheckFeatureSupport(D3D12_FEATURE_ARCHITECTURE, &architecture, sizeof architecture), "describe a GPU");
  info.total_bytes = description.DedicatedVideoMemory;
  info.free_bytes = spare_budget();
  if (architecture.UMA != FALSE) {
    if (info.kind != SFP_DEVICE_SOFTWARE) info.kind = SFP_DEVICE_INTEGRATED;
    info.features = SFP_FEATURE_UNIFIED_MEMORY;
    info.total_bytes += description.DedicatedSystemMemory + description.SharedSystemMemory;
    info.free_bytes = std::min(info.free_bytes, available_memory());
  }

  // Every driver takes a buffer of a quarter of the GPU's own memory, within these bounds. It may take a larger one.
  constexpr uint64_t kLeastPromised = uint64_t{128} << 20;
  constexpr uint64_t kMostPromised = uint64_t{2} << 30;
  const uint64_t quarter = architecture.UMA != FALSE ? 0 : description.DedicatedVideoMemory / 4;
  limits = {.binding_bytes = std::clamp(quarter, kLeastPromised, kMostPromised),
            .buffer_bytes = kMostPromised,
            .groups_along_x = 65535,
            .group_threads = 1024};
}

uint64_t Adapter::spare_budget() const {
  DXGI_QUERY_VIDEO_MEMORY_INFO memory = {};
  check(handle->QueryVideoMemoryInfo(0, DXGI_MEMORY_SEGMENT_GROUP_LOCAL, &memory), "ask for the memory budget");
  return memory.Budget - std::min(memory.Budget, memory.CurrentUsage);
}

}  // namespace surefoot::gpu::d3d12

std::vector<sfp_device_info> surefoot::backend::list_devices() {
  std::vector<sfp_device_info> devices;
  for (const auto& adapter : gpu::d3d12::adapters_by_preference()) devices.push_back(gpu::d3d12::Adapter(adapter).info);
  return devices;
}
