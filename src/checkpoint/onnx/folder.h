// An ONNX Runtime GenAI folder: genai_config.json, the graph that it names, that graph's data, and a tokenizer.
#pragma once

#include <filesystem>

#include "checkpoint/checkpoint.h"
#include "checkpoint/stored_tensor.h"

namespace surefoot::onnx {

// `file` is the folder's genai_config.json, or a graph to use in place of the one that it names.
Checkpoint open_folder(const std::filesystem::path& file);

// The graph's file and its data files, with their tensors, even if it is no decoder. The codes, scales and zero points
// of a MatMulNBits are one tensor.
StoredFiles list_files(const std::filesystem::path& file);

}  // namespace surefoot::onnx
