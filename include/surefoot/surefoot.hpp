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
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "surefoot/detail/calls.hpp"
#include "surefoot/detail/models.hpp"
#include "surefoot/detail/replies.hpp"

namespace surefoot::inline v1 {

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
