// Quantisation of float weights, bit for bit as GGUF's own tools do it.
#pragma once

#include <cstddef>
#include <span>

#include "quant/format.h"

namespace surefoot {

// Writes whole blocks of Q8_0 or Q4_0. A block with a weight that is not finite gets a scale that is not finite.
void encode(Format format, std::span<const float> weights, std::byte* blocks);

}  // namespace surefoot
