// Surefoot for C++20: header-only classes over the C ABI. surefoot.h says what each call and option means.
//
// Errors.    A failed call throws Error, and so does a cancelled one, with the status SF_CANCELLED.
// Callbacks. An exception from a callback never enters the library. The call runs on with its callbacks muted, and
//            then throws that exception.
// Ownership. Every class owns its handle, can be moved, and may be destroyed in any order.
#ifndef SUREFOOT_SUREFOOT_HPP
#define SUREFOOT_SUREFOOT_HPP

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "surefoot.h"

// The inline namespace keeps these symbols apart from the library's own, should both be linked into one program.
namespace surefoot::inline v1 {

class Error : public std::runtime_error {
 public:
  Error(sf_status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] sf_status status() const noexcept { return status_; }

 private:
  sf_status status_;
};

using Token = sf_token;

struct Event {
  std::string kind;
  std::string code;
  std::string device;
  std::string reason;
};

using EventCallback = std::function<void(const Event&)>;
using ProgressCallback = std::function<void(uint64_t done, uint64_t total)>;
using TextCallback = std::function<void(std::string_view text)>;

namespace detail {

template <auto Free>
struct Deleter {
  template <class Held>
  void operator()(Held* held) const noexcept {
    Free(held);
  }
};

template <class Held, auto Free = sf_free>
using Owned = std::unique_ptr<Held, Deleter<Free>>;

inline void check(sf_status status) {
  if (status != SF_OK) throw Error(status, sf_last_error());
}

// The C ABI would silently end the text at a NUL.
inline const char* c_string(const std::string& text) {
  if (text.find('\0') != std::string::npos) throw Error(SF_ERROR_ARGUMENT, "the text holds a NUL character");
  return text.c_str();
}

inline const char* c_string(const std::optional<std::string>& text) { return text ? c_string(*text) : nullptr; }

// What a `user_data` points to.
struct Callbacks {
  ProgressCallback on_progress;
  EventCallback on_event;
  TextCallback on_thinking{};
  std::exception_ptr exception = nullptr;
  uint64_t replies = 0;  // That a session has begun.

  static void progress(void* user_data, uint64_t done, uint64_t total) noexcept {
    auto& self = *static_cast<Callbacks*>(user_data);
    if (self.on_progress) self.guard([&] { self.on_progress(done, total); });
  }

  static void event(void* user_data, const sf_event* event) noexcept {
    auto& self = *static_cast<Callbacks*>(user_data);
    if (self.on_event) self.guard([&] { self.on_event({event->kind, event->code, event->device, event->reason}); });
  }

  template <class Call>
  void guard(const Call& call) noexcept {
    try {
      if (!exception) call();
    } catch (...) {
      exception = std::current_exception();
    }
  }

  // Ends a call that may have run the callbacks.
  void finish(sf_status status) {
    if (exception) std::rethrow_exception(std::exchange(exception, nullptr));
    check(status);
  }
};

}  // namespace detail

inline std::string_view version() noexcept { return sf_version(); }

// Must outlive the calls and the replies whose options name it.
class Cancel {
 public:
  Cancel() {
    sf_cancel* cancel = nullptr;
    detail::check(sf_cancel_create(&cancel));
    handle_.reset(cancel);
  }

  // Safe from any thread and from a signal handler.
  void raise() noexcept { sf_cancel_raise(get()); }
  void reset() noexcept { sf_cancel_reset(get()); }

  [[nodiscard]] sf_cancel* get() const noexcept { return handle_.get(); }

 private:
  detail::Owned<sf_cancel, sf_cancel_free> handle_;
};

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

// ---- Sessions ----

struct SessionOptions {
  std::optional<std::string> system_prompt{};
  std::optional<std::string> chat_template{};
  size_t context_length = 0;
  EventCallback on_event{};
  std::optional<bool> draft{};
  const Model* draft_model = nullptr;  // It need not outlive the session's constructor.
  bool keep_all_turns = false;
  bool isolated = false;
};

struct Tool {
  std::string name;
  std::optional<std::string> description{};
  std::optional<std::string> parameters{};  // The JSON schema of an object. Without one it takes no arguments.
};

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  // A JSON object.

  bool operator==(const ToolCall&) const = default;
};

enum class ToolChoice : int32_t {
  kAuto = SF_TOOL_CHOICE_AUTO,
  kNone = SF_TOOL_CHOICE_NONE,
  kRequired = SF_TOOL_CHOICE_REQUIRED,
};

