// The name and block size of each GGUF tensor type, so that those Surefoot cannot decode are still named and measured.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace surefoot {

struct GgufFormat {
  uint32_t type;
  std::string_view name;
  uint32_t block_weights;
  uint32_t block_bytes;
};

// Empty for a type that is withdrawn or newer than this list.
std::optional<GgufFormat> gguf_format(uint32_t type);

}  // namespace surefoot
