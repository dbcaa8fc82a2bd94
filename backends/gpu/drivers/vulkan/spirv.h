// The shaders, as SPIR-V. The build writes the list.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace surefoot::gpu::vulkan {

struct Spirv {
  std::string_view name;
  uint32_t features;
  std::span<const uint32_t> words;
};

std::span<const Spirv> all_spirv();

}  // namespace surefoot::gpu::vulkan
