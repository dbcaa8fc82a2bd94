// Works out which model a user's path means, from file names and a file's first word.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace surefoot {

enum class Container : uint8_t { kGguf, kHuggingFace, kOnnxGenAi, kWhisperGgml };

inline constexpr std::string_view kGenAiConfig = "genai_config.json";

// Paths are absolute, and symbolic links are left as they are: in Hugging Face's cache, a file's neighbours lie beside
// the link and not beside its target.
struct Location {
  Container container;
  // A GGUF or ggml file, or a part; a safetensors file, or the index of several; genai_config.json, or a graph beside
  // it.
  std::filesystem::path file;

  [[nodiscard]] std::filesystem::path folder() const { return file.parent_path(); }
};

// Fails, saying what to do, for a folder that holds no model that Surefoot reads, or several.
Location locate_model(const std::filesystem::path& path);

// The same, but a folder with a tokenizer.json needs no weights.
Location locate_vocabulary(const std::filesystem::path& path);

// Whether a name that one of a model's files gives for another leads to no place outside their folder. The check is on
// the name as written, since the files of Hugging Face's cache are links to another folder. It goes by every platform's
// rules, so that a file is refused alike on each.
bool stays_in_folder(std::string_view name);

}  // namespace surefoot
