// The messages of a chat, and the prompt that they make within a context of limited length.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "devices/events.h"
#include "tasks/model.h"
#include "text/chat_template.h"
#include "text/thinking.h"

namespace surefoot {

struct TurnPrompt {
  std::vector<Token> tokens;
  ReplyStage stage;  // That they leave the reply at.
};

// What a reply's options ask of its prompt.
struct PromptOptions {
  std::optional<bool> think;
  std::span<const Tool> tools;
};

// Text that is not UTF-8, and arguments that are not a JSON object, are SF_ERROR_ARGUMENT.
void check_message(const Message& message);

class Conversation {
 public:
  // A template that is given is checked now. The file's waits until it is needed, as completion works without it.
  Conversation(std::shared_ptr<const Model> model, const std::optional<std::string>& chat_template,
               size_t context_length, bool keep_all_turns, Events events);

  [[nodiscard]] std::vector<Message>& messages() { return messages_; }
  const ChatTemplate& chat_template();
  // The first time, an event says if the template has no place for tools.
  const CallSyntax& call_syntax();

  // The tokens that ask for the assistant's next turn, spelled like `evaluated` as far as the two have the same text.
  // If they and `reply_length` more overflow the context, the oldest turns are dropped, though never a system message
  // or the latest turn. If that would not be enough, or all are to be kept, nothing is dropped and the result is too
  // long.
  TurnPrompt prompt(std::span<const Token> evaluated, size_t reply_length, const PromptOptions& options);

  // Tells where in the evaluated tokens a reply starts, or with nothing, that they no longer are this conversation's.
  void mark_reply(std::optional<size_t> position);

 private:
  void use_template(std::string_view source);
  TurnPrompt encode(std::span<const Message> messages, std::span<const Token> evaluated, const PromptOptions& options);

  std::shared_ptr<const Model> model_;
  size_t context_length_;
  bool keep_all_turns_;
  Events events_;
  std::vector<Message> messages_;
  std::optional<ChatTemplate> template_;
  std::set<Token> tags_;  // Not special, but markup to the template, so no message may spell them.
  std::optional<CallSyntax> call_syntax_;
  std::set<size_t> reply_starts_;
  bool system_prompt_checked_ = false;
};

}  // namespace surefoot
