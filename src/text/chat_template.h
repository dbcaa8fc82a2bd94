// Turns a conversation into the prompt that a model was trained on, by running the model's Jinja chat template.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "checkpoint/vocabulary.h"
#include "text/call_syntax.h"
#include "text/message.h"
#include "text/prompt.h"

namespace surefoot {

class TurnRenderer;

// What the library itself writes or reads as markup, whatever the template.
inline constexpr std::string_view kLibraryTags =
    "<think></think><tools></tools><tool_call></tool_call><tool_response></tool_response>";

// Cheap to copy, and safe to use from several threads at once. Fails with SF_ERROR_TEMPLATE where the template is
// malformed or refuses a conversation, and with SF_ERROR_LIMIT past the limits in jinja/limits.h.
class ChatTemplate {
 public:
  ChatTemplate(std::string_view source, std::string bos_token, std::string eos_token);

  // The prompt for the assistant's next turn. Nothing that came from a message's text is markup. A system prompt that
  // the template would drop or reject joins the first user turn, with a blank line between them. `think`, if it
  // is given, is the template's `enable_thinking`. docs/tools.md says how tools, calls and results are shown.
  [[nodiscard]] Prompt render(std::span<const Message> messages, std::optional<bool> think = {},
                              std::span<const Tool> tools = {}) const;

  struct ToolSupport {
    CallSyntax syntax;
    bool lists_tools;  // If not, render() describes them in the system prompt.
  };
  [[nodiscard]] ToolSupport tool_support() const;

  // False if the template drops or rejects a system prompt ahead of a user turn, so that render() joins the two.
  [[nodiscard]] bool takes_system_prompt() const;

  // Whether it makes a prompt without the user's words, as one that expects other variables than `messages` does.
  [[nodiscard]] bool drops_user_message() const;

  // Whether it is for a model that may open a reply with its thinking.
  [[nodiscard]] bool mentions_thinking() const { return mentions_thinking_; }

 private:
  std::shared_ptr<const TurnRenderer> renderer_;
  bool mentions_thinking_;
};

struct FamilyTemplate {
  std::string_view name;  // Such as "llama2".
  std::string_view source;
};

// The template for a model whose file has none, judged by its vocabulary's markers and its name.
FamilyTemplate family_template(const Vocabulary& vocabulary, std::string_view model_name);

// Jinja source as it is, or the source of the family template with that name. Anything else is SF_ERROR_TEMPLATE.
std::string_view template_source(std::string_view source_or_name);

}  // namespace surefoot
