// Turns kernels into pipelines, all with one root signature.
#pragma once

#include <future>
#include <mutex>

#include "gpu/drivers/d3d12/adapter.h"
#include "gpu/drivers/d3d12/shader_store.h"

namespace surefoot::gpu::d3d12 {

// u1 to u7. Shader Model 5.0 at feature level 11.0 has no u8.
inline constexpr UINT kRootBindings = 7;
// The size of each, and a zero: see prelude.hlsli.
inline constexpr UINT kBoundsWords = 8;

enum RootParameter : UINT { kRootParameters, kRootBounds, kRootHeader, kRootFirstBinding };

// It may still be compiling.
struct Direct3DPipeline final : Pipeline {
  std::shared_future<ComPtr<ID3D12PipelineState>> state;
};

// Direct3D's compiler takes seconds over a large shader, so several compile at once, and what they give is kept.
class PipelineMaker {
 public:
  PipelineMaker(const Adapter& adapter, const char* cache_folder);

  [[nodiscard]] ID3D12RootSignature* root_signature() const { return root_signature_.Get(); }

  std::unique_ptr<Pipeline> start(const Kernel& kernel, size_t bindings);
  // Waits for all that were started, and fails if one did.
  void finish();

 private:
  ComPtr<ID3D12PipelineState> make(const std::string& name, const std::string& source);

  const Adapter& adapter_;
  ComPtr<ID3D12RootSignature> root_signature_;
  std::mutex mutex_;  // Of the store.
  ShaderStore store_;
  std::vector<std::shared_future<ComPtr<ID3D12PipelineState>>> unfinished_;
};

}  // namespace surefoot::gpu::d3d12
