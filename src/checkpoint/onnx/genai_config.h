// genai_config.json. Its provider options and `past_present_share_buffer` are about ONNX Runtime, and are not read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace surefoot::onnx {

struct GenAiConfig {
  // The edges that carry a layer's KV cache.
  struct Cache {
    std::string past_key;
    std::string past_value;
    std::string present_key;
    std::string present_value;
  };

  std::string type;                  // "phi3".
  std::filesystem::path graph_file;  // In the folder.
  DecoderConfig decoder;             // Its counts, but for `feed_forward`. Only the graph has the rest.
  SamplingDefaults sampling;
  std::optional<uint32_t> max_length;

  // The graph's inputs and outputs.
  std::string ids;
  std::string mask;
  std::string positions;
  std::string logits;
  std::vector<Cache> caches;
};

GenAiConfig parse_genai_config(const nlohmann::json& object, const std::filesystem::path& file);

}  // namespace surefoot::onnx
