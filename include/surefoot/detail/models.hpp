// Tokenizers, models and devices. Include surefoot.hpp, of which this is a part.
#ifndef SUREFOOT_DETAIL_MODELS_HPP
#define SUREFOOT_DETAIL_MODELS_HPP

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "surefoot/detail/calls.hpp"

namespace surefoot::inline v1 {

// ---- Tokenizers ----

struct TokenizeOptions {
  bool add_bos = false;
  bool parse_special = false;  // Never set this for a user's text.
};

class Tokenizer {
 public:
  explicit Tokenizer(const std::string& path) {
    sf_tokenizer* tokenizer = nullptr;
    detail::check(sf_tokenizer_load(detail::c_string(path), &tokenizer));
    handle_.reset(tokenizer);
  }

  [[nodiscard]] std::vector<Token> encode(std::string_view text, const TokenizeOptions& options = {}) const {
    const uint32_t flags =
        (options.add_bos ? SF_TOKENIZE_ADD_BOS : 0) | (options.parse_special ? SF_TOKENIZE_PARSE_SPECIAL : 0);
    Token* tokens = nullptr;
    size_t count = 0;
    detail::check(sf_tokenize(get(), text.empty() ? "" : text.data(), text.size(), flags, &tokens, &count));
    const detail::Owned<Token> owned(tokens);
    return {tokens, tokens + count};
  }

  [[nodiscard]] std::string decode(std::span<const Token> tokens) const {
    char* text = nullptr;
    size_t length = 0;
    detail::check(sf_detokenize(get(), tokens.data(), tokens.size(), &text, &length));
    const detail::Owned<char> owned(text);
    return {text, length};
  }

  [[nodiscard]] sf_tokenizer* get() const noexcept { return handle_.get(); }

 private:
  friend class Model;
  explicit Tokenizer(sf_tokenizer* tokenizer) : handle_(tokenizer) {}

  detail::Owned<sf_tokenizer, sf_tokenizer_free> handle_;
};

// ---- Models ----

struct ModelOptions {
  std::optional<std::string> device{};
  bool strict = false;
  std::optional<int32_t> gpu_layers{};
  std::optional<bool> in_process{};
  int32_t threads = 0;
  std::optional<std::string> numa{};
  std::optional<std::string> cache_dir{};
  std::optional<std::string> quantize{};
  std::optional<std::string> kv_cache{};
  size_t context_length = 0;
  uint64_t memory = 0;
  uint64_t gpu_memory = 0;
  bool profile = false;
  Cancel* cancel = nullptr;
  ProgressCallback on_progress{};
  EventCallback on_event{};
};

namespace detail {

// Runs `call`, a function from an sf_model_options pointer to a status.
template <class Call>
void with_options(const ModelOptions& options, const Call& call) {
  Callbacks callbacks{options.on_progress, options.on_event};
  sf_model_options raw = SF_MODEL_OPTIONS_INIT;
  raw.device = c_string(options.device);
  raw.strict = options.strict ? 1 : 0;
  raw.gpu_layers = options.gpu_layers.value_or(raw.gpu_layers);
  if (options.in_process) raw.in_process = *options.in_process ? 1 : 0;
  raw.threads = options.threads;
  raw.numa = c_string(options.numa);
  raw.cache_dir = c_string(options.cache_dir);
  raw.quantize = c_string(options.quantize);
  raw.kv_cache = c_string(options.kv_cache);
  raw.context_length = options.context_length;
  raw.memory = options.memory;
  raw.gpu_memory = options.gpu_memory;
  raw.profile = options.profile ? 1 : 0;
  raw.cancel = options.cancel ? options.cancel->get() : nullptr;
  raw.on_progress = Callbacks::progress;
  raw.on_event = Callbacks::event;
  raw.user_data = &callbacks;
  callbacks.finish(call(&raw));
}

}  // namespace detail

class Model {
 public:
  explicit Model(const std::string& path, const ModelOptions& options = {}) {
    detail::with_options(options, [&](const sf_model_options* raw) {
      sf_model* model = nullptr;
      const sf_status status = sf_model_load(detail::c_string(path), raw, &model);
      handle_.reset(model);
      return status;
    });
  }

  // Lives as long as the model.
  [[nodiscard]] const sf_model_info& info() const {
    const sf_model_info* info = nullptr;
    detail::check(sf_model_get_info(get(), &info));
    return *info;
  }

  [[nodiscard]] Tokenizer tokenizer() const {
    sf_tokenizer* tokenizer = nullptr;
    detail::check(sf_model_get_tokenizer(get(), &tokenizer));
    return Tokenizer(tokenizer);
  }

  // The JSON of sf_model_get_profile.
  [[nodiscard]] std::string profile() const {
    char* json = nullptr;
    detail::check(sf_model_get_profile(get(), &json));
    return detail::Owned<char>(json).get();
  }

  // The JSON of sf_model_get_timeline.
  [[nodiscard]] std::string timeline() const {
    char* json = nullptr;
    detail::check(sf_model_get_timeline(get(), &json));
    return detail::Owned<char>(json).get();
  }

  [[nodiscard]] sf_model* get() const noexcept { return handle_.get(); }

 private:
  detail::Owned<sf_model, sf_model_free> handle_;
};

// The JSON of sf_inspect.
[[nodiscard]] inline std::string inspect(const std::string& path) {
  char* json = nullptr;
  detail::check(sf_inspect(detail::c_string(path), &json));
  return detail::Owned<char>(json).get();
}

namespace detail {

inline std::string report_of(decltype(sf_devices)& call, const std::optional<std::string>& path,
                             const ModelOptions& options) {
  Owned<char> owned;
  with_options(options, [&](const sf_model_options* raw) {
    char* json = nullptr;
    const sf_status status = call(c_string(path), raw, &json);
    owned.reset(json);
    return status;
  });
  return owned.get();
}

}  // namespace detail

// The JSON of sf_devices.
[[nodiscard]] inline std::string devices(const std::optional<std::string>& path = {},
                                         const ModelOptions& options = {}) {
  return detail::report_of(sf_devices, path, options);
}

// The JSON of sf_plan.
[[nodiscard]] inline std::string plan(const std::optional<std::string>& path, const ModelOptions& options = {}) {
  return detail::report_of(sf_plan, path, options);
}

[[nodiscard]] inline bool has_gpu(const ModelOptions& options = {}) {
  int32_t answer = 0;
  detail::with_options(options, [&](const sf_model_options* raw) { return sf_has_gpu(raw, &answer); });
  return answer != 0;
}

inline void forget_devices(const ModelOptions& options = {}) { detail::with_options(options, sf_forget_devices); }

}  // namespace surefoot::inline v1

#endif  // SUREFOOT_DETAIL_MODELS_HPP
