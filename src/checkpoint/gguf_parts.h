// A GGUF model as a whole: one file, or the parts STEM-00001-of-0000N.gguf of a split one.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "checkpoint/gguf.h"
#include "checkpoint/stored_tensor.h"

namespace surefoot {

struct GgufParts {
  Gguf first;  // Holds the model's metadata.
  StoredFiles files;
};

// `path` is any part. Every part is checked, and a missing one is named.
GgufParts open_gguf_parts(const std::filesystem::path& path);

// STEM, if the file name is that of a part.
std::optional<std::string_view> split_stem(std::string_view file_name);

}  // namespace surefoot
