// From the engine's name for a kernel to a function in one of the images.

#include <algorithm>

#include "base/error.h"
#include "gpu/cuda/shapes.h"
#include "gpu/drivers/cuda/images.h"
#include "gpu/drivers/cuda/objects.h"
#include "gpu/ops/parameters.h"

namespace surefoot::gpu::cuda {
namespace {

// An instance's symbol is `stem`, and then its first `compiled` constants, each after an underscore.
struct Family {
  std::string_view name;
  uint32_t features;
  std::string_view source;
  std::string_view stem;
  uint32_t compiled;
  uint32_t threads;
};

constexpr uint32_t kBytes = SFP_FEATURE_INTEGER_DOT;
constexpr uint32_t kTensorCores = SFP_FEATURE_COOPERATIVE_MATRIX;

constexpr Family kFamilies[] = {
    {"matvec", 0, "matvec", "matvec", 3, kMultiplyThreads},
    {"matvec", kBytes, "matvec", "matvec_bytes", 3, kMultiplyThreads},
    {"prepare", 0, "prepare", "prepare", 0, kMultiplyThreads},
    {"prepare", kBytes, "prepare", "prepare_bytes", 0, kMultiplyThreads},
    {"prepare", SFP_FEATURE_FP16, "prepare", "prepare_halves", 0, kMultiplyThreads},
    {"matmul", 0, "matmul", "matmul", 3, kMultiplyThreads},
    {"matmul", kBytes, "matmul", "matmul_bytes", 3, kMultiplyThreads},
    {"matmul", kTensorCores, "tensor_matmul", "tensor_matmul", 3, kMultiplyThreads},
    {"attention", 0, "attention", "attention", 2, kAttentionThreads},
    {"attention", kTensorCores, "flash_attention", "flash_attention", 1, kFlashThreads},
    {"merge", 0, "attention", "merge", 0, kNarrowThreads},
    {"embed", 0, "rows", "embed", 0, kLanes},
    {"kv_write", 0, "rows", "kv_write", 0, kNarrowThreads},
    {"rope", 0, "rows", "rope", 0, kRowThreads},
    {"gate", 0, "rows", "gate", 0, kRowThreads},
    {"select", 0, "rows", "select_rows", 0, kRowThreads},
    {"taps", 0, "rows", "taps", 0, kRowThreads},
    {"rms_norm", 0, "rows", "rms_norm", 0, kRowThreads},
    {"layer_norm", 0, "rows", "layer_norm", 0, kRowThreads},
    {"shortlist", 0, "shortlist", "shortlist", 0, kShortlistThreads},
    {"binary", 0, "tensor_ops", "binary", 0, kTensorGroupThreads},
    {"normalize", 0, "tensor_ops", "normalize", 0, kTensorGroupThreads},
    {"product_dots", 0, "tensor_ops", "product_dots", 0, kTensorGroupThreads},
    {"product_tiles", 0, "tensor_ops", "product_tiles", 0, kTensorGroupThreads},
};

}  // namespace

std::unique_ptr<CudaPipeline> Modules::pipeline_for(const Kernel& kernel) {
  const Family* family = std::ranges::find_if(
      kFamilies, [&](const Family& each) { return each.name == kernel.name && each.features == kernel.features; });
  if (family == std::end(kFamilies)) fail(SF_ERROR_INTERNAL, "there is no CUDA kernel {}", kernel.name);

  const Api& api = context_.api;
  Owned<CUmodule>& module = loaded_[family->source];
  if (!module) {
    const std::span<const Image> images = built().images;
    const void* fatbin = std::ranges::find(images, family->source, &Image::source)->fatbin;
    module = context_.create("load its kernels", api.ModuleUnload, api.ModuleLoadData, fatbin);
  }
  std::string symbol(family->stem);
  for (const uint32_t constant : std::span(kernel.constants).first(family->compiled))
    symbol += formatted("_{}", constant);

  auto pipeline = std::make_unique<CudaPipeline>();
  context_.call("load the kernel " + symbol, api.ModuleGetFunction, &pipeline->function, module.get(), symbol.c_str());
  pipeline->threads = family->threads;
  pipeline->constants.assign(kernel.constants.begin() + family->compiled, kernel.constants.end());
  return pipeline;
}

}  // namespace surefoot::gpu::cuda
