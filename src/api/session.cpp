// Sessions and their replies.

#include "tasks/session.h"

#include <array>

#include "api/boundary.h"
#include "api/reply_options.h"
#include "api/reply_views.h"

using namespace surefoot;
using namespace surefoot::api;

struct sf_session {
  Session session;
  // What the caller's pointers lead to until its next call.
  ReplyText chunk_text;
  sf_chunk chunk;
  sf_reply reply;
  ReplyViews chunk_views;
  ReplyViews reply_views;
  CurrentUser user;
};

namespace {

const char* name_of(Finish finish) {
  constexpr std::array<const char*, 6> kNames = {nullptr, "stop", "length", "cancelled", "error", "tool_calls"};
  return kNames.at(static_cast<size_t>(finish));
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
                 .keep_all_turns = given.keep_all_turns != 0,
                 .isolated = given.isolated != 0})});
  });
}

sf_status sf_session_append(sf_session* session, const sf_message* message) {
  return with_session(session, [&](Session& self) { self.append(message_of(message)); });
}

sf_status sf_session_send(sf_session* session, const char* text, const sf_reply_options* options) {
  return with_session(session,
                      [&](Session& self) { self.send(optional_text(text), reply_options(options, self.model())); });
}

sf_status sf_session_complete(sf_session* session, const sf_token* tokens, size_t count,
                              const sf_reply_options* options) {
  return with_session(session, [&](Session& self) {
    self.complete(required_array(tokens, count, "tokens"), reply_options(options, self.model()));
  });
}

sf_status sf_session_next(sf_session* session, const sf_chunk** chunk) {
  return attempt([&] {
    const sf_chunk*& result = output(chunk, "chunk");
    const HeldAlone self(session, "session");
    Chunk next = self->session.next();
    if (next.empty()) return;
    self->chunk_text = std::move(next.text);
    const auto& [thinking, answer] = self->chunk_text;
    self->chunk = {sizeof(sf_chunk), answer.c_str(), answer.size(), thinking.c_str(), thinking.size()};
    self->chunk_views.show(next.calls, next.scores, *self->session.model().tokenizer, self->chunk);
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
    self->reply_views.show(latest.calls, latest.scores, *self->session.model().tokenizer, self->reply);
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
