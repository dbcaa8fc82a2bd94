#include "gpu/drivers/d3d12/pipeline.h"

#include <d3dcompiler.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/gpu_drivers.h"
#include "gpu/drivers/d3d12/hlsl.h"

namespace surefoot::gpu::d3d12 {
namespace {

constexpr const char* kProfile = "cs_5_0";
constexpr UINT kCompilerFlags = D3DCOMPILE_OPTIMIZATION_LEVEL1;
constexpr unsigned kMostCompilers = 8;

std::string source_for(const Kernel& kernel) {
  const std::span<const Hlsl> all = all_hlsl();
  const auto found = std::ranges::find(all, kernel.name, &Hlsl::name);
  if (found == all.end() || kernel.features != 0) {
    fail(SF_ERROR_INTERNAL, "this build has no shader {} for features {:#x}", kernel.name, kernel.features);
  }
  std::string source;
  for (size_t i = 0; i < kernel.constants.size(); ++i) {
    source += formatted("#define SPIRV_CROSS_CONSTANT_ID_{} {}u\n", i, kernel.constants[i]);
  }
  return source.append(found->text);
}

std::string_view bytes_in(const ComPtr<ID3DBlob>& blob) {
  if (blob.Get() == nullptr) return {};
  return {static_cast<const char*>(blob->GetBufferPointer()), blob->GetBufferSize()};
}

std::string compile(const std::string& name, const std::string& source) {
  static const Library* const compiler = new Library("d3dcompiler_47.dll");
  ComPtr<ID3DBlob> code;
  ComPtr<ID3DBlob> messages;
  const HRESULT result = reinterpret_cast<pD3DCompile>(compiler->symbol("D3DCompile"))(
      source.data(), source.size(), name.c_str(), nullptr, nullptr, "main", kProfile, kCompilerFlags, 0,
      code.GetAddressOf(), messages.GetAddressOf());
  if (SUCCEEDED(result)) return std::string(bytes_in(code));
  if (result == E_OUTOFMEMORY) throw std::bad_alloc();
  // Warnings come first.
  std::string_view text = bytes_in(messages);
  if (const size_t error = text.find("error "); error != std::string_view::npos) text.remove_prefix(error);
  fail(SF_ERROR_DEVICE, "d3dcompiler_47.dll could not compile the shader {} (HRESULT {:#010x}): {}", name,
       static_cast<uint32_t>(result), text.substr(0, text.find_first_of(std::string_view("\n\0", 2))));
}

// The bindings lie in the root, which needs no descriptor heaps and is the same at every tier of hardware.
ComPtr<ID3D12RootSignature> create_root_signature(const Adapter& adapter) {
  static_assert(kMaxParameters + kBoundsWords + (2 * (1 + kRootBindings)) <= D3D12_MAX_ROOT_COST,
                "an address takes two words");
  std::array<D3D12_ROOT_PARAMETER, kRootFirstBinding + kRootBindings> parameters = {};
  parameters[kRootParameters].ParameterType = D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS;
  parameters[kRootParameters].Constants = {.ShaderRegister = 1, .Num32BitValues = kMaxParameters};
  parameters[kRootBounds].ParameterType = D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS;
  parameters[kRootBounds].Constants = {.ShaderRegister = 2, .Num32BitValues = kBoundsWords};
  parameters[kRootHeader].ParameterType = D3D12_ROOT_PARAMETER_TYPE_CBV;
  parameters[kRootHeader].Descriptor = {.ShaderRegister = 0};
  for (UINT i = 0; i < kRootBindings; ++i) {
    parameters[kRootFirstBinding + i].ParameterType = D3D12_ROOT_PARAMETER_TYPE_UAV;
    parameters[kRootFirstBinding + i].Descriptor = {.ShaderRegister = i + 1};
  }
  const D3D12_ROOT_SIGNATURE_DESC description = {static_cast<UINT>(parameters.size()), parameters.data()};

  constexpr std::string_view kAction = "create a root signature";
  ComPtr<ID3DBlob> blob;
  check(
      Api::shared().serialize_root_signature(&description, D3D_ROOT_SIGNATURE_VERSION_1, blob.GetAddressOf(), nullptr),
      kAction);
  ComPtr<ID3D12RootSignature> signature;
  adapter.check(adapter.device->CreateRootSignature(0, blob->GetBufferPointer(), blob->GetBufferSize(),
                                                    IID_PPV_ARGS(signature.GetAddressOf())),
                kAction);
  return signature;
}

}  // namespace

PipelineMaker::PipelineMaker(const Adapter& adapter, const char* cache_folder)
    : adapter_(adapter),
      root_signature_(create_root_signature(adapter)),
      store_(cache_folder, formatted("{} {} {}", kProfile, kCompilerFlags, shader_compiler_stamp())) {}

std::unique_ptr<Pipeline> PipelineMaker::start(const Kernel& kernel, size_t bindings) {
  if (bindings > kRootBindings) fail(SF_ERROR_INTERNAL, "the shader {} has {} bindings", kernel.name, bindings);
  const size_t compilers = std::clamp(std::thread::hardware_concurrency(), 1U, kMostCompilers);
  if (unfinished_.size() >= compilers) unfinished_[unfinished_.size() - compilers].wait();
  auto pipeline = std::make_unique<Direct3DPipeline>();
  pipeline->state =
      std::async(std::launch::async, &PipelineMaker::make, this, std::string(kernel.name), source_for(kernel)).share();
  unfinished_.push_back(pipeline->state);
  return pipeline;
}

void PipelineMaker::finish() {
  for (const auto& state : std::exchange(unfinished_, {})) static_cast<void>(state.get());
}

ComPtr<ID3D12PipelineState> PipelineMaker::make(const std::string& name, const std::string& source) {
  std::unique_lock lock(mutex_);
  std::string bytecode = store_.find(source);
  if (bytecode.empty()) {
    lock.unlock();
    bytecode = compile(name, source);
    lock.lock();
    store_.add(source, bytecode);
  }
  lock.unlock();

  const D3D12_COMPUTE_PIPELINE_STATE_DESC description = {.pRootSignature = root_signature_.Get(),
                                                         .CS = {bytecode.data(), bytecode.size()}};
  ComPtr<ID3D12PipelineState> state;
  adapter_.check(adapter_.device->CreateComputePipelineState(&description, IID_PPV_ARGS(state.GetAddressOf())),
                 formatted("compile the shader {}", name));
  return state;
}

}  // namespace surefoot::gpu::d3d12
