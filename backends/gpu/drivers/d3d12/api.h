// Direct3D 12's entry points, and its failures in words.
//
// The libraries are opened at run time and from the system's folder alone, where imports would look beside the module.
#pragma once

#include <d3d12.h>
#include <dxgi1_6.h>
#include <wrl/client.h>

#include <string_view>

#include "base/library.h"

namespace surefoot::gpu::d3d12 {

using Microsoft::WRL::ComPtr;

// It stays loaded for the rest of the process, since drivers keep threads of their own.
class Api {
  Api() = default;

  Library dxgi_{"dxgi.dll"};
  Library d3d12_{"d3d12.dll"};

 public:
  static const Api& shared();

  decltype(&CreateDXGIFactory1) create_factory =
      reinterpret_cast<decltype(create_factory)>(dxgi_.symbol("CreateDXGIFactory1"));
  PFN_D3D12_CREATE_DEVICE create_device = reinterpret_cast<decltype(create_device)>(d3d12_.symbol("D3D12CreateDevice"));
  decltype(&D3D12SerializeRootSignature) serialize_root_signature =
      reinterpret_cast<decltype(serialize_root_signature)>(d3d12_.symbol("D3D12SerializeRootSignature"));
};

// Fails unless `result` is a success. If `device` has been removed, the message gives the reason for that instead.
void check(HRESULT result, std::string_view action, ID3D12Device* device = nullptr);

}  // namespace surefoot::gpu::d3d12
