// The formats that weights are stored in. A row of a matrix is a whole number of blocks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace surefoot {

// The values are GGUF's type numbers.
enum class Format : uint32_t {
  kF32 = 0,
  kF16 = 1,
  kQ4_0 = 2,
  kQ4_1 = 3,
  kQ5_0 = 6,
  kQ5_1 = 7,
  kQ8_0 = 8,
  kQ4_K = 12,
  kQ5_K = 13,
  kQ6_K = 14,
  kBF16 = 30,
};

struct FormatInfo {
  Format format;
  std::string_view name;  // As GGUF tools print it: "Q4_K".
  uint32_t block_weights;
  uint32_t block_bytes;

  [[nodiscard]] bool is_float() const { return block_weights == 1; }
  [[nodiscard]] uint64_t bytes_for(uint64_t weights) const { return weights / block_weights * block_bytes; }
};

std::span<const FormatInfo> all_formats();
const FormatInfo& info(Format format);
std::optional<Format> format_numbered(uint32_t number);

// Turns whole blocks into `weights.size()` floats. The blocks need no alignment.
void decode(Format format, const std::byte* blocks, std::span<float> weights);

}  // namespace surefoot
