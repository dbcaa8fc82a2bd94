#include "text/tool_style.h"

#include <algorithm>

#include "text/jinja/json.h"
#include "text/jinja/printing.h"

namespace surefoot {
namespace {

using jinja::Origin;
using jinja::Text;
using jinja::Value;

Value dictionary_of(std::initializer_list<std::pair<std::string_view, Value>> entries) {
  jinja::Dictionary dictionary;
  for (const auto& [key, value] : entries) dictionary.set(Value::markup(key), value);
  return dictionary;
}

Text json_text(const Value& value) {
  const Text comma(", ", Origin::kData);
  const Text colon(": ", Origin::kData);
  return jinja::to_json(value, {.item_separator = comma, .key_separator = colon});
}

Value function_of(const Tool& tool) {
  jinja::Dictionary function;
  function.set(Value::markup("name"), Value::data(tool.name));
  if (tool.description) function.set(Value::markup("description"), Value::data(*tool.description));
  function.set(Value::markup("parameters"), jinja::value_from_json(tool.parameters, jinja::LongIntegers::kRounded));
  return function;
}

Value entry_of(const Tool& tool) {
  const Value function = function_of(tool);
  const Value type = Value::markup("function");
  return dictionary_of({{"type", type}, {"function", function}});
}

template <typename Element, typename Convert>
Value list_of(std::span<const Element> elements, const Convert& convert) {
  jinja::List list;
  for (const Element& element : elements) list.push_back(convert(element));
  return list;
}

Value id_for(const std::string& id, const ToolStyle& style) {
  return Value::data(style.wants_short_ids && !is_short_id(id) ? short_id(id) : id);
}

Value entry_of(const ToolCall& call, const ToolStyle& style) {
  const Value name = Value::data(call.name);
  const Value arguments = style.wants_json_text ? Value::data(call.arguments)
                                                : jinja::value_from_json(call.arguments, jinja::LongIntegers::kRounded);
  const Value function = dictionary_of({{"name", name}, {"arguments", arguments}});
  const Value id = id_for(call.id, style);
  const Value type = Value::markup("function");
  return dictionary_of({{"id", id}, {"type", type}, {"function", function}});
}

void append_calls(Text& text, std::span<const ToolCall> calls, const CallSyntax& syntax) {
  const auto append_syntax = [&](std::string part) {
    std::ranges::replace(part, kIdCharacter, '0');
    text.append(part, Origin::kMarkup);
  };
  for (const ToolCall& call : calls) {
    append_syntax(&call == &calls.front() ? syntax.opening : syntax.between);
    text.append(call.name);
    append_syntax(syntax.middle);
    text.append(call.arguments);
  }
  append_syntax(syntax.closing);
}

void append_instructions(Text& text, std::span<const Tool> tools, const CallSyntax& syntax) {
  if (!text.empty()) text.append("\n\n");
  text.append("You can call these functions:\n<tools>\n", Origin::kMarkup);
  for (const Tool& tool : tools) {
    text.append(json_text(entry_of(tool)));
    text.append("\n");
  }
  text.append("</tools>\n\nTo call one, write its name and its arguments like this, and wait for the result:\n",
              Origin::kMarkup);
  const ToolCall example{.name = "NAME", .arguments = R"({"PARAMETER": VALUE})"};
  append_calls(text, {&example, 1}, syntax);
}

void list_tools(TemplateInput& input, std::span<const Tool> tools, const ToolStyle& style) {
  if (style.listing == ToolStyle::Listing::kVariable) {
    input.tools = list_of(tools, [](const Tool& tool) { return entry_of(tool); });
    return;
  }
  std::vector<Turn>& turns = input.turns;
  if (turns.empty() || turns.front().role != Role::kSystem) turns.insert(turns.begin(), {Role::kSystem});
  if (style.listing == ToolStyle::Listing::kSystemField) {
    turns.front().fields.set(Value::markup("tools"), json_text(list_of(tools, function_of)));
  } else {
    append_instructions(turns.front().text, tools, style.syntax);
  }
}

Turn turn_of(const Message& message, const ToolStyle& style) {
  Turn turn{message.role};
  if (message.role == Role::kTool && !style.shows_results) {
    turn.role = Role::kUser;
    turn.text.append("<tool_response>\n", Origin::kMarkup);
    turn.text.append(message.text);
    turn.text.append("\n</tool_response>", Origin::kMarkup);
    return turn;
  }
  turn.text.append(message.text);
  if (message.role == Role::kTool) turn.fields.set(Value::markup("tool_call_id"), id_for(message.call_id, style));
  if (message.calls.empty()) return turn;
  if (!message.thinking.empty())
    turn.fields.set(Value::markup("reasoning_content"), Text(message.thinking, Origin::kData));
  if (style.shows_calls) {
    if (style.wants_no_content && message.text.empty()) turn.fields.set(Value::markup("content"), {});
    turn.fields.set(Value::markup("tool_calls"),
                    list_of<ToolCall>(message.calls, [&](const ToolCall& call) { return entry_of(call, style); }));
  } else {
    if (!message.text.empty()) turn.text.append("\n");
    append_calls(turn.text, message.calls, style.syntax);
  }
  return turn;
}

}  // namespace

TemplateInput template_input(std::span<const Message> messages, std::span<const Tool> tools, const ToolStyle& style) {
  TemplateInput input;
  bool follows_result = false;
  for (const Message& message : messages) {
    Turn turn = turn_of(message, style);
    // Many templates insist that users and the assistant take turns.
    if (follows_result && turn.role == Role::kUser) {
      input.turns.back().text.append("\n");
      input.turns.back().text.append(turn.text);
    } else {
      input.turns.push_back(std::move(turn));
    }
    follows_result = message.role == Role::kTool && !style.shows_results;
  }
  if (!tools.empty()) list_tools(input, tools, style);
  return input;
}

}  // namespace surefoot
