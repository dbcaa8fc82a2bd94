#include "checkpoint/gguf_formats.h"

#include <array>

#include "quant/format.h"

namespace surefoot {
namespace {

// The types that quant/ does not describe.
constexpr std::array kOtherFormats = {
    GgufFormat{9, "Q8_1", 32, 36},     GgufFormat{15, "Q8_K", 256, 292},   GgufFormat{16, "IQ2_XXS", 256, 66},
    GgufFormat{17, "IQ2_XS", 256, 74}, GgufFormat{18, "IQ3_XXS", 256, 98}, GgufFormat{19, "IQ1_S", 256, 50},
    GgufFormat{21, "IQ3_S", 256, 110}, GgufFormat{22, "IQ2_S", 256, 82},   GgufFormat{24, "I8", 1, 1},
    GgufFormat{25, "I16", 1, 2},       GgufFormat{26, "I32", 1, 4},        GgufFormat{27, "I64", 1, 8},
    GgufFormat{28, "F64", 1, 8},       GgufFormat{29, "IQ1_M", 256, 56},   GgufFormat{34, "TQ1_0", 256, 54},
    GgufFormat{35, "TQ2_0", 256, 66},  GgufFormat{39, "MXFP4", 32, 17},    GgufFormat{40, "NVFP4", 64, 36},
    GgufFormat{41, "Q1_0", 128, 18},
};

}  // namespace

std::optional<GgufFormat> gguf_format(uint32_t type) {
  if (const std::optional<Format> format = format_numbered(type)) {
    const FormatInfo& known = info(*format);
    return GgufFormat{type, known.name, known.block_weights, known.block_bytes};
  }
  for (const GgufFormat& other : kOtherFormats) {
    if (other.type == type) return other;
  }
  return std::nullopt;
}

}  // namespace surefoot
