// The shaders' tiles, within the least that Vulkan and Direct3D promise.

#include "gpu/ops/kernel_choice.h"

#include <algorithm>
#include <bit>

#include "gpu/ops/lowering.h"

namespace surefoot::gpu {

Kernel matvec_kernel(const Context& context, const MatrixLayout& layout, uint32_t matrices, bool gated) {
  const bool has_codes = layout.code_bits <= 8;
  const uint32_t features = context.features(SFP_FEATURE_SUBGROUPS | (has_codes ? SFP_FEATURE_INTEGER_DOT : 0));
  // More threads put more loads in flight, where the row is long enough to give each some.
  const uint32_t threads = layout.runs >= 32 && context.limits().group_threads >= 256 ? 256 : 128;
  // A thread fetches some 128 bytes of codes at a time. Floats for more than 32 runs would not fit in shared memory.
  uint32_t own_runs = std::clamp((gated ? 2 : 4) / std::max(layout.code_bits / 4, 1U), 1U,
                                 groups_for(layout.runs, threads / kTileRows));
  if ((features & SFP_FEATURE_INTEGER_DOT) == 0) own_runs = std::min(own_runs, 32 * kTileRows / threads);
  return kernel_over(layout, "matvec", features,
                     {threads, layout.columns % 4 == 0 ? 1U : 0U, matrices, gated ? 1U : 0U, threads, own_runs});
}

TiledKernels tiled_kernels(const Context& context, const MatrixLayout& layout, uint32_t feature, uint32_t rows) {
  const bool cooperative = feature == SFP_FEATURE_COOPERATIVE_MATRIX;
  const uint32_t small = cooperative ? 32 : 16;
  const uint32_t tile_rows = rows > 2 * small ? 4 * small : small;
  const uint32_t rounding = cooperative ? uint32_t{SFP_FEATURE_FP16} : feature;
  const auto [m, n, k] = context.limits().cooperative_shape;
  const uint32_t lanes = context.driver().info().subgroup_size;
  return {.prepare = Kernel{"prepare",
                            rounding | context.features(SFP_FEATURE_SUBGROUPS),
                            {tile_rows, layout.columns % 4 == 0 ? 1U : 0U}},
          .multiply = cooperative ? kernel_over(layout, "matmul", feature, {tile_rows, m, n, k, 4 * lanes, lanes})
                                  : kernel_over(layout, "matmul", feature, {tile_rows}),
          .tile_rows = tile_rows,
          .tile_outputs = 64};
}

// A group's queries take up to 8 KiB of shared memory, and its 64 threads share out the head's octets.
AttentionKernel attention_kernel(const Context& context, const AttentionShape& shape) {
  const uint32_t queries = std::min(std::bit_ceil(shape.span_queries), shape.octets > 16 ? 8U : 16U);
  const uint32_t lanes = std::min(std::bit_floor(64 / shape.octets), 16U);
  const uint32_t query_lanes = std::min(lanes, queries);
  return {Kernel{"attention",
                 context.features(SFP_FEATURE_SUBGROUPS),
                 {shape.octets, queries, query_lanes, lanes / query_lanes, shape.over_frames ? 1U : 0U}},
          queries};
}

}  // namespace surefoot::gpu
