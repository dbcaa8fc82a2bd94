#include "text/chat_template.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "base/error.h"
#include "text/jinja/json.h"
#include "text/jinja/template.h"
#include "text/thinking.h"

namespace surefoot {
namespace {

using jinja::Value;

bool is_system(const Message& message) { return message.role == Role::kSystem; }

std::string_view name_of(Role role) {
  constexpr std::array<std::string_view, 4> kNames = {"system", "user", "assistant", "tool"};
  return kNames.at(static_cast<size_t>(role));
}

std::string text_of(const Prompt& prompt) {
  std::string text;
  for (const PromptPart& part : prompt) text += part.text;
  return text;
}

// How many different numbers below `count` follow `tag` in `text`.
size_t count_tagged(std::string_view text, std::string_view tag, size_t count) {
  std::vector<bool> is_seen(count);
  for (size_t at = text.find(tag); at != std::string_view::npos; at = text.find(tag, at + tag.size())) {
    size_t number = count;
    std::from_chars(text.data() + at + tag.size(), text.data() + text.size(), number);
    if (number < count) is_seen[number] = true;
  }
  return std::ranges::count(is_seen, true);
}

Value value_of(std::span<const ToolCall> calls) {
  jinja::List list;
  for (const ToolCall& call : calls) {
    jinja::Dictionary function;
    function.set(Value::markup("name"), Value::data(call.name));
    function.set(Value::markup("arguments"), jinja::value_from_json(call.arguments));
    jinja::Dictionary entry;
    entry.set(Value::markup("id"), Value::data(call.id));
    entry.set(Value::markup("type"), Value::markup("function"));
    entry.set(Value::markup("function"), std::move(function));
    list.emplace_back(std::move(entry));
  }
  return list;
}

void add_paragraph(std::string& text, std::string_view paragraph) {
  if (!text.empty() && !paragraph.empty()) text += "\n\n";
  text += paragraph;
}

// Each system message opens the next user turn, or is a user turn itself where none comes next.
std::vector<Message> without_system_role(std::span<const Message> messages) {
  std::vector<Message> turns;
  std::string waiting;
  for (const Message& message : messages) {
    if (message.role == Role::kAssistant || message.role == Role::kTool) {
      if (!waiting.empty()) turns.push_back({Role::kUser, std::exchange(waiting, {})});
      turns.push_back(message);
    } else {
      add_paragraph(waiting, message.text);
      if (message.role == Role::kUser) turns.push_back({Role::kUser, std::exchange(waiting, {})});
    }
  }
  if (!waiting.empty()) turns.push_back({Role::kUser, std::move(waiting)});
  return turns;
}

}  // namespace

ChatTemplate::ChatTemplate(std::string_view source, std::string bos_token, std::string eos_token)
    : template_(std::make_shared<jinja::Template>(source)),
      bos_token_(std::move(bos_token)),
      eos_token_(std::move(eos_token)),
      mentions_thinking_(source.find(kEndOfThinking) != std::string_view::npos) {}

Prompt ChatTemplate::render(std::span<const Message> messages, std::optional<bool> think) const {
  if (std::ranges::none_of(messages, is_system)) return render_as_given(messages, think);
  if (std::optional<Prompt> prompt = render_with_system_role(messages, think)) return std::move(*prompt);
  return render_as_given(without_system_role(messages), think);
}

bool ChatTemplate::takes_system_prompt() const {
  const std::array<Message, 2> messages = {{{Role::kSystem, "Be brief."}, {Role::kUser, "Hello."}}};
  return render_with_system_role(messages).has_value();
}

bool ChatTemplate::drops_user_message() const {
  const Message message{Role::kUser, "5318008271"};  // Digits come through any change of case or quoting.
  try {
    return text_of(render_as_given({&message, 1})).find(message.text) == std::string::npos;
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_TEMPLATE) throw;
    return false;  // It may accept the real conversation, and if not, its words on that one say more.
  }
}

Prompt ChatTemplate::render_as_given(std::span<const Message> messages, std::optional<bool> think) const {
  const Value role = Value::markup("role");
  const Value content = Value::markup("content");
  jinja::List turns;
  for (const Message& message : messages) {
    jinja::Dictionary turn;
    turn.set(role, Value::markup(name_of(message.role)));
    turn.set(content, Value::data(message.text));
    if (!message.calls.empty()) turn.set(Value::markup("tool_calls"), value_of(message.calls));
    if (message.role == Role::kTool) turn.set(Value::markup("tool_call_id"), Value::data(message.call_id));
    turns.emplace_back(std::move(turn));
  }
  jinja::Dictionary variables;
  variables.set(Value::markup("messages"), std::move(turns));
  variables.set(Value::markup("add_generation_prompt"), Value::boolean(true));
  variables.set(Value::markup("bos_token"), Value::markup(bos_token_));
  variables.set(Value::markup("eos_token"), Value::markup(eos_token_));
  if (think) variables.set(Value::markup("enable_thinking"), Value::boolean(*think));
  // transformers passes these even when there are none.
  variables.set(Value::markup("tools"), {});
  variables.set(Value::markup("documents"), {});
  return template_->render(variables).parts();
}

// Gives nothing if the template rejects the conversation or leaves out a system message. Templates trim, quote and
// edit what they show, so a second render looks for a number put before each system message instead of for its text.
std::optional<Prompt> ChatTemplate::render_with_system_role(std::span<const Message> messages,
                                                            std::optional<bool> think) const {
  try {
    Prompt prompt = render_as_given(messages, think);
    // A text does not hold its own hash, so no message can pass for the tag.
    const std::string tag = formatted("{:020}", std::hash<std::string>()(text_of(prompt)));
    std::vector<Message> tagged(messages.begin(), messages.end());
    size_t count = 0;
    for (Message& message : tagged) {
      if (is_system(message)) message.text.insert(0, formatted("{}{} ", tag, count++));
    }
    if (count_tagged(text_of(render_as_given(tagged, think)), tag, count) == count) return prompt;
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_TEMPLATE) throw;
  }
  return std::nullopt;
}

}  // namespace surefoot
