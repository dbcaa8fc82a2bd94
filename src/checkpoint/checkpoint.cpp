#include "checkpoint/checkpoint.h"

#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "checkpoint/bad_file.h"
#include "checkpoint/gguf_config.h"
#include "checkpoint/gguf_parts.h"
#include "checkpoint/gguf_vocabulary.h"
#include "checkpoint/hf_config.h"
#include "checkpoint/hf_tensor_names.h"
#include "checkpoint/hf_vocabulary.h"
#include "checkpoint/joined_tensors.h"
#include "checkpoint/json_file.h"
#include "checkpoint/location.h"
#include "checkpoint/onnx/folder.h"
#include "checkpoint/safetensors.h"
#include "checkpoint/whisper_config.h"
#include "checkpoint/whisper_ggml.h"
#include "checkpoint/whisper_hf.h"

namespace surefoot {
namespace {

void add_tensor(Checkpoint& checkpoint, const std::string& name, const StoredTensor& stored, const StoredFile& file) {
  if (!stored.format) {
    std::string supported;
    for (const FormatInfo& known : all_formats()) {
      if (known.is_in_gguf()) supported += formatted("{}{}", supported.empty() ? "" : ", ", known.name);
    }
    refuse(SF_ERROR_UNSUPPORTED, file.path, "weight format {} is not supported (tensor {}); Surefoot reads {}",
           in_quotes(stored.format_name), in_quotes(stored.name), supported);
  }
  const auto [entry, fresh] =
      checkpoint.tensors.emplace(name, Tensor{*stored.format, stored.shape, file.path, stored.offset, stored.name});
  if (!fresh) {
    refuse(SF_ERROR_CORRUPT, file.path, "tensors {} and {} are the same weight", in_quotes(entry->second.stored_name),
           in_quotes(stored.name));
  }
}

Checkpoint open_gguf(const Location& location) {
  const GgufParts parts = open_gguf_parts(location.file);
  Checkpoint checkpoint{.name = read_gguf_name(parts.first),
                        .family = std::string(read_gguf_family(parts.first).name),
                        .config = read_gguf_config(parts)};
  checkpoint.sampling = read_gguf_sampling(parts.first);
  for (const StoredFile& file : parts.files.list()) {
    for (const StoredTensor& tensor : file.tensors) add_tensor(checkpoint, tensor.name, tensor, file);
  }
  split_joined_tensors(checkpoint);
  checkpoint.vocabulary = read_gguf_vocabulary(parts.first);
  return checkpoint;
}

// Of two tied matrices a folder may store either or both. Where both are stored they may differ, and each is used.
void settle_tied_output(Checkpoint& checkpoint) {
  if (!checkpoint.config.tied_output || !checkpoint.tensors.contains("output.weight")) return;
  if (checkpoint.tensors.contains("token_embd.weight")) {
    checkpoint.config.tied_output = false;
  } else {
    auto only = checkpoint.tensors.extract("output.weight");
    checkpoint.tensors.emplace("token_embd.weight", std::move(only.mapped()));
  }
}

Checkpoint open_ggml(const Location& location) {
  WhisperGgml model = open_whisper_ggml(location.file);
  Checkpoint checkpoint{.name = to_utf8(location.file.stem()), .family = "whisper", .config = model.decoder};
  checkpoint.speech = std::move(model.speech);
  checkpoint.vocabulary = std::move(model.vocabulary);
  for (const StoredTensor& tensor : model.file.tensors) add_tensor(checkpoint, tensor.name, tensor, model.file);
  flatten_convolutions(checkpoint);
  return checkpoint;
}

Checkpoint open_hf_whisper(const Location& location, const nlohmann::json& config) {
  Checkpoint checkpoint{.name = read_hf_name(location.folder()), .family = "whisper"};
  read_hf_whisper(config, location.folder(), checkpoint);
  const StoredFiles files = open_safetensors(location.file);
  for (const StoredFile& file : files.list()) {
    for (const StoredTensor& tensor : file.tensors) {
      add_tensor(checkpoint, translate_hf_whisper_name(tensor.name), tensor, file);
    }
  }
  // A folder may store the tied matrix under either of its names.
  if (const auto output = checkpoint.tensors.extract("proj_out.weight")) {
    checkpoint.tensors.emplace("decoder.token_embedding.weight", output.mapped());
  }
  flatten_convolutions(checkpoint);
  return checkpoint;
}

Checkpoint open_hugging_face(const Location& location) {
  const std::filesystem::path config_file = location.folder() / "config.json";
  const nlohmann::json config = read_json_file(config_file);
  if (config.value("model_type", nlohmann::json()) == "whisper") return open_hf_whisper(location, config);
  const Family& family = parse_hf_family(config, config_file);
  Checkpoint checkpoint{.name = read_hf_name(location.folder()),
                        .family = std::string(family.name),
                        .config = parse_hf_config(config, config_file)};
  checkpoint.sampling = read_hf_sampling(location.folder());
  const StoredFiles files = open_safetensors(location.file);
  for (const StoredFile& file : files.list()) {
    for (const StoredTensor& tensor : file.tensors) {
      if (const auto name = translate_hf_name(tensor.name, family)) add_tensor(checkpoint, *name, tensor, file);
    }
  }
  split_joined_tensors(checkpoint);
  settle_tied_output(checkpoint);
  checkpoint.vocabulary = read_hf_vocabulary(location.folder());
  return checkpoint;
}

}  // namespace

Checkpoint open_checkpoint(const std::filesystem::path& path) {
  const Location location = locate_model(path);
  if (location.container == Container::kWhisperGgml) return open_ggml(location);
  if (location.container == Container::kOnnxGenAi) return onnx::open_folder(location.file);
  return location.container == Container::kGguf ? open_gguf(location) : open_hugging_face(location);
}

Vocabulary open_vocabulary(const std::filesystem::path& path) {
  const Location location = locate_vocabulary(path);
  if (location.container == Container::kWhisperGgml) return open_whisper_ggml(location.file).vocabulary;
  return location.container == Container::kGguf ? read_gguf_vocabulary(open_gguf_parts(location.file).first)
                                                : read_hf_vocabulary(location.folder());
}

}  // namespace surefoot
