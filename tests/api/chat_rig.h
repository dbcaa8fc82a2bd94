// A model and a session through the C ABI, with what they report gathered for a test to look at.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "api/tiny_model.h"
#include "base/path.h"
#include "support/support.h"
#include "surefoot/surefoot.h"

namespace surefoot::test {

#define EXPECT_OK(call) EXPECT_EQ(call, SF_OK) << sf_last_error()

inline bool last_error_has(std::string_view part) {
  return std::string_view(sf_last_error()).find(part) != std::string_view::npos;
}

class ChatRig : public testing::Test {
 protected:
  ChatRig() {
    model_options.on_event = session_options.on_event = [](void* rig, const sf_event* event) {
      static_cast<ChatRig*>(rig)->events.push_back(formatted("{} {}", event->kind, event->code));
    };
    model_options.user_data = session_options.user_data = this;
    model_options.device = "cpu";
    options.temperature = 0;
  }

  ~ChatRig() override { close(); }

  sf_status load(const GgufWriter& file) {
    close();
    path = to_utf8(folder.write("模型 é/בדיקה.gguf", file.bytes()));
    return sf_model_load(path.c_str(), &model_options, &model);
  }

  void open(const GgufWriter& file) {
    ASSERT_EQ(load(file), SF_OK) << sf_last_error();
    events.clear();
    EXPECT_OK(sf_session_create(model, &session_options, &session));
  }

  void close() {
    sf_model_free(std::exchange(model, nullptr));
    sf_session_free(std::exchange(session, nullptr));
  }

  std::vector<std::string> drain() const {
    std::vector<std::string> chunks;
    const sf_chunk* chunk = nullptr;
    sf_status status = SF_OK;
    while ((status = sf_session_next(session, &chunk)) == SF_OK && chunk != nullptr)
      chunks.emplace_back(chunk->text, chunk->length);
    EXPECT_OK(status);
    return chunks;
  }

  std::string say(const std::string& text) const {
    EXPECT_OK(sf_session_send(session, text.c_str(), &options));
    drain();
    return {reply().text, reply().length};
  }

  [[nodiscard]] sf_status append(const char* role, const char* text) const {
    const sf_message message{sizeof message, role, text};
    return sf_session_append(session, &message);
  }

  [[nodiscard]] sf_status complete(const std::vector<sf_token>& tokens) const {
    return sf_session_complete(session, tokens.data(), tokens.size(), &options);
  }

  [[nodiscard]] const sf_reply& reply() const {
    const sf_reply* latest = nullptr;
    if (sf_session_get_reply(session, &latest) != SF_OK) throw std::runtime_error(sf_last_error());
    return *latest;
  }

  [[nodiscard]] std::vector<sf_token> prompt() const {
    return {reply().prompt_tokens, reply().prompt_tokens + reply().prompt_token_count};
  }

  [[nodiscard]] std::string prompt_text() const {
    sf_tokenizer* tokenizer = nullptr;
    char* text = nullptr;
    size_t length = 0;
    EXPECT_OK(sf_model_get_tokenizer(model, &tokenizer));
    EXPECT_OK(sf_detokenize(tokenizer, reply().prompt_tokens, reply().prompt_token_count, &text, &length));
    std::string result(text, length);
    sf_free(text);
    sf_tokenizer_free(tokenizer);
    return result;
  }

  ScratchFolder folder;
  std::string path;
  sf_model_options model_options = SF_MODEL_OPTIONS_INIT;
  sf_session_options session_options = SF_SESSION_OPTIONS_INIT;
  sf_reply_options options = SF_REPLY_OPTIONS_INIT;
  sf_model* model = nullptr;
  sf_session* session = nullptr;
  std::vector<std::string> events;
};

using Strings = std::vector<std::string>;
using Tokens = std::vector<sf_token>;

}  // namespace surefoot::test
