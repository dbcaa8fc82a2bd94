#include "text/chat_template.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "base/error.h"
#include "text/thinking.h"
#include "text/tool_probe.h"

namespace surefoot {
namespace {

using jinja::Origin;
using jinja::Text;

bool is_system(const Turn& turn) { return turn.role == Role::kSystem; }

bool involves_tools(const Message& message) { return message.role == Role::kTool || !message.calls.empty(); }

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

void add_paragraph(Text& text, const Text& paragraph) {
  if (!text.empty() && !paragraph.empty()) text.append("\n\n");
  text.append(paragraph);
}

// Each system message opens the next user turn, or is a user turn itself where none comes next.
std::vector<Turn> without_system_role(std::span<const Turn> given) {
  std::vector<Turn> turns;
  Text waiting;
  for (const Turn& turn : given) {
    if (turn.role == Role::kAssistant || turn.role == Role::kTool) {
      if (!waiting.empty()) turns.push_back({Role::kUser, std::exchange(waiting, {})});
      turns.push_back(turn);
    } else {
      add_paragraph(waiting, turn.text);
      if (turn.role == Role::kUser) turns.push_back({Role::kUser, std::exchange(waiting, {})});
    }
  }
  if (!waiting.empty()) turns.push_back({Role::kUser, std::move(waiting)});
  return turns;
}

// Gives nothing if the template rejects the conversation or leaves out a system message. Templates trim, quote and
// edit what they show, so a second render looks for a number put before each system message instead of for its text.
std::optional<Text> render_with_system_role(const TurnRenderer& renderer, std::span<const Turn> turns,
                                            const TemplateVariables& variables) {
  std::optional<Text> prompt = renderer.try_render(turns, variables);
  if (!prompt) return std::nullopt;
  // A text does not hold its own hash, so no message can pass for the tag.
  const std::string tag = formatted("{:020}", std::hash<std::string_view>()(prompt->view()));
  std::vector<Turn> tagged(turns.begin(), turns.end());
  size_t count = 0;
  for (Turn& turn : tagged) {
    if (!is_system(turn)) continue;
    const Text own = std::exchange(turn.text, Text(formatted("{}{} ", tag, count++), Origin::kData));
    turn.text.append(own);
  }
  const std::optional<Text> again = renderer.try_render(tagged, variables);
  return again && count_tagged(again->view(), tag, count) == count ? prompt : std::nullopt;
}

}  // namespace

ChatTemplate::ChatTemplate(std::string_view source, std::string bos_token, std::string eos_token)
    : renderer_(std::make_shared<TurnRenderer>(source, std::move(bos_token), std::move(eos_token))),
      mentions_thinking_(source.find(kEndOfThinking) != std::string_view::npos) {}

Prompt ChatTemplate::render(std::span<const Message> messages, std::optional<bool> think,
                            std::span<const Tool> tools) const {
  const bool has_tools = !tools.empty() || std::ranges::any_of(messages, involves_tools);
  const auto [turns, listed] = template_input(messages, tools, has_tools ? probe_tool_style(*renderer_) : ToolStyle());
  const TemplateVariables variables{think, listed};
  if (std::ranges::none_of(turns, is_system)) return renderer_->render(turns, variables).parts();
  if (const std::optional<Text> prompt = render_with_system_role(*renderer_, turns, variables)) return prompt->parts();
  return renderer_->render(without_system_role(turns), variables).parts();
}

ChatTemplate::ToolSupport ChatTemplate::tool_support() const {
  ToolStyle style = probe_tool_style(*renderer_);
  return {std::move(style.syntax), style.listing != ToolStyle::Listing::kSystemText};
}

bool ChatTemplate::takes_system_prompt() const {
  const std::array<Message, 2> messages = {{{Role::kSystem, "Be brief."}, {Role::kUser, "Hello."}}};
  return render_with_system_role(*renderer_, template_input(messages, {}, {}).turns, {}).has_value();
}

bool ChatTemplate::drops_user_message() const {
  const Turn turn{Role::kUser,
                  Text("5318008271", Origin::kData)};  // Digits come through any change of case or quoting.
  // One that refuses this may accept the real conversation, and if not, its words on that one say more.
  const std::optional<Text> prompt = renderer_->try_render({&turn, 1});
  return prompt && prompt->view().find(turn.text.view()) == std::string_view::npos;
}

}  // namespace surefoot
