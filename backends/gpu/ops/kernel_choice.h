// The choices in which the families of kernels differ. shaders/ and cuda/ each define these functions.
//
// A kernel has the same name, bindings, parameters and grid in both. Those whose speed matters are tiled for their
// hardware, and take constants of their own.
#pragma once

#include "gpu/context.h"
#include "gpu/matrix_layout.h"

namespace surefoot::gpu {

// One whose first constants say how a matrix lies.
inline Kernel kernel_over(const MatrixLayout& layout, std::string_view name, uint32_t features,
                          std::initializer_list<uint32_t> others) {
  Kernel kernel{name, features, {layout.code_bits, layout.zero, static_cast<uint32_t>(layout.scaling)}};
  for (const uint32_t other : others) kernel.constants.push_back(other);
  return kernel;
}

// A group takes one row, and one tile of one of `matrices`, or the same tile of a gate and of what it gates.
Kernel matvec_kernel(const Context& context, const MatrixLayout& layout, uint32_t matrices, bool gated);

struct TiledKernels {
  Kernel prepare;  // Its features say whether it rounds to bytes or to halves.
  Kernel multiply;
  uint32_t tile_rows;
  uint32_t tile_outputs;
};

// `feature` is the one that the multiply uses, or 0.
TiledKernels tiled_kernels(const Context& context, const MatrixLayout& layout, uint32_t feature, uint32_t rows);

struct AttentionShape {
  uint32_t octets;        // Of a head's features.
  uint32_t span_queries;  // That share a KV head, in a span of the average length.
  bool has_few_rows;
  bool over_frames;
};

struct AttentionKernel {
  Kernel kernel;
  uint32_t queries;  // Of a group.
};

AttentionKernel attention_kernel(const Context& context, const AttentionShape& shape);

}  // namespace surefoot::gpu
