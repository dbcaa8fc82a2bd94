#include "text/turn_renderer.h"

#include <array>

#include "text/jinja/template.h"

namespace surefoot {

TurnRenderer::TurnRenderer(std::string_view source, std::string bos_token, std::string eos_token)
    : template_(std::make_unique<jinja::Template>(source)),
      bos_token_(std::move(bos_token)),
      eos_token_(std::move(eos_token)) {}

TurnRenderer::~TurnRenderer() = default;

jinja::Text TurnRenderer::render(std::span<const Turn> turns, const TemplateVariables& variables) const {
  using jinja::Value;
  constexpr std::array<std::string_view, 4> kRoles = {"system", "user", "assistant", "tool"};
  const Value role = Value::markup("role");
  const Value content = Value::markup("content");
  jinja::List messages;
  for (const Turn& turn : turns) {
    jinja::Dictionary message;
    message.set(role, Value::markup(kRoles.at(static_cast<size_t>(turn.role))));
    message.set(content, turn.text);
    for (const auto& [key, value] : turn.fields) message.set(key, value);
    messages.emplace_back(std::move(message));
  }
  jinja::Dictionary all;
  all.set(Value::markup("messages"), std::move(messages));
  all.set(Value::markup("add_generation_prompt"), Value::boolean(variables.asks_for_reply));
  all.set(Value::markup("bos_token"), Value::markup(bos_token_));
  all.set(Value::markup("eos_token"), Value::markup(eos_token_));
  if (variables.think) all.set(Value::markup("enable_thinking"), Value::boolean(*variables.think));
  // transformers passes these even when there are none.
  all.set(Value::markup("tools"), variables.tools);
  all.set(Value::markup("documents"), {});
  return template_->render(all);
}

std::optional<jinja::Text> TurnRenderer::try_render(std::span<const Turn> turns,
                                                    const TemplateVariables& variables) const {
  try {
    return render(turns, variables);
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_TEMPLATE) throw;
    return std::nullopt;
  }
}

}  // namespace surefoot
