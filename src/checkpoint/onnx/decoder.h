// Recognises the decoders that ONNX Runtime GenAI's model builder writes, and Microsoft's DirectML exports.
// docs/onnx.md lists their forms.
#pragma once

#include <filesystem>
#include <string_view>

#include "checkpoint/checkpoint.h"
#include "checkpoint/onnx/genai_config.h"

namespace surefoot::onnx {

// The family, configuration and tensors of the graph in `bytes`, which are those of `file`. A node that has no place in
// such a decoder is refused by name, even where the data files are missing.
Checkpoint read_decoder(std::string_view bytes, const std::filesystem::path& file, const GenAiConfig& genai);

}  // namespace surefoot::onnx
