#include "text/tool_probe.h"

#include <algorithm>

namespace surefoot {
namespace {

// Each stands out in any prompt, and comes through quoting and changes of case.
constexpr std::string_view kProbeDescription = "7310582946";
constexpr std::string_view kProbeText = "4082716593";
constexpr std::string_view kProbeResult = "9264035178";
constexpr std::string_view kProbeArguments = R"({"6158307429": 1})";
constexpr std::string_view kProbeName = "f3875120694";
constexpr std::string_view kProbeId = "582039471";

constexpr std::string_view kWhiteSpace = " \n\t";

bool holds(const std::optional<std::string>& text, std::string_view part) {
  return text && text->find(part) != std::string::npos;
}

// Takes what comes before `part` out of `text`, with `part` itself.
std::optional<std::string> cut_before(std::string_view& text, std::string_view part) {
  const size_t at = text.find(part);
  if (at == std::string_view::npos) return std::nullopt;
  std::string before(text.substr(0, at));
  text.remove_prefix(at + part.size());
  return before;
}

class ToolProbe {
 public:
  explicit ToolProbe(const TurnRenderer& renderer) : renderer_(renderer) {}

  ToolStyle run() {
    using Listing = ToolStyle::Listing;
    std::optional<std::string> listed;
    for (const Listing listing : {Listing::kVariable, Listing::kSystemField, Listing::kSystemText}) {
      style_.listing = listing;
      listed = prompt({});
      if (holds(listed, kProbeDescription)) break;
    }
    if (learn_calls()) return style_;

    // Two formats are known by what the template says of them. Any other template is told of the first.
    ToolStyle style{.syntax = {"<tool_call>\n{\"name\": \"", "\", \"arguments\": ",
                               "}\n</tool_call>\n<tool_call>\n{\"name\": \"", "}\n</tool_call>"}};
    if (holds(listed, "<tool_call>") && !holds(listed, "<function=")) style.listing = style_.listing;
    if (holds(listed, "<|/tool|>")) {
      style.listing = style_.listing;
      style.syntax = {"<|tool_call|>[{\"name\": \"", "\", \"arguments\": ", "}, {\"name\": \"", "}]<|/tool_call|>"};
      style.shows_results = true;
    }
    return style;
  }

 private:
  // Of a user's message and then `rest`, without the opening of a further reply.
  [[nodiscard]] std::optional<std::string> prompt(std::vector<Message> rest) const {
    rest.insert(rest.begin(), {Role::kUser, "Hello."});
    const Tool tool{std::string(kProbeName), std::string(kProbeDescription), R"({"type": "object", "properties": {}})"};
    // The library's own description is no part of what the template does, and may have no system turn to go in.
    const size_t tools = style_.listing == ToolStyle::Listing::kSystemText ? 0 : 1;
    const TemplateInput input = template_input(rest, {&tool, tools}, style_);
    const auto text = renderer_.try_render(input.turns, {.tools = input.tools, .asks_for_reply = false});
    return text ? std::optional(std::string(text->view())) : std::nullopt;
  }

  static Message calling(size_t count, std::string_view id = kProbeId) {
    const ToolCall call{std::string(id), std::string(kProbeName), std::string(kProbeArguments)};
    return {Role::kAssistant, "", std::vector(count, call)};
  }

  // What stands for so many calls where an answer's text would stand.
  [[nodiscard]] std::optional<std::string> calls_text(size_t count) const {
    std::optional<std::string> text = prompt({calling(count)});
    if (!text || text->size() < head_.size() + tail_.size() || !text->starts_with(head_) || !text->ends_with(tail_)) {
      return std::nullopt;
    }
    *text = text->substr(head_.size(), text->size() - head_.size() - tail_.size());
    text->erase(text->find_last_not_of(kWhiteSpace) + 1).erase(0, text->find_first_not_of(kWhiteSpace));
    for (size_t at = 0; (at = text->find(kProbeId)) != std::string::npos;) {
      text->replace(at, kProbeId.size(), kProbeId.size(), kIdCharacter);
    }
    return text;
  }

  [[nodiscard]] std::optional<CallSyntax> syntax_of_one_call() const {
    const std::string text = calls_text(1).value_or("");
    std::string_view rest = text;
    const std::optional<std::string> opening = cut_before(rest, kProbeName);
    const std::optional<std::string> middle = cut_before(rest, kProbeArguments);
    if (!opening || !middle || middle->empty() || holds(text.substr(opening->size() + 1), kProbeName))
      return std::nullopt;
    return CallSyntax{*opening, *middle, "", std::string(rest)};
  }

  // Empty unless two calls are written just as one is.
  [[nodiscard]] std::string between_calls() const {
    const CallSyntax& syntax = style_.syntax;
    const std::string call = formatted("{}{}{}", kProbeName, syntax.middle, kProbeArguments);
    const std::string text = calls_text(2).value_or("");
    std::string_view rest = text;
    if (cut_before(rest, call) != syntax.opening) return "";
    const std::string between = cut_before(rest, call).value_or("");
    return rest == syntax.closing ? between : "";
  }

  bool learn_calls() {
    style_.shows_calls = style_.shows_results = true;
    const std::string answered = prompt({{Role::kAssistant, std::string(kProbeText)}}).value_or("");
    std::string_view tail = answered;
    const std::optional<std::string> head = cut_before(tail, kProbeText);
    if (!head) return false;
    head_ = head->substr(0, head->find_last_not_of(kWhiteSpace) + 1);
    tail_ = tail;

    // The way that writes the least is the one that the template was made for: others add "None" or an empty turn.
    std::optional<ToolStyle> best;
    const auto length = [](const CallSyntax& syntax) { return syntax.opening.size() + syntax.closing.size(); };
    for (int way = 0; way < 4; ++way) {
      style_.wants_no_content = way % 2 == 1;
      style_.wants_json_text = way >= 2;
      const std::optional<CallSyntax> syntax = syntax_of_one_call();
      if (!syntax || (best && length(*syntax) >= length(best->syntax))) continue;
      best = style_;
      best->syntax = *syntax;
    }
    if (!best) return false;
    style_ = *best;
    style_.syntax.between = between_calls();
    style_.wants_short_ids = !prompt({calling(1, "call_0123456789abcdef")});
    const Message result{Role::kTool, std::string(kProbeResult), {}, std::string(kProbeId)};
    return holds(prompt({calling(1), result}), kProbeResult);
  }

  const TurnRenderer& renderer_;
  ToolStyle style_;
  std::string head_;  // What comes before the text of an assistant's turn.
  std::string tail_;
};

}  // namespace

ToolStyle probe_tool_style(const TurnRenderer& renderer) { return ToolProbe(renderer).run(); }

}  // namespace surefoot
