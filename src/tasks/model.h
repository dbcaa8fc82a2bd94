// A loaded model: all that its sessions or its transcribers share. Only its devices change once it is loaded.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "checkpoint/checkpoint.h"
#include "devices/choice.h"
#include "runtime/executor.h"
#include "selection/placement.h"
#include "text/tokenizer.h"

namespace surefoot {

struct ModelOptions {
  DeviceRequest device;
  Conversion conversion;
  Control control;
  std::optional<uint32_t> gpu_layers;
  uint64_t context = 0;
  bool profile = false;
  Format kv_cache = Format::kF16;

  [[nodiscard]] PlacementRequest placement() const { return {device, gpu_layers, context}; }
};

struct Model {
  std::string name;
  DecoderConfig config;
  SamplingDefaults sampling;
  bool hears = false;  // Only then do the next two count.
  SpeechConfig speech;
  Encoder encoder;
  uint64_t weight_bytes = 0;
  uint64_t context = 0;  // For a session that sets none.
  std::shared_ptr<const Tokenizer> tokenizer;
  std::shared_ptr<Executor> executor;
};

Model load_model(const std::filesystem::path& path, const ModelOptions& options);

}  // namespace surefoot
