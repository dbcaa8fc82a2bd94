// The header of a safetensors file, and the index that joins several as shards of one model.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "checkpoint/stored_tensor.h"

namespace surefoot {

// The tensors of a whole file in memory. They are known to fill its data exactly, as the format demands.
StoredFile parse_safetensors(std::span<const std::byte> contents, const std::filesystem::path& path);

// `path` is a safetensors file, or a JSON index. An index can only name files in its own folder or below.
StoredFiles open_safetensors(const std::filesystem::path& path);

}  // namespace surefoot
