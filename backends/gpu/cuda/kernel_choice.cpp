// Which instance of each CUDA kernel serves a shape.

#include "gpu/ops/kernel_choice.h"

#include <algorithm>
#include <bit>

#include "gpu/cuda/shapes.h"

namespace surefoot::gpu {

Kernel matvec_kernel(const Context& context, const MatrixLayout& layout, uint32_t matrices, bool gated) {
  const uint32_t features = layout.code_bits <= 8 ? context.features(SFP_FEATURE_INTEGER_DOT) : 0;
  return kernel_over(layout, "matvec", features, {matrices, gated ? 1U : 0U});
}

TiledKernels tiled_kernels(const Context& /*context*/, const MatrixLayout& layout, uint32_t feature,
                           uint32_t /*rows*/) {
  return {
      .prepare = Kernel{"prepare", feature == SFP_FEATURE_COOPERATIVE_MATRIX ? uint32_t{SFP_FEATURE_FP16} : feature},
      .multiply = kernel_over(layout, "matmul", feature, {}),
      .tile_rows = cuda::kTileTokens,
      .tile_outputs = cuda::kTileOutputs};
}

AttentionKernel attention_kernel(const Context& context, const AttentionShape& shape) {
  const uint32_t over_frames = shape.over_frames ? 1 : 0;
  const uint32_t tensor_cores = context.features(SFP_FEATURE_COOPERATIVE_MATRIX);
  // A page of wider heads would not fit in the 48 KiB of shared memory that every chip gives a block.
  if (tensor_cores != 0 && !shape.has_few_rows && shape.span_queries > 8 && shape.octets <= 16) {
    const auto octets = static_cast<uint32_t>(std::max<uint64_t>(rounded_up(shape.octets, 4), 8));
    return {Kernel{"attention", tensor_cores, {octets, over_frames}}, cuda::kFlashQueries};
  }
  // Wide heads leave registers for no more than 4.
  const uint32_t queries = shape.span_queries == 1 ? 1 : shape.span_queries <= 4 || shape.octets > 16 ? 4 : 8;
  return {Kernel{"attention", 0, {std::max(std::bit_ceil(shape.octets), 8U), queries, over_frames}}, queries};
}

}  // namespace surefoot::gpu
