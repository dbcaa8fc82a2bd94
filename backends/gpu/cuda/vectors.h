// Values of 16 bytes, which one instruction loads or stores.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define SUREFOOT_DEVICE __device__ __forceinline__
#else
#define SUREFOOT_DEVICE inline
#endif

namespace surefoot::gpu::cuda {

template <typename Value>
struct alignas(4 * sizeof(Value)) Four {
  Value items[4];

  SUREFOOT_DEVICE Value& operator[](uint32_t index) { return items[index]; }
  SUREFOOT_DEVICE const Value& operator[](uint32_t index) const { return items[index]; }
};

using Quad = Four<uint32_t>;
using Floats = Four<float>;

}  // namespace surefoot::gpu::cuda
