#include "server/chat_request.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace surefoot::server {
namespace {

constexpr auto kChatFields = std::to_array<std::string_view>(
    {"messages", "max_completion_tokens", "top_logprobs", "response_format", "tools", "tool_choice",
     "parallel_tool_calls", "reasoning_effort", "chat_template_kwargs",
     // These leave the answer as it is.
     "metadata", "prediction", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention",
     "safety_identifier", "service_tier", "store",
     // These are refused, each with its reason.
     "audio", "function_call", "functions", "modalities", "moderation", "verbosity", "web_search_options"});
constexpr size_t kMaxTools = 128;

void refuse_what_cannot_be_done(const Field& body) {
  if (const Field field = body["audio"]) field.refuse_unsupported("the models write only text");
  if (const Field field = body["functions"]) field.refuse_unsupported("use 'tools'");
  if (const Field field = body["function_call"]) field.refuse_unsupported("use 'tool_choice'");
  if (const Field field = body["moderation"]) field.refuse_unsupported("there is no model for it");
  if (const Field field = body["web_search_options"]) field.refuse_unsupported("the server opens no connection");
  if (const Field field = body["verbosity"]; field && field.text() != "medium") {
    field.refuse_unsupported("ask for the length in a message");
  }
  if (const Field field = body["modalities"]) {
    for (const Field& modality : field.items()) {
      if (modality.text() != "text") field.refuse_unsupported("the models write only text");
    }
  }
}

std::string read_content(const Field& content) {
  if (!content.json().is_array()) return content.text();
  std::string text;
  for (const Field& part : content.items()) {
    const std::string& type = part["type"].text();
    if (type != "text" && type != "refusal") {
      part["type"].refuse(fmt::format("is '{}', but the models read only text", type.substr(0, 100)),
                          "unsupported_value");
    }
    text += (text.empty() ? "" : "\n") + part[type].text();
  }
  return text;
}

// What a tool, a call or a choice holds under its type.
Field function_of(const Field& holder) {
  if (const Field type = holder["type"]; type && type.text() != "function") {
    type.refuse("must be 'function', the only kind of tool here", "unsupported_value");
  }
  return holder["function"];
}

ToolCall read_call(const Field& call) {
  const Field function = function_of(call);
  const std::string& arguments = function["arguments"].text();
  return {call["id"].text(), function["name"].text(), arguments.empty() ? "{}" : arguments};
}

// Clients send an earlier answer back with whatever they and other servers have added, so unknown members are let be.
Message read_message(const Field& given) {
  Message message{given["role"].one_of({"system", "developer", "user", "assistant", "tool"})};
  if (message.role == "developer") message.role = "system";
  if (const Field field = given["audio"]) field.refuse_unsupported("the models read only text");
  if (const Field field = given["function_call"]) field.refuse_unsupported("use 'tool_calls'");
  if (const Field calls = given["tool_calls"]) {
    for (const Field& call : calls.items()) message.tool_calls.push_back(read_call(call));
    if (!message.tool_calls.empty() && message.role != "assistant") calls.refuse("belongs in an assistant's message");
  }
  const Field content = !given["content"] && given["refusal"] ? given["refusal"] : given["content"];
  if (content || message.role != "assistant") message.text = read_content(content);
  if (const Field field = given["reasoning_content"]; field && !message.tool_calls.empty())
    message.thinking = field.text();
  if (message.role == "tool") message.tool_call_id = given["tool_call_id"].text();
  // Chat templates have no place for it.
  if (const Field name = given["name"]; name && message.role == "user") message.text.insert(0, name.text() + ": ");
  return message;
}

void add_instruction(std::vector<Message>& messages, const std::string& text) {
  if (messages.front().role == "system") {
    messages.front().text += "\n\n" + text;
  } else {
    messages.insert(messages.begin(), {"system", text});
  }
}

// OpenAI's models are shown the schema, and so clients say what they want in its descriptions and nowhere else.
std::optional<std::string> read_schema(const Field& format, std::vector<Message>& messages) {
  const std::string& type = format["type"].one_of({"text", "json_object", "json_schema"});
  format.allow_only(std::to_array<std::string_view>({"type", "json_schema"}));
  const Field given = format["json_schema"];
  if (given && type != "json_schema") given.refuse("needs the type 'json_schema'");
  if (type == "text") return std::nullopt;
  const char* any_object = R"({"type":"object"})";
  if (type == "json_object") return any_object;
  given.allow_only(std::to_array<std::string_view>({"name", "description", "schema", "strict"}));
  std::string schema = given["schema"] ? text_of(given["schema"].object()) : any_object;
  const std::string purpose = given["description"] ? given["description"].text() + '\n' : "";
  add_instruction(messages, fmt::format("{}Answer with JSON that fits this schema: {}", purpose, schema));
  return schema;
}

std::vector<Tool> read_tools(const Field& field) {
  if (field.json().size() > kMaxTools) field.refuse(fmt::format("has more than {} tools", kMaxTools));
  std::vector<Tool> tools;
  for (const Field& each : field.items()) {
    const Field function = function_of(each);
    each.allow_only(std::to_array<std::string_view>({"type", "function"}));
    function.allow_only(std::to_array<std::string_view>({"name", "description", "parameters", "strict"}));
    Tool& tool = tools.emplace_back();
    tool.name = function["name"].text();
    if (const Field description = function["description"]) tool.description = description.text();
    if (const Field parameters = function["parameters"]; parameters && !parameters.object().empty()) {
      tool.parameters = text_of(parameters.json());
    }
  }
  return tools;
}

const Tool& tool_named(const Field& holder, const std::vector<Tool>& tools) {
  const Field name = function_of(holder)["name"];
  const auto found = std::ranges::find(tools, name.text(), &Tool::name);
  if (found == tools.end()) name.refuse("is not among 'tools'");
  return *found;
}

void read_tool_choice(const Field& choice, ReplyOptions& options) {
  std::string mode = "required";
  if (!choice.json().is_object()) {
    mode = choice.one_of({"none", "auto", "required"});
  } else if (choice["type"].text() == "allowed_tools") {
    mode = choice["allowed_tools"]["mode"].one_of({"auto", "required"});
    std::vector<std::string> allowed;
    for (const Field& each : choice["allowed_tools"]["tools"].items()) {
      allowed.push_back(tool_named(each, options.tools).name);
    }
    std::erase_if(options.tools, [&](const Tool& tool) { return std::ranges::count(allowed, tool.name) == 0; });
  } else {
    options.required_tool = tool_named(choice, options.tools).name;
  }
  if (options.tools.empty()) {
    if (mode == "required") choice.refuse("asks for a call, but there are no tools");
  } else if (mode != "auto") {
    options.tool_choice = mode == "none" ? ToolChoice::kNone : ToolChoice::kRequired;
  }
}

std::optional<bool> read_thinking(const Field& body) {
  std::optional<bool> think;
  if (const Field field = body["reasoning_effort"]) {
    const std::string& effort = field.one_of({"none", "minimal", "low", "medium", "high", "xhigh", "max"});
    think = effort != "none" && effort != "minimal";
  }
  if (const Field variables = body["chat_template_kwargs"]) {
    variables.allow_only(std::to_array<std::string_view>({"enable_thinking"}));
    if (const Field field = variables["enable_thinking"]) think = field.flag_or(true);
  }
  return think;
}

}  // namespace

ChatRequest read_chat_request(const Field& body, uint32_t token_count) {
  ChatRequest request{.sampling = read_sampling(body, kChatFields, token_count)};
  refuse_what_cannot_be_done(body);
  for (const Field& message : body["messages"].items()) request.messages.push_back(read_message(message));
  if (request.messages.empty()) body["messages"].refuse("is empty");

  ReplyOptions& options = request.sampling.options;
  if (const Field field = body["max_completion_tokens"]) options.max_tokens = field.integer(0, INT32_MAX);
  options.log_probabilities = body["logprobs"].flag_or(false);
  if (const Field field = body["top_logprobs"]) {
    options.alternatives = static_cast<int32_t>(field.integer(0, 20));
    if (options.alternatives > 0 && !options.log_probabilities) field.refuse("needs 'logprobs' to be true");
  }
  if (const Field field = body["response_format"]) options.json_schema = read_schema(field, request.messages);
  if (const Field field = body["tools"]) options.tools = read_tools(field);
  if (const Field field = body["tool_choice"]) read_tool_choice(field, options);
  if (!body["parallel_tool_calls"].flag_or(true) && !options.tools.empty()) options.max_tool_calls = 1;
  options.think = read_thinking(body);
  return request;
}

}  // namespace surefoot::server
