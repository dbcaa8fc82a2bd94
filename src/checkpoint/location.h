// Works out which model a user's path means, from file names and a file's first word.
#pragma once

#include <cstdint>
#include <filesystem>

namespace surefoot {

enum class Container : uint8_t { kGguf, kHuggingFace, kWhisperGgml };

// Paths are absolute, and symbolic links are left as they are: in Hugging Face's cache, a file's neighbours lie beside
// the link and not beside its target.
struct Location {
  Container container;
  std::filesystem::path file;  // A GGUF or ggml file, or a part; a safetensors file, or the index of several.

  [[nodiscard]] std::filesystem::path folder() const { return file.parent_path(); }
};

// Fails, saying what to do, for a folder that holds no model that Surefoot reads, or several.
Location locate_model(const std::filesystem::path& path);

// The same, but a folder with a tokenizer.json needs no weights.
Location locate_vocabulary(const std::filesystem::path& path);

}  // namespace surefoot
