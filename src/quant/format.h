// The formats that weights are stored in. A row of a matrix is a whole number of blocks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace surefoot {

// The values are GGUF's type numbers, but for the last few.
enum class Format : uint32_t {
  kF32 = 0,
  kF16 = 1,
  kQ4_0 = 2,
  kQ4_1 = 3,
  kQ5_0 = 6,
  kQ5_1 = 7,
  kQ8_0 = 8,
  kQ2_K = 10,
  kQ3_K = 11,
  kQ4_K = 12,
  kQ5_K = 13,
  kQ6_K = 14,
  kIQ4_NL = 20,
  kIQ4_XS = 23,
  kBF16 = 30,
  // No file has these. They are what ONNX's codes, scales and zero points are joined into where GGUF has no match.
  kQ8_Z = 0x10000,
  kQ8_Z_16,
  kQ4_0_16,
  kQ4_1_16,
};

struct FormatInfo {
  Format format;
  std::string_view name;  // As GGUF tools print it: "Q4_K".
  uint32_t block_weights;
  uint32_t block_bytes;

  [[nodiscard]] bool is_in_gguf() const { return format < Format::kQ8_Z; }
  [[nodiscard]] bool is_float() const { return block_weights == 1; }
  [[nodiscard]] uint64_t bytes_for(uint64_t weights) const { return weights / block_weights * block_bytes; }
};

std::span<const FormatInfo> all_formats();
const FormatInfo& info(Format format);
std::optional<Format> format_numbered(uint32_t number);  // As GGUF has it.

// Turns whole blocks into `weights.size()` floats. The blocks need no alignment.
void decode(Format format, const std::byte* blocks, std::span<float> weights);

}  // namespace surefoot