struct Message {
  std::string role;  // "system", "user", "assistant" or "tool".
  std::string text{};
  std::vector<ToolCall> tool_calls{};         // An assistant's.
  std::optional<std::string> tool_call_id{};  // For the role "tool": the call whose result `text` is.
  std::string thinking{};                     // What an assistant thought before its `tool_calls`.
};

using LogitBias = sf_logit_bias;

// A copy of an sf_score.
struct Score {
  Token token = 0;
  float log_probability = 0;
  std::string bytes;  // They need not be whole characters.
  std::vector<Score> alternatives;

  bool operator==(const Score&) const = default;
};

// What is left unset takes the model's recommendation, or else the library's default.
struct ReplyOptions {
  std::optional<int32_t> max_tokens{};
  std::optional<float> temperature{};
  std::optional<int32_t> top_k{};
  std::optional<float> top_p{};
  std::optional<float> min_p{};
  std::optional<float> repetition_penalty{};
  std::optional<int32_t> repetition_window{};
  std::optional<int64_t> seed{};
  std::vector<std::string> stop{};
  bool ignore_stop_tokens = false;
  std::optional<bool> think{};
  float presence_penalty = 0;
  float frequency_penalty = 0;
  std::vector<LogitBias> logit_biases{};
  bool log_probabilities = false;
  int32_t alternatives = 0;
  std::optional<std::string> json_schema{};
  std::vector<Tool> tools{};
  ToolChoice tool_choice = ToolChoice::kAuto;
  std::optional<std::string> required_tool{};
  int32_t max_tool_calls = 0;
  Cancel* cancel = nullptr;
  ProgressCallback on_progress{};
  TextCallback on_thinking{};  // Gets each stretch of the thinking, while the loop waits for the answer's first chunk.
};

struct EvaluateOptions {
  Cancel* cancel = nullptr;
  ProgressCallback on_progress{};
};

// A copy of an sf_reply.
struct Reply {
  std::string text;
  std::string thinking;
  std::string finish_reason;  // Empty while the reply goes on.
  std::string device;
  std::vector<Token> prompt_tokens;
  size_t reused_token_count = 0;
  std::vector<Token> tokens;
  int64_t seed = 0;
  double prompt_seconds = 0;
  double generation_seconds = 0;
  size_t drafted_token_count = 0;
  size_t accepted_token_count = 0;
  std::vector<ToolCall> tool_calls;
  std::vector<Score> scores;
};

// A copy of an sf_chunk.
struct Chunk {
  std::string text;
  std::string thinking;
  std::vector<ToolCall> tool_calls;
  std::vector<Score> scores;
};

namespace detail {

inline std::vector<ToolCall> copies_of(const sf_tool_call* const* calls, size_t count) {
  std::vector<ToolCall> copies;
  copies.reserve(count);
  for (const sf_tool_call* call : std::span(calls, count)) copies.push_back({call->id, call->name, call->arguments});
  return copies;
}

inline std::vector<Score> copies_of(const sf_score* const* scores, size_t count) {
  std::vector<Score> copies;
  copies.reserve(count);
  for (const sf_score* score : std::span(scores, count)) {
    copies.push_back({score->token, score->log_probability, std::string(score->bytes, score->length),
                      copies_of(score->alternatives, score->alternative_count)});
  }
  return copies;
}

inline sf_tool view_of(const Tool& tool) {
  return {sizeof(sf_tool), c_string(tool.name), c_string(tool.description), c_string(tool.parameters)};
}

inline sf_tool_call view_of(const ToolCall& call) {
  return {sizeof(sf_tool_call), c_string(call.id), c_string(call.name), c_string(call.arguments)};
}

// Values as the C ABI takes them: an array of pointers to its structs. The values must outlive it.
template <class Value>
class Views {
 public:
  explicit Views(const std::vector<Value>& values) {
    views_.reserve(values.size());
    pointers_.reserve(values.size());
    for (const Value& value : values) pointers_.push_back(&views_.emplace_back(view_of(value)));
  }
  Views(const Views&) = delete;
  Views& operator=(const Views&) = delete;

  [[nodiscard]] auto data() const noexcept { return pointers_.data(); }

 private:
  using View = decltype(view_of(std::declval<Value>()));

  std::vector<View> views_;
  std::vector<const View*> pointers_;
};

}  // namespace detail

// A reply's answer as a range of texts, each computed when the loop asks for it and valid until the next. Leaving a
// loop early pauses the reply, and another loop over the same range goes on with it. Valid as long as its session,
// and an error to use once that has begun another reply.
class Chunks {
 public:
  class Iterator {
   public:
    using value_type = std::string_view;
    using difference_type = std::ptrdiff_t;

