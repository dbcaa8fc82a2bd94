#include "tasks/conversation.h"

#include <algorithm>

namespace surefoot {
namespace {

// A turn starts with a user's message.
std::vector<Message> without_oldest(std::span<const Message> messages, size_t turns) {
  std::vector<Message> kept;
  size_t started = 0;
  for (const Message& message : messages) {
    if (message.role == Role::kUser) ++started;
    if (turns == 0 || started > turns || message.role == Role::kSystem) kept.push_back(message);
  }
  return kept;
}

}  // namespace

std::vector<Token> Conversation::prompt(std::span<const Token> evaluated, size_t reply_length) {
  if (!system_prompt_checked_ && messages_.front().role == Role::kSystem) {
    system_prompt_checked_ = true;
    if (!chat_template().takes_system_prompt()) {
      events_.emit({EventKind::kNote, "system_prompt_joined",
                    "the chat template has no place for a system prompt, so it joins the first user turn"});
    }
  }

  std::vector<Token> tokens = encode(messages_, evaluated);
  const auto turns = static_cast<size_t>(std::ranges::count(messages_, Role::kUser, &Message::role));
  if (tokens.size() + reply_length <= context_length_ || turns < 2) return tokens;

  // What is kept moves, and must be evaluated again. Freeing a quarter of the context makes that rare.
  size_t dropped = 1;
  for (size_t enough = turns - 1; dropped < enough;) {
    const size_t middle = (dropped + enough) / 2;
    if (encode(without_oldest(messages_, middle), evaluated).size() + reply_length <= context_length_ / 4 * 3) {
      enough = middle;
    } else {
      dropped = middle + 1;
    }
  }
  std::vector<Message> kept = without_oldest(messages_, dropped);
  tokens = encode(kept, evaluated);
  if (tokens.size() + reply_length <= context_length_) {
    messages_ = std::move(kept);
    events_.emit({EventKind::kNote, "context_trimmed",
                  formatted("the context of {} tokens is full, so the oldest {} dropped{}", context_length_,
                            dropped == 1 ? "turn was" : formatted("{} turns were", dropped),
                            messages_.front().role == Role::kSystem ? "; the system prompt is kept" : "")});
  }
  return tokens;
}

const ChatTemplate& Conversation::chat_template() {
  if (template_) return *template_;
  const Tokenizer& tokenizer = *model_->tokenizer;
  const auto spelling = [&](std::optional<Token> token) { return std::string(token ? tokenizer.bytes(*token) : ""); };
  std::string_view source;
  if (model_->chat_template) {
    source = *model_->chat_template;
  } else {
    const FamilyTemplate family = family_template(tokenizer.vocabulary(), model_->name);
    source = family.source;
    events_.emit({EventKind::kNote, "default_chat_template",
                  formatted("the model has no chat template, so the {} template is used", family.name)});
  }
  return template_.emplace(source, spelling(tokenizer.vocabulary().bos), spelling(tokenizer.vocabulary().eos));
}

std::vector<Token> Conversation::encode(std::span<const Message> messages, std::span<const Token> evaluated) {
  const Tokenizer& tokenizer = *model_->tokenizer;
  std::vector<Token> tokens = tokenizer.encode(chat_template().render(messages));
  if (tokens.empty()) fail(SF_ERROR_TEMPLATE, "the chat template made an empty prompt");
  ensure_bos(tokenizer.vocabulary(), tokens);
  return respell(tokenizer, tokens, evaluated);
}

std::vector<Token> respell(const Tokenizer& tokenizer, std::span<const Token> wanted,
                           std::span<const Token> evaluated) {
  struct Reader {
    std::span<const Token> tokens;
    size_t taken = 0;
    std::string_view rest;  // Of the last token taken.
  };
  Reader ours{wanted};
  Reader theirs{evaluated};
  // The last place where both had the same text behind them, and a token ended in both.
  size_t wanted_end = 0;
  size_t evaluated_end = 0;

  const auto refill = [&](Reader& reader) {
    if (!reader.rest.empty()) return true;
    if (reader.taken == reader.tokens.size() || tokenizer.is_special(reader.tokens[reader.taken])) return false;
    reader.rest = tokenizer.bytes(reader.tokens[reader.taken++]);
    return true;
  };
  while (true) {
    if (ours.rest.empty() && theirs.rest.empty()) {
      const auto differing = std::ranges::mismatch(wanted.subspan(ours.taken), evaluated.subspan(theirs.taken));
      wanted_end = ours.taken = differing.in1 - wanted.begin();
      evaluated_end = theirs.taken = differing.in2 - evaluated.begin();
    }
    if (!refill(ours) || !refill(theirs)) break;
    const size_t common = std::min(ours.rest.size(), theirs.rest.size());
    if (ours.rest.substr(0, common) != theirs.rest.substr(0, common)) break;
    ours.rest.remove_prefix(common);
    theirs.rest.remove_prefix(common);
  }

  std::vector<Token> tokens(evaluated.data(), evaluated.data() + evaluated_end);
  tokens.insert(tokens.end(), wanted.data() + wanted_end, wanted.data() + wanted.size());
  return tokens;
}

void ensure_bos(const Vocabulary& vocabulary, std::vector<Token>& tokens) {
  if (vocabulary.add_bos && vocabulary.bos && (tokens.empty() || tokens.front() != *vocabulary.bos)) {
    tokens.insert(tokens.begin(), *vocabulary.bos);
  }
}

}  // namespace surefoot
