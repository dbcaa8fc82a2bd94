#include "api/reply_options.h"

#include "api/boundary.h"

namespace surefoot::api {
namespace {

template <typename Number>
Number setting(Number given, std::optional<Number> recommended, Number otherwise) {
  return given != SF_DEFAULT ? given : recommended.value_or(otherwise);
}

SamplingOptions sampling_of(const sf_reply_options& options, const Model& model) {
  const SamplingDefaults& recommended = model.sampling;
  SamplingOptions sampling{
      .temperature = setting(options.temperature, recommended.temperature, 0.7F),
      .top_k = setting(options.top_k, recommended.top_k, 40),
      .top_p = setting(options.top_p, recommended.top_p, 0.95F),
      .min_p = setting(options.min_p, recommended.min_p, 0.05F),
      .repetition_penalty = setting(options.repetition_penalty, recommended.repetition_penalty, 1.0F),
      .repetition_window = setting(options.repetition_window, {}, 64),
      .seed = seed_or_new(options.seed),
      .presence_penalty = options.presence_penalty,
      .frequency_penalty = options.frequency_penalty};
  for (const auto& [token, bias] : required_array(options.logit_biases, options.logit_bias_count, "logit_biases")) {
    if (token < 0 || static_cast<size_t>(token) >= model.tokenizer->size()) {
      fail(SF_ERROR_ARGUMENT, "a logit bias names token {}, but the model's are 0 to {}", token,
           model.tokenizer->size() - 1);
    }
    sampling.biases.push_back({token, bias});
  }
  return sampling;
}

grammar::AnswerOptions answer_of(const sf_reply_options& options) {
  if (options.tool_choice < SF_TOOL_CHOICE_AUTO || options.tool_choice > SF_TOOL_CHOICE_REQUIRED) {
    fail(SF_ERROR_ARGUMENT, "tool_choice is {}, which is no SF_TOOL_CHOICE_...", options.tool_choice);
  }
  if (options.max_tool_calls < 0) fail(SF_ERROR_ARGUMENT, "max_tool_calls is negative: {}", options.max_tool_calls);
  grammar::AnswerOptions answer;
  answer.json_schema = optional_text(options.json_schema);
  answer.required_tool = optional_text(options.required_tool);
  if (options.tool_choice == SF_TOOL_CHOICE_NONE) answer.tool_choice = grammar::ToolChoice::kNone;
  if (options.tool_choice == SF_TOOL_CHOICE_REQUIRED) answer.tool_choice = grammar::ToolChoice::kRequired;
  answer.max_tool_calls = options.max_tool_calls;
  for (const sf_tool* each : required_array(options.tools, options.tool_count, "tools")) {
    const sf_tool given = read_options(required(each, "tools[i]"), {});
    Tool& tool = answer.tools.emplace_back();
    tool.name = required(given.name, "name");
    tool.description = optional_text(given.description);
    tool.parameters = optional_text(given.parameters).value_or(R"({"type": "object", "properties": {}})");
  }
  return answer;
}

Role role_named(std::string_view name) {
  if (name == "system") return Role::kSystem;
  if (name == "user") return Role::kUser;
  if (name == "assistant") return Role::kAssistant;
  if (name == "tool") return Role::kTool;
  fail(SF_ERROR_ARGUMENT, "the role must be system, user, assistant or tool, not \"{}\"", name);
}

}  // namespace

ReplyOptions reply_options(const sf_reply_options* given, const Model& model) {
  const sf_reply_options options = read_options(given, sf_reply_options SF_REPLY_OPTIONS_INIT);
  if (options.max_tokens < SF_DEFAULT) fail(SF_ERROR_ARGUMENT, "max_tokens is negative: {}", options.max_tokens);

  ReplyOptions result;
  result.sampling = sampling_of(options, model);
  result.ignore_stop_tokens = options.ignore_stop_tokens != 0;
  result.think = flag_or_default(options.think);
  result.control = control_of(options);
  result.answer = answer_of(options);
  if (options.max_tokens != SF_DEFAULT) result.max_tokens = options.max_tokens;
  for (const char* stop : required_array(options.stop, options.stop_count, "stop")) {
    result.stop.emplace_back(required(stop, "stop[i]"));
  }
  if (options.log_probabilities != 0) {
    result.alternatives = options.alternatives;
  } else if (options.alternatives != 0) {
    fail(SF_ERROR_ARGUMENT, "alternatives come only with log_probabilities");
  }
  return result;
}

Message message_of(const sf_message* given) {
  const sf_message raw = read_options(required(given, "message"), {});
  Message message{role_named(required(raw.role, "role")), ""};
  if (raw.text != nullptr || raw.tool_call_count == 0) message.text = required(raw.text, "text");
  if (raw.tool_call_count > 0 && message.role != Role::kAssistant) {
    fail(SF_ERROR_ARGUMENT, "only an assistant's message has tool calls");
  }
  for (const sf_tool_call* each : required_array(raw.tool_calls, raw.tool_call_count, "tool_calls")) {
    const sf_tool_call call = read_options(required(each, "tool_calls[i]"), {});
    ToolCall& copy = message.calls.emplace_back();
    copy.id = required(call.id, "id");
    copy.name = required(call.name, "name");
    copy.arguments = required(call.arguments, "arguments");
  }
  if (raw.tool_call_id != nullptr) {
    if (message.role != Role::kTool) fail(SF_ERROR_ARGUMENT, "only a tool's message has a tool_call_id");
    message.call_id = raw.tool_call_id;
  }
  if (raw.thinking != nullptr && !message.calls.empty()) message.thinking = raw.thinking;
  return message;
}

}  // namespace surefoot::api
