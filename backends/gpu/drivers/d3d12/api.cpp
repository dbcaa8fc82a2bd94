#include "gpu/drivers/d3d12/api.h"

#include "base/error.h"

namespace surefoot::gpu::d3d12 {
namespace {

std::string removal_in_words(HRESULT reason) {
  switch (reason) {
    case DXGI_ERROR_DEVICE_HUNG:
      return "DXGI_ERROR_DEVICE_HUNG: it took too long over this program's work, and Windows reset it";
    case DXGI_ERROR_DEVICE_RESET:
      return "DXGI_ERROR_DEVICE_RESET: Windows reset it after a bad command, which may have been another program's";
    case DXGI_ERROR_DEVICE_REMOVED:
      return "DXGI_ERROR_DEVICE_REMOVED: it was unplugged or turned off, or its driver was updated";
    case DXGI_ERROR_DRIVER_INTERNAL_ERROR:
      return "DXGI_ERROR_DRIVER_INTERNAL_ERROR: its driver failed; try updating it";
    case DXGI_ERROR_INVALID_CALL:
      return "DXGI_ERROR_INVALID_CALL: Direct3D refused a call";
    case E_OUTOFMEMORY:
      return "E_OUTOFMEMORY: its driver ran out of memory";
    default:
      return formatted("HRESULT {:#010x}", static_cast<uint32_t>(reason));
  }
}

}  // namespace

const Api& Api::shared() {
  static const Api* const api = new Api();
  return *api;
}

void check(HRESULT result, std::string_view action, ID3D12Device* device) {
  if (SUCCEEDED(result)) return;
  if (const HRESULT reason = device != nullptr ? device->GetDeviceRemovedReason() : S_OK; FAILED(reason)) {
    fail(SF_ERROR_DEVICE, "the GPU was lost ({}), so Direct3D could not {}", removal_in_words(reason), action);
  }
  if (result == E_OUTOFMEMORY) fail(SF_ERROR_OUT_OF_MEMORY, "out of GPU memory: Direct3D could not {}", action);
  fail(SF_ERROR_DEVICE, "Direct3D could not {}: HRESULT {:#010x}; try updating the GPU's driver", action,
       static_cast<uint32_t>(result));
}

}  // namespace surefoot::gpu::d3d12
