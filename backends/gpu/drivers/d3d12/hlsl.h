// The base shaders, as HLSL. The build writes the list.
//
// The header is b0, the parameters are b1, the sizes of the bindings are b2, and binding N is uN. Constant N is the
// macro SPIRV_CROSS_CONSTANT_ID_N.
#pragma once

#include <span>
#include <string_view>

namespace surefoot::gpu::d3d12 {

struct Hlsl {
  std::string_view name;
  std::string_view text;
};

std::span<const Hlsl> all_hlsl();

}  // namespace surefoot::gpu::d3d12
