#include "checkpoint/location.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>

#include "base/file_system.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/gguf_parts.h"
#include "checkpoint/whisper_ggml.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string, std::less<>>;

constexpr std::string_view kWeights = "model.safetensors";
constexpr std::string_view kIndex = "model.safetensors.index.json";
constexpr std::string_view kTokenizer = "tokenizer.json";

// Hidden files are left out: macOS leaves a "._NAME" beside each file that it copies to a foreign disk.
Names list_folder(const fs::path& folder) {
  Names names;
  std::error_code error;
  for (const fs::path& path : paths_in_folder(folder, error)) {
    if (std::string name = to_utf8(path.filename()); !name.starts_with('.')) names.insert(std::move(name));
  }
  if (error) refuse(SF_ERROR_IO, folder, "cannot list the folder: {}", error.message());
  return names;
}

bool has(const Names& names, std::string_view start, std::string_view end) {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return name.starts_with(start) && name.ends_with(end); });
}

// The folder's one GGUF or ggml model, if it has any.
std::optional<std::string> find_single_file(const fs::path& folder, const Names& names) {
  std::map<std::string_view, std::string_view> first_files;
  for (const std::string& name : names) {
    if (name.ends_with(".gguf")) first_files.emplace(split_stem(name).value_or(name), name);
    if (name.starts_with("ggml-") && name.ends_with(".bin")) first_files.emplace(name, name);
  }
  if (first_files.empty()) return std::nullopt;
  if (first_files.size() == 1) return std::string(first_files.begin()->second);
  std::string choices;
  for (const auto& [stem, name] : first_files) choices += formatted("{}{}", choices.empty() ? "" : ", ", name);
  refuse(SF_ERROR_ARGUMENT, folder, "the folder holds {} models; name one of them: {}", first_files.size(), choices);
}

Location single_file(const fs::path& file) {
  return {is_ggml(file) ? Container::kWhisperGgml : Container::kGguf, file};
}

[[noreturn]] void refuse_bare_onnx(const fs::path& folder) {
  refuse(SF_ERROR_UNSUPPORTED, folder,
         "the folder has an ONNX graph but no {}; of ONNX models, Surefoot runs those exported for ONNX Runtime GenAI",
         kGenAiConfig);
}

Location locate_in_folder(const fs::path& folder, const Names& names) {
  // The order is that of transformers.
  for (const std::string_view name : {kWeights, kIndex}) {
    if (names.contains(name)) return {Container::kHuggingFace, folder / name};
  }
  if (names.contains(kGenAiConfig)) return {Container::kOnnxGenAi, folder / kGenAiConfig};
  if (const std::optional<std::string> name = find_single_file(folder, names)) {
    return single_file(folder / to_path(*name));
  }
  if (has(names, "model-", ".safetensors")) {
    refuse(SF_ERROR_NOT_FOUND, folder, "the folder has shards but not their index; download {} too", kIndex);
  }
  if (has(names, "", ".onnx")) refuse_bare_onnx(folder);
  if (has(names, "consolidated", "")) {
    refuse(SF_ERROR_UNSUPPORTED, folder,
           "the folder has only the maker's own \"consolidated\" weights; download the model's {} or GGUF files",
           kWeights);
  }
  if (has(names, "adapter_model", "")) {
    refuse(SF_ERROR_UNSUPPORTED, folder, "this is a LoRA adapter, not a whole model; merge it into its base model");
  }
  if (has(names, "pytorch_model", ".bin")) {
    refuse(SF_ERROR_UNSUPPORTED, folder,
           "the weights are PyTorch pickles (pytorch_model.bin), which Surefoot does not read; download the model's "
           "safetensors or GGUF files, or load it in transformers and call save_pretrained()");
  }
  refuse(SF_ERROR_NOT_FOUND, folder, "the folder holds no model: no {}, {}, {}, ggml-*.bin or .gguf file", kWeights,
         kIndex, kGenAiConfig);
}

Location locate(const fs::path& given, bool needs_weights) {
  const fs::path path = absolute_path(given);
  const FolderEntry entry = entry_at(path);
  if (entry.kind == FolderEntry::kAbsent) {
    // If the settings beside missing weights cannot run, that is the more useful thing to say.
    if (needs_weights && path.filename() == kWeights &&
        entry_at(path.parent_path() / "config.json").kind == FolderEntry::kFile) {
      return {Container::kHuggingFace, path};
    }
    refuse(SF_ERROR_NOT_FOUND, given, "no such file or folder");
  }
  if (entry.failure) refuse(SF_ERROR_IO, given, "{}", entry.failure.message());

  fs::path folder = path;
  if (entry.kind != FolderEntry::kFolder) {
    const std::string name = to_utf8(path.filename());
    folder = path.parent_path();
    if (name.ends_with(".safetensors") || name == kIndex) {
      const bool is_shard = name.starts_with("model-") && name.find("-of-") != std::string::npos;
      return {Container::kHuggingFace, is_shard ? folder / kIndex : path};
    }
    if (name == kGenAiConfig || name.ends_with(".onnx") || name.ends_with(".onnx.data") ||
        name.ends_with(".onnx_data")) {
      if (!is_named(folder / kGenAiConfig)) refuse_bare_onnx(folder);
      return {Container::kOnnxGenAi, name.ends_with(".onnx") ? path : folder / kGenAiConfig};
    }
    if (name != "config.json" && name != kTokenizer) return single_file(path);
  }
  const Names names = list_folder(folder);
  if (!needs_weights && names.contains(kTokenizer)) return {Container::kHuggingFace, folder / kWeights};
  return locate_in_folder(folder, names);
}

}  // namespace

Location locate_model(const fs::path& path) { return locate(path, /*needs_weights=*/true); }

Location locate_vocabulary(const fs::path& path) { return locate(path, /*needs_weights=*/false); }

bool stays_in_folder(std::string_view name) {
  return !name.empty() && !name.starts_with('/') &&
         name.find_first_of(std::string_view("\\:\0", 3)) == std::string_view::npos &&
         formatted("/{}/", name).find("/../") == std::string::npos;
}

}  // namespace surefoot
