// describe_checkpoint. docs/models.md lists the fields.

#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <type_traits>
#include <variant>

#include "base/error.h"
#include "base/path.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/gguf_config.h"
#include "checkpoint/gguf_parts.h"
#include "checkpoint/hf_config.h"
#include "checkpoint/json_file.h"
#include "checkpoint/location.h"
#include "checkpoint/onnx/folder.h"
#include "checkpoint/safetensors.h"
#include "checkpoint/whisper_config.h"
#include "checkpoint/whisper_ggml.h"

namespace surefoot {
namespace {

using nlohmann::json;

// 1e-05, and not the 9.999999747378752e-06 that widening gives.
double shortest(float value) {
  const std::string digits = formatted("{}", value);
  const json parsed = json::parse(digits, nullptr, /*allow_exceptions=*/false);
  return parsed.is_number() ? parsed.get<double>() : value;
}

json describe(const RopeConfig& config) {
  json rope = {{"theta", config.frequencies.empty() ? json(shortest(config.theta)) : json()},
               {"dimensions", config.dimensions},
               {"interleaved", config.interleaved},
               {"linear_factor", shortest(config.linear_factor)},
               {"magnitude", shortest(config.magnitude)},
               {"short_context", config.short_context}};
  if (const auto& scaling = config.llama3) {
    rope["llama3"] = {{"factor", shortest(scaling->factor)},
                      {"low_frequency_factor", shortest(scaling->low_frequency_factor)},
                      {"high_frequency_factor", shortest(scaling->high_frequency_factor)},
                      {"original_context", scaling->original_context}};
  }
  return rope;
}

json describe(const DecoderConfig& config) {
  json windowed = json::array();
  for (uint32_t layer = 0; layer < config.layers; ++layer) {
    if (config.window_of(layer) != 0) windowed.push_back(layer);
  }
  return {{"layers", config.layers},
          {"width", config.width},
          {"feed_forward", config.feed_forward},
          {"heads", config.heads},
          {"kv_heads", config.kv_heads},
          {"head_size", config.head_size},
          {"vocabulary", config.vocabulary},
          {"context", config.context},
          {"sliding_window", config.sliding_window},
          {"windowed_layers", windowed},
          {"norm_epsilon", shortest(config.norm_epsilon)},
          {"tied_output", config.tied_output},
          {"attention_cap", shortest(config.attention_cap)},
          {"logit_cap", shortest(config.logit_cap)},
          {"rope", describe(config.rope)},
          {"local_rope", config.local_rope ? describe(*config.local_rope) : json()}};
}

json describe(const SpeechConfig& speech) {
  json languages = json::array();
  json names = json::array();
  for (const Language& language : whisper_languages().first(speech.multilingual ? speech.tokens.languages : 1)) {
    languages.push_back(language.code);
    names.push_back(language.name);
  }
  return {{"layers", speech.layers},
          {"feed_forward", speech.feed_forward},
          {"mels", speech.mels},
          {"languages", languages},
          {"language_names", names}};
}

json describe(const GgufValue& value) {
  return std::visit(
      []<typename Held>(const Held& held) -> json {
        if constexpr (std::is_same_v<Held, GgufArray>) {
          return {{"array_of", name_of(held.element)}, {"length", held.length}};
        } else if constexpr (std::is_same_v<Held, double>) {
          const bool is_float = std::abs(held) <= std::numeric_limits<float>::max() && static_cast<float>(held) == held;
          return is_float ? shortest(static_cast<float>(held)) : held;
        } else {
          return held;
        }
      },
      value);
}

void add_vocabulary(json& report, const Vocabulary& vocabulary) {
  const auto describe_token = [&](std::optional<Token> token) -> json {
    if (!token) return nullptr;
    return {{"id", *token}, {"text", vocabulary.pieces.at(static_cast<size_t>(*token))}};
  };
  json stop_tokens = json::array();
  for (const Token token : vocabulary.stop_tokens) stop_tokens.push_back(describe_token(token));
  report["vocabulary"] = {{"tokens", vocabulary.pieces.size()},
                          {"bos", describe_token(vocabulary.bos)},
                          {"eos", describe_token(vocabulary.eos)},
                          {"add_bos", vocabulary.add_bos},
                          {"stop_tokens", stop_tokens}};
  if (!vocabulary.chat_template.empty()) report["chat_template"] = vocabulary.chat_template;
}

void add_files(json& report, const StoredFiles& files) {
  struct Share {
    uint64_t tensors = 0;
    uint64_t bytes = 0;
  };
  std::map<std::string_view, Share> formats;
  uint64_t parameters = 0;
  uint64_t bytes = 0;
  report["files"] = report["tensors"] = json::array();
  for (const StoredFile& file : files.list()) {
    report["files"].push_back({{"path", to_utf8(file.path)}, {"bytes", file.bytes}});
    for (const StoredTensor& tensor : file.tensors) {
      report["tensors"].push_back({{"name", tensor.name}, {"format", tensor.format_name}, {"shape", tensor.shape}});
      parameters += tensor.weights;
      bytes += tensor.bytes;
      Share& share = formats[tensor.format_name];
      ++share.tensors;
      share.bytes += tensor.bytes;
    }
  }
  report["parameters"] = parameters;
  report["weight_bytes"] = bytes;
  report["formats"] = json::object();
  for (const auto& [name, share] : formats) {
    report["formats"][std::string(name)] = {{"tensors", share.tensors}, {"bytes", share.bytes}};
  }
}

// Runs `step`, and returns the message of its Error if it raises one.
std::optional<std::string> attempt(const std::function<void()>& step) {
  try {
    step();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

void add_gguf(json& report, const Location& location) {
  const GgufParts parts = open_gguf_parts(location.file);
  report["container"] = formatted("GGUF v{}", parts.first.version());
  report["name"] = read_gguf_name(parts.first);
  if (const auto architecture = parts.first.string("general.architecture")) report["architecture"] = *architecture;
  for (const auto& [key, value] : parts.first.metadata()) report["metadata"][std::string(key)] = describe(value);
  add_files(report, parts.files);
  attempt([&] { report["config"] = describe(read_gguf_config(parts)); });
}

void add_ggml(json& report, const Location& location) {
  report["container"] = "ggml";
  report["name"] = to_utf8(location.file.stem());
  report["architecture"] = "whisper";
  StoredFiles files;
  files.add(open_whisper_ggml(location.file).file);
  add_files(report, files);
}

void add_hugging_face(json& report, const Location& location) {
  report["container"] = "safetensors";
  report["name"] = read_hf_name(location.folder());
  add_files(report, open_safetensors(location.file));
  attempt([&] {
    const std::filesystem::path file = location.folder() / "config.json";
    const json& object = report["metadata"] = read_json_file(file);
    if (const json type = object.value("model_type", json()); type.is_string()) report["architecture"] = type;
    report["config"] = describe(parse_hf_config(object, file));
  });
}

void add_onnx(json& report, const Location& location) {
  report["container"] = "ONNX Runtime GenAI";
  report["name"] = read_hf_name(location.folder());
  add_files(report, onnx::list_files(location.file));
  const json& object = report["metadata"] = read_json_file(location.folder() / kGenAiConfig);
  report["architecture"] = object.at("model").value("type", json());
}

}  // namespace

std::string describe_checkpoint(const std::filesystem::path& path) {
  json report = {{"architecture", nullptr},  {"config", nullptr}, {"vocabulary", nullptr},
                 {"chat_template", nullptr}, {"reason", nullptr}, {"metadata", json::object()},
                 {"encoder", nullptr}};
  const Location location = locate_model(path);
  if (location.container == Container::kGguf) {
    add_gguf(report, location);
  } else if (location.container == Container::kWhisperGgml) {
    add_ggml(report, location);
  } else if (location.container == Container::kOnnxGenAi) {
    add_onnx(report, location);
  } else {
    add_hugging_face(report, location);
  }

  // The verdict is the loader's own. What it refuses is still described as far as it can be read.
  const std::optional<std::string> refusal = attempt([&] {
    const Checkpoint checkpoint = open_checkpoint(path);
    report["config"] = describe(checkpoint.config);
    if (checkpoint.speech) {
      report["config"]["rope"] = nullptr;
      report["encoder"] = describe(*checkpoint.speech);
    }
    add_vocabulary(report, checkpoint.vocabulary);
  });
  report["supported"] = !refusal;
  if (refusal) {
    report["reason"] = *refusal;
    attempt([&] { add_vocabulary(report, open_vocabulary(path)); });
  }
  return report.dump(-1, ' ', /*ensure_ascii=*/false, json::error_handler_t::replace);
}

}  // namespace surefoot
