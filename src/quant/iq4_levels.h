// What the codes of GGUF's IQ4 formats stand for. The CUDA kernels include this too, and matrix.glsl has a copy.
#pragma once

#include <array>
#include <cstdint>

namespace surefoot {

// From -127 to 113, with 128 added.
inline constexpr std::array<uint8_t, 16> kIq4Levels = {1,   24,  45,  63,  79,  93,  106, 118,
                                                       129, 141, 153, 166, 181, 197, 217, 241};

}  // namespace surefoot
