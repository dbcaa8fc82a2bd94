#include "checkpoint/onnx/genai_config.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "checkpoint/bad_file.h"
#include "checkpoint/hf_config.h"
#include "checkpoint/location.h"
#include "checkpoint/settings.h"
#include "checkpoint/stored_tensor.h"

namespace surefoot::onnx {
namespace {

// An object in the file. One that is absent is empty.
class Section {
 public:
  Section(const nlohmann::json& object, const std::filesystem::path& file) : object_(object), file_(file) {}

  [[nodiscard]] bool has(const char* key) const { return object_.contains(key); }
  [[nodiscard]] Settings settings() const { return settings_of(object_, file_); }

  [[nodiscard]] Section section(const char* key) const {
    static const nlohmann::json empty = nlohmann::json::object();
    if (has(key) && !object_[key].is_object()) refuse(SF_ERROR_CORRUPT, file_, "{} must be an object", key);
    return {has(key) ? object_[key] : empty, file_};
  }

  [[nodiscard]] std::string text(const char* key, const char* otherwise) const {
    if (!has(key)) return otherwise;
    const auto* value = object_[key].get_ptr<const std::string*>();
    if (value == nullptr || value->size() > kMaxNameBytes) {
      refuse(SF_ERROR_CORRUPT, file_, "{} must be a string of at most {} bytes", key, kMaxNameBytes);
    }
    return *value;
  }

  [[nodiscard]] bool is_true(const char* key) const {
    if (has(key) && !object_[key].is_boolean()) refuse(SF_ERROR_CORRUPT, file_, "{} must be true or false", key);
    return has(key) && object_[key].get<bool>();
  }

 private:
  const nlohmann::json& object_;
  const std::filesystem::path& file_;
};

// What is not set has GenAI's default, and not ours.
SamplingDefaults read_search(const Section& search) {
  SamplingDefaults sampling = read_sampling(search.settings(), "temperature", "repetition_penalty");
  const bool is_greedy = !search.is_true("do_sample") || sampling.top_k == 1;
  sampling.temperature = is_greedy ? 0 : sampling.temperature.value_or(1);
  // The temperature alone says that it is greedy, so that a user who sets another gets samples.
  if (sampling.top_k.value_or(1) == 1) sampling.top_k = 50;
  sampling.top_p = sampling.top_p.value_or(1);
  sampling.min_p = 0;
  return sampling;
}

std::string for_layer(std::string pattern, uint32_t layer) {
  if (const size_t at = pattern.find("%d"); at != std::string::npos) pattern.replace(at, 2, std::to_string(layer));
  return pattern;
}

}  // namespace

GenAiConfig parse_genai_config(const nlohmann::json& object, const std::filesystem::path& file) {
  const Section root(object, file);
  const Section model = root.section("model");
  const Section decoder = model.section("decoder");
  GenAiConfig genai{.type = model.text("type", "")};
  for (const char* part : {"encoder", "encoder_decoder_init", "embedding"}) {
    if (model.has(part)) {
      refuse(SF_ERROR_UNSUPPORTED, file,
             "this {} model has a separate {} graph; of ONNX models, Surefoot runs text decoders",
             in_quotes(genai.type), part);
    }
  }
  if (decoder.has("pipeline")) {
    refuse(SF_ERROR_UNSUPPORTED, file,
           "the decoder is a pipeline of graphs, as for an NPU; use the export for the CPU, CUDA or DirectML");
  }
  const std::string name = decoder.text("filename", "");
  if (name.empty()) refuse(SF_ERROR_CORRUPT, file, "model.decoder.filename is missing");
  if (!stays_in_folder(name))
    refuse(SF_ERROR_CORRUPT, file, "the graph {} is not a file in the model's folder", in_quotes(name));
  genai.graph_file = file.parent_path() / to_path(name);

  const Settings sizes = decoder.settings();
  DecoderConfig& config = genai.decoder;
  config.layers = sizes.count("num_hidden_layers", kMaxLayers);
  config.width = sizes.count("hidden_size", kMaxWidth);
  config.heads = sizes.count("num_attention_heads", kMaxHeads);
  config.kv_heads = sizes.count("num_key_value_heads", kMaxHeads, config.heads);
  config.head_size = sizes.count("head_size", kMaxHeadSize, config.width / config.heads);
  config.vocabulary = model.settings().count("vocab_size", kMaxEmbeddingRows);
  config.context = model.settings().count("context_length", kMaxContext);

  const Section search = root.section("search");
  genai.sampling = read_search(search);
  if (const double length = search.settings().find("max_length").value_or(0); length >= 1 && length < config.context) {
    genai.max_length = static_cast<uint32_t>(length);
  }

  const Section inputs = decoder.section("inputs");
  const Section outputs = decoder.section("outputs");
  genai.ids = inputs.text("input_ids", "input_ids");
  genai.mask = inputs.text("attention_mask", "attention_mask");
  genai.positions = inputs.text("position_ids", "position_ids");
  genai.logits = outputs.text("logits", "logits");
  for (uint32_t layer = 0; layer < config.layers; ++layer) {
    GenAiConfig::Cache& cache = genai.caches.emplace_back();
    cache.past_key = for_layer(inputs.text("past_key_names", "past_key_values.%d.key"), layer);
    cache.past_value = for_layer(inputs.text("past_value_names", "past_key_values.%d.value"), layer);
    cache.present_key = for_layer(outputs.text("present_key_names", "present.%d.key"), layer);
    cache.present_value = for_layer(outputs.text("present_value_names", "present.%d.value"), layer);
  }
  return genai;
}

}  // namespace surefoot::onnx
