// Sessions and their replies.

#include "tasks/session.h"

#include <array>

#include "api/boundary.h"

using namespace surefoot;
using namespace surefoot::api;

struct sf_session {
  Session session;
  // What the caller's pointers lead to until its next call.
  ReplyText chunk_text;
  sf_chunk chunk;
  sf_reply reply;
  CurrentUser user;
};

namespace {

template <typename Number>
Number setting(Number given, std::optional<Number> recommended, Number otherwise) {
  return given != SF_DEFAULT ? given : recommended.value_or(otherwise);
}

ReplyOptions reply_options(const sf_reply_options* given, const SamplingDefaults& model) {
  const sf_reply_options options = read_options(given, sf_reply_options SF_REPLY_OPTIONS_INIT);
  if (options.max_tokens < SF_DEFAULT) fail(SF_ERROR_ARGUMENT, "max_tokens is negative: {}", options.max_tokens);

  ReplyOptions result{.sampling = SamplingOptions{.temperature = setting(options.temperature, model.temperature, 0.7F),
                                                  .top_k = setting(options.top_k, model.top_k, 40),
                                                  .top_p = setting(options.top_p, model.top_p, 0.95F),
                                                  .min_p = setting(options.min_p, model.min_p, 0.05F),
                                                  .repetition_penalty = setting(options.repetition_penalty,
                                                                                model.repetition_penalty, 1.0F),
                                                  .repetition_window = setting(options.repetition_window, {}, 64),
                                                  .seed = seed_or_new(options.seed)},
                      .ignore_stop_tokens = options.ignore_stop_tokens != 0,
                      .think = flag_or_default(options.think),
                      .control = control_of(options)};
  if (options.max_tokens != SF_DEFAULT) result.max_tokens = options.max_tokens;
  for (size_t i = 0; i < options.stop_count; ++i) {
    result.stop.emplace_back(required(required(options.stop, "stop")[i], "stop[i]"));
  }
  return result;
}

Role role_named(std::string_view name) {
  if (name == "system") return Role::kSystem;
  if (name == "user") return Role::kUser;
  if (name == "assistant") return Role::kAssistant;
  fail(SF_ERROR_ARGUMENT, "the role must be system, user or assistant, not \"{}\"", name);
}

const char* name_of(Finish finish) {
  constexpr std::array<const char*, 5> kNames = {nullptr, "stop", "length", "cancelled", "error"};
  return kNames.at(static_cast<size_t>(finish));
}

std::optional<std::string> optional_text(const char* text) {
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

// Attempts `action` on the session that the handle stands for.
template <typename Action>
sf_status with_session(sf_session* handle, const Action& action) {
  return attempt([&] { action(HeldAlone(handle, "session")->session); });
}

}  // namespace

sf_status sf_session_create(sf_model* model, const sf_session_options* options, sf_session** session) {
  return attempt([&] {
    sf_session*& result = output(session, "session");
    const sf_session_options given = read_options(options, sf_session_options SF_SESSION_OPTIONS_INIT);
    const std::shared_ptr<const Model> loaded = Held(model, "model")->model;
    if (loaded->hears) {
      fail(SF_ERROR_UNSUPPORTED, "{} turns speech into text, and cannot chat; transcribe with it", loaded->name);
    }
    result = handle_to(new sf_session{Session(
        loaded, {.system_prompt = given.system_prompt != nullptr ? given.system_prompt : "",
                 .chat_template = optional_text(given.chat_template),
                 .context_length = given.context_length,
                 .events = {given.on_event, given.user_data},
                 .drafts = flag_or_default(given.draft),
                 .draft_model = given.draft_model != nullptr ? Held(given.draft_model, "draft_model")->model : nullptr,
                 .isolated = given.isolated != 0})});
  });
}

sf_status sf_session_append(sf_session* session, const sf_message* message) {
  return with_session(session, [&](Session& self) {
    const sf_message given = read_options(required(message, "message"), {});
    self.append({role_named(required(given.role, "role")), required(given.text, "text")});
  });
}

sf_status sf_session_send(sf_session* session, const char* text, const sf_reply_options* options) {
  return with_session(
      session, [&](Session& self) { self.send(optional_text(text), reply_options(options, self.model().sampling)); });
}

sf_status sf_session_complete(sf_session* session, const sf_token* tokens, size_t count,
                              const sf_reply_options* options) {
  return with_session(session, [&](Session& self) {
    self.complete(required_array(tokens, count, "tokens"), reply_options(options, self.model().sampling));
  });
}

sf_status sf_session_next(sf_session* session, const sf_chunk** chunk) {
  return attempt([&] {
    const sf_chunk*& result = output(chunk, "chunk");
    const HeldAlone self(session, "session");
    ReplyText text = self->session.next();
    if (text.empty()) return;
    self->chunk_text = std::move(text);
    const auto& [thinking, answer] = self->chunk_text;
    self->chunk = {sizeof(sf_chunk), answer.c_str(), answer.size(), thinking.c_str(), thinking.size()};
    result = &self->chunk;
  });
}

sf_status sf_session_stop(sf_session* session) {
  return with_session(session, [](Session& self) { self.stop(); });
}

sf_status sf_session_get_reply(sf_session* session, const sf_reply** reply) {
  return attempt([&] {
    const sf_reply*& result = output(reply, "reply");
    const HeldAlone self(session, "session");
    const Reply& latest = self->session.reply();
    self->reply = {.size = sizeof(sf_reply),
                   .text = latest.text.answer.c_str(),
                   .length = latest.text.answer.size(),
                   .thinking = latest.text.thinking.c_str(),
                   .thinking_length = latest.text.thinking.size(),
                   .finish_reason = name_of(latest.finish),
                   .device = latest.device.c_str(),
                   .prompt_tokens = latest.prompt.data(),
                   .prompt_token_count = latest.prompt.size(),
                   .reused_token_count = latest.reused_tokens,
                   .tokens = latest.tokens.data(),
                   .token_count = latest.tokens.size(),
                   .seed = static_cast<int64_t>(latest.seed),
                   .prompt_seconds = latest.prompt_seconds,
                   .generation_seconds = latest.generation_seconds,
                   .drafted_token_count = latest.drafted_tokens,
                   .accepted_token_count = latest.accepted_tokens};
    result = &self->reply;
  });
}

sf_status sf_session_evaluate(sf_session* session, const sf_token* tokens, size_t count,
                              const sf_reply_options* options, float* logits, size_t floats) {
  return with_session(session, [&](Session& self) {
    const std::span<float> rows = rows_of_logits(logits, floats, self.model().executor->logit_count(), count);
    self.evaluate(required_array(tokens, count, "tokens"), rows,
                  control_of(read_options(options, sf_reply_options SF_REPLY_OPTIONS_INIT)));
  });
}

sf_status sf_session_clear(sf_session* session) {
  return with_session(session, [](Session& self) { self.clear(); });
}

void sf_session_free(sf_session* session) { free_handle(session); }
