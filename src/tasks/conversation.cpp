#include "tasks/conversation.h"

#include <algorithm>

#include "base/unicode.h"
#include "grammar/json.h"
#include "tasks/respell.h"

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

void require_utf8(std::string_view what, std::string_view text) {
  if (const std::optional<size_t> offset = find_invalid_utf8(text)) {
    fail(SF_ERROR_ARGUMENT, "{} is not valid UTF-8 at byte {}", what, *offset);
  }
}

}  // namespace

void check_message(const Message& message) {
  require_utf8("the message", message.text);
  require_utf8("the id of the call that the message answers", message.call_id);
  require_utf8("the message's thinking", message.thinking);
  for (const ToolCall& call : message.calls) {
    require_utf8("a call's id", call.id);
    require_utf8("a call's name", call.name);
    try {
      if (!grammar::parse_json(call.arguments).is(grammar::Json::Kind::kObject)) {
        fail(SF_ERROR_ARGUMENT, "the JSON is not an object");
      }
    } catch (const Error& error) {
      fail(error.status(), "in the arguments of the call of \"{}\", {}", call.name, error.what());
    }
  }
}

Conversation::Conversation(std::shared_ptr<const Model> model, const std::optional<std::string>& chat_template,
                           size_t context_length, bool keep_all_turns, Events events)
    : model_(std::move(model)), context_length_(context_length), keep_all_turns_(keep_all_turns), events_(events) {
  if (chat_template) use_template(template_source(*chat_template));
}

TurnPrompt Conversation::prompt(std::span<const Token> evaluated, size_t reply_length, const PromptOptions& options) {
  if (!system_prompt_checked_ && messages_.front().role == Role::kSystem) {
    system_prompt_checked_ = true;
    if (!chat_template().takes_system_prompt()) {
      events_.emit({EventKind::kNote, "system_prompt_joined",
                    "the chat template has no place for a system prompt, so it joins the first user turn"});
    }
  }

  TurnPrompt result = encode(messages_, evaluated, options);
  const std::vector<Token>& tokens = result.tokens;
  const auto turns = static_cast<size_t>(std::ranges::count(messages_, Role::kUser, &Message::role));
  if (tokens.size() + reply_length <= context_length_ || turns < 2 || keep_all_turns_) return result;

  // What is kept moves, and must be evaluated again. Freeing a quarter of the context makes that rare.
  size_t dropped = 1;
  for (size_t enough = turns - 1; dropped < enough;) {
    const size_t middle = (dropped + enough) / 2;
    const size_t length = encode(without_oldest(messages_, middle), evaluated, options).tokens.size();
    if (length + reply_length <= context_length_ / 4 * 3) {
      enough = middle;
    } else {
      dropped = middle + 1;
    }
  }
  std::vector<Message> kept = without_oldest(messages_, dropped);
  result = encode(kept, evaluated, options);
  if (tokens.size() + reply_length <= context_length_) {
    messages_ = std::move(kept);
    reply_starts_.erase(reply_starts_.lower_bound(std::ranges::mismatch(tokens, evaluated).in1 - tokens.begin()),
                        reply_starts_.end());
    events_.emit({EventKind::kNote, "context_trimmed",
                  formatted("the context of {} tokens is full, so the oldest {} dropped{}", context_length_,
                            dropped == 1 ? "turn was" : formatted("{} turns were", dropped),
                            messages_.front().role == Role::kSystem ? "; the system prompt is kept" : "")});
  }
  return result;
}

void Conversation::mark_reply(std::optional<size_t> position) {
  reply_starts_.erase(reply_starts_.lower_bound(position.value_or(0)), reply_starts_.end());
  if (position) reply_starts_.insert(*position);
}

void Conversation::use_template(std::string_view source) {
  const Tokenizer& tokenizer = *model_->tokenizer;
  const auto spelling = [&](std::optional<Token> token) { return std::string(token ? tokenizer.bytes(*token) : ""); };
  ChatTemplate parsed(source, spelling(tokenizer.vocabulary().bos), spelling(tokenizer.vocabulary().eos));
  if (parsed.drops_user_message()) {
    fail(SF_ERROR_TEMPLATE, "the chat template leaves out the user's message; it must show each of `messages`");
  }
  tags_ = tokenizer.tags_in(source);
  tags_.merge(tokenizer.tags_in(kLibraryTags));
  template_ = std::move(parsed);
}

const ChatTemplate& Conversation::chat_template() {
  if (template_) return *template_;
  const Vocabulary& vocabulary = model_->tokenizer->vocabulary();
  if (vocabulary.chat_template.empty()) {
    const FamilyTemplate family = family_template(vocabulary, model_->name);
    events_.emit({EventKind::kNote, "default_chat_template",
                  formatted("the model has no chat template, so \"{}\" is used; name another if that is not its format",
                            family.name)});
    use_template(family.source);
  } else {
    use_template(vocabulary.chat_template);
  }
  return *template_;
}

const CallSyntax& Conversation::call_syntax() {
  if (call_syntax_) return *call_syntax_;
  auto [syntax, lists_tools] = chat_template().tool_support();
  if (!lists_tools) {
    events_.emit({EventKind::kNote, "tools_described",
                  "the chat template has no usable place for tools, so they are described in the system prompt"});
  }
  return call_syntax_.emplace(std::move(syntax));
}

TurnPrompt Conversation::encode(std::span<const Message> messages, std::span<const Token> evaluated,
                                const PromptOptions& options) {
  const Tokenizer& tokenizer = *model_->tokenizer;
  const Prompt text = chat_template().render(messages, options.think, options.tools);
  std::vector<Token> tokens = tokenizer.encode(text, tags_);
  if (tokens.empty()) fail(SF_ERROR_TEMPLATE, "the chat template made an empty prompt");
  ensure_bos(tokenizer.vocabulary(), tokens);
  return {respell(tokenizer, tags_, tokens, evaluated, reply_starts_), stage_after(text)};
}

}  // namespace surefoot
