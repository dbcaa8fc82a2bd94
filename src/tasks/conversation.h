// The messages of a chat, and the prompt that they make within a context of limited length.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "devices/events.h"
#include "tasks/model.h"
#include "text/chat_template.h"

namespace surefoot {

class Conversation {
 public:
  Conversation(std::shared_ptr<const Model> model, size_t context_length, Events events)
      : model_(std::move(model)), context_length_(context_length), events_(events) {}

  [[nodiscard]] std::vector<Message>& messages() { return messages_; }

  // The tokens that ask for the assistant's next turn, spelled like `evaluated` as far as the two have the same text.
  // If they and `reply_length` more overflow the context, the oldest turns are dropped, though never a system message
  // or the latest turn. If that would not be enough, nothing is dropped and the result is too long.
  std::vector<Token> prompt(std::span<const Token> evaluated, size_t reply_length);

 private:
  const ChatTemplate& chat_template();
  std::vector<Token> encode(std::span<const Message> messages, std::span<const Token> evaluated);

  std::shared_ptr<const Model> model_;
  size_t context_length_;
  Events events_;
  std::vector<Message> messages_;
  std::optional<ChatTemplate> template_;
  bool system_prompt_checked_ = false;
};

// `wanted`, with its start replaced by the longest start of `evaluated` that has the same text and special tokens.
// A model may write a word in other tokens than the tokenizer would pick, and this keeps its KV cache of use.
std::vector<Token> respell(const Tokenizer& tokenizer, std::span<const Token> wanted, std::span<const Token> evaluated);

// Puts BOS first if the model starts its texts with one and it is not there yet.
void ensure_bos(const Vocabulary& vocabulary, std::vector<Token>& tokens);

}  // namespace surefoot
