// The compiled kernels, which the build embeds.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace surefoot::gpu::cuda {

// One source's machine code for each architecture, and its PTX.
struct Image {
  std::string_view source;
  const void* fatbin;
};

// An architecture is ten times a compute capability: 86 is 8.6.
struct Built {
  int toolkit;                        // Its major version.
  std::span<const int> machine_code;  // In rising order.
  int ptx;
  std::span<const Image> images;
};

Built built();

}  // namespace surefoot::gpu::cuda