    std::string_view operator*() const { return {chunk_->text, chunk_->length}; }
    bool operator==(std::default_sentinel_t /*end*/) const { return chunk_ == nullptr; }
    void operator++(int) { ++*this; }
    Iterator& operator++() {
      do {
        advance();
      } while (chunk_ != nullptr && chunk_->length == 0);
      return *this;
    }

   private:
    friend class Chunks;
    friend class Session;
    Iterator(sf_session* session, detail::Callbacks* callbacks) : session_(session), callbacks_(callbacks) {}

    const sf_chunk* advance() {
      if (reply_ != callbacks_->replies) throw Error(SF_ERROR_ARGUMENT, "the session has begun another reply");
      callbacks_->finish(sf_session_next(session_, &chunk_));
      if (chunk_ != nullptr && chunk_->thinking_length > 0 && callbacks_->on_thinking) {
        callbacks_->on_thinking({chunk_->thinking, chunk_->thinking_length});
      }
      return chunk_;
    }

    sf_session* session_;
    detail::Callbacks* callbacks_;
    uint64_t reply_ = callbacks_->replies;
    const sf_chunk* chunk_ = nullptr;
  };

  [[nodiscard]] Iterator begin() const { return ++Iterator(before_); }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }

  // Computes the next chunk, and gives all of it where a loop gives only the answer's text. Nothing at the reply's end.
  std::optional<Chunk> next() {
    const sf_chunk* chunk = before_.advance();
    if (chunk == nullptr) return std::nullopt;
    return Chunk{std::string(chunk->text, chunk->length), std::string(chunk->thinking, chunk->thinking_length),
                 detail::copies_of(chunk->tool_calls, chunk->tool_call_count),
                 detail::copies_of(chunk->scores, chunk->score_count)};
  }

  // Computes all the remaining chunks, and joins them.
  std::string text() {
    std::string joined;
    for (const std::string_view chunk : *this) joined += chunk;
    return joined;
  }

 private:
  friend class Session;
  explicit Chunks(Iterator before) : before_(before) {}

  Iterator before_;
};

class Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {}) : tokenizer_(model.tokenizer()) {
    callbacks_->on_event = options.on_event;
    sf_session_options raw = SF_SESSION_OPTIONS_INIT;
    raw.system_prompt = detail::c_string(options.system_prompt);
    raw.chat_template = detail::c_string(options.chat_template);
    raw.context_length = options.context_length;
    raw.on_event = detail::Callbacks::event;
    raw.user_data = callbacks_.get();
    if (options.draft) raw.draft = *options.draft ? 1 : 0;
    raw.draft_model = options.draft_model ? options.draft_model->get() : nullptr;
    raw.keep_all_turns = options.keep_all_turns ? 1 : 0;
    raw.isolated = options.isolated ? 1 : 0;
    sf_session* session = nullptr;
    const sf_status status = sf_session_create(model.get(), &raw, &session);
    handle_.reset(session);
    callbacks_->finish(status);
  }

  // Adds a message without replying.
  void append(const Message& message) {
    const detail::Views calls(message.tool_calls);
    sf_message raw = SF_MESSAGE_INIT;
    raw.role = detail::c_string(message.role);
    raw.text = detail::c_string(message.text);
    raw.tool_calls = calls.data();
    raw.tool_call_count = message.tool_calls.size();
    raw.tool_call_id = detail::c_string(message.tool_call_id);
    raw.thinking = detail::c_string(message.thinking);
    callbacks_->finish(sf_session_append(get(), &raw));
  }

  void append(const std::string& role, const std::string& text) { append({.role = role, .text = text}); }

  // Adds a user's message, and begins the reply.
  [[nodiscard]] Chunks send(const std::string& text, const ReplyOptions& options = {}) {
    return start(options, sf_session_send, detail::c_string(text));
  }

  // Begins a reply to the messages so far.
  [[nodiscard]] Chunks respond(const ReplyOptions& options = {}) { return start(options, sf_session_send, nullptr); }

  // Begins a continuation of `text` itself, with no chat template.
  [[nodiscard]] Chunks complete(std::string_view text, const ReplyOptions& options = {}) {
    return complete(tokenizer_.encode(text, {.add_bos = true}), options);
  }

  [[nodiscard]] Chunks complete(std::span<const Token> tokens, const ReplyOptions& options = {}) {
    return start(options, sf_session_complete, tokens.data(), tokens.size());
  }

  // Ends the reply under way, as cancelled.
  void stop() { callbacks_->finish(sf_session_stop(get())); }

  // The latest reply so far.
  [[nodiscard]] Reply reply() const {
    const sf_reply* reply = nullptr;
    detail::check(sf_session_get_reply(get(), &reply));
    return {std::string(reply->text, reply->length),
            std::string(reply->thinking, reply->thinking_length),
            reply->finish_reason ? reply->finish_reason : "",
            reply->device,
            std::vector<Token>(reply->prompt_tokens, reply->prompt_tokens + reply->prompt_token_count),
            reply->reused_token_count,
            std::vector<Token>(reply->tokens, reply->tokens + reply->token_count),
            reply->seed,
            reply->prompt_seconds,
            reply->generation_seconds,
            reply->drafted_token_count,
            reply->accepted_token_count,
            detail::copies_of(reply->tool_calls, reply->tool_call_count),
            detail::copies_of(reply->scores, reply->score_count)};
  }

  // Fills `logits`, a whole number of rows of the model's logit_count, from the last positions of `tokens`.
  void evaluate(std::span<const Token> tokens, std::span<float> logits, const EvaluateOptions& options = {}) {
    callbacks_->on_progress = options.on_progress;
    const sf_reply_options raw = common_options(options.cancel);
    callbacks_->finish(sf_session_evaluate(get(), tokens.data(), tokens.size(), &raw, logits.data(), logits.size()));
  }

  void clear() { callbacks_->finish(sf_session_clear(get())); }

  [[nodiscard]] sf_session* get() const noexcept { return handle_.get(); }

 private:
  [[nodiscard]] sf_reply_options common_options(const Cancel* cancel) const {
    sf_reply_options raw = SF_REPLY_OPTIONS_INIT;
    raw.cancel = cancel ? cancel->get() : nullptr;
    raw.on_progress = detail::Callbacks::progress;
    raw.user_data = callbacks_.get();
    return raw;
  }

  template <class Call, class... Prompt>
  Chunks start(const ReplyOptions& options, Call call, Prompt... prompt) {
    std::vector<const char*> stop;
    stop.reserve(options.stop.size());
    for (const std::string& each : options.stop) stop.push_back(detail::c_string(each));
    const detail::Views tools(options.tools);
    sf_reply_options raw = common_options(options.cancel);
    raw.max_tokens = options.max_tokens.value_or(raw.max_tokens);
    raw.temperature = options.temperature.value_or(raw.temperature);
    raw.top_k = options.top_k.value_or(raw.top_k);
    raw.top_p = options.top_p.value_or(raw.top_p);
    raw.min_p = options.min_p.value_or(raw.min_p);
    raw.repetition_penalty = options.repetition_penalty.value_or(raw.repetition_penalty);
    raw.repetition_window = options.repetition_window.value_or(raw.repetition_window);
    raw.seed = options.seed.value_or(raw.seed);
    raw.stop = stop.data();
    raw.stop_count = stop.size();
    raw.ignore_stop_tokens = options.ignore_stop_tokens ? 1 : 0;
    if (options.think) raw.think = *options.think ? 1 : 0;
    raw.presence_penalty = options.presence_penalty;
    raw.frequency_penalty = options.frequency_penalty;
    raw.logit_biases = options.logit_biases.data();
    raw.logit_bias_count = options.logit_biases.size();
    raw.log_probabilities = options.log_probabilities ? 1 : 0;
    raw.alternatives = options.alternatives;
    raw.json_schema = detail::c_string(options.json_schema);
    raw.tools = tools.data();
    raw.tool_count = options.tools.size();
    raw.tool_choice = static_cast<int32_t>(options.tool_choice);
    raw.required_tool = detail::c_string(options.required_tool);
    raw.max_tool_calls = options.max_tool_calls;
    callbacks_->on_progress = options.on_progress;
    callbacks_->on_thinking = options.on_thinking;
    callbacks_->finish(call(get(), prompt..., &raw));
    ++callbacks_->replies;
    return Chunks({get(), callbacks_.get()});
  }

  // On the heap, so that the library's pointer to it outlasts a move of the session.
  std::unique_ptr<detail::Callbacks> callbacks_ = std::make_unique<detail::Callbacks>();
  detail::Owned<sf_session, sf_session_free> handle_;
  Tokenizer tokenizer_;
};

}  // namespace surefoot::inline v1

#endif  // SUREFOOT_SUREFOOT_HPP
