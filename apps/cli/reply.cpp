#include "cli/reply.h"

#include <fmt/core.h>

#include <filesystem>

#include "cli/input.h"
#include "cli/json_object.h"
#include "cli/output.h"
#include "cli/request_files.h"
#include "cli/system.h"

namespace surefoot::cli {
namespace {

std::string speed_text(size_t tokens, double seconds) {
  return tokens > 0 && seconds > 0 ? fmt::format(" at {:.1f} tokens/s", static_cast<double>(tokens) / seconds) : "";
}

void explain(const Reply& reply) {
  const bool wanted_nothing = reply.tokens.empty() && reply.finish_reason == "length";
  const size_t evaluated = wanted_nothing ? 0 : reply.prompt_tokens.size() - reply.reused_token_count;
  tell(fmt::format("prompt: {}, {} reused, {} evaluated{}", count_text(reply.prompt_tokens.size(), "token"),
                   reply.reused_token_count, evaluated, speed_text(evaluated, reply.prompt_seconds)));
  const size_t decoded = reply.tokens.empty() ? 0 : reply.tokens.size() - 1;  // The first comes with the prompt.
  tell(fmt::format("reply: {}{}, finish reason {}, seed {}", count_text(reply.tokens.size(), "token"),
                   speed_text(decoded, reply.generation_seconds), reply.finish_reason, reply.seed));
  if (reply.drafted_token_count == 0) return;
  tell(fmt::format("drafts: {} checked, {} accepted", count_text(reply.drafted_token_count, "token"),
                   reply.accepted_token_count));
}

// A value that is no file is the template itself, or a name for the library to know.
std::string chat_template(const std::string& argument) {
  const bool is_jinja = argument.find("{{") != std::string::npos || argument.find("{%") != std::string::npos;
  std::error_code absent;
  const bool is_name = argument != "-" && argument.find_first_of("./\\") == std::string::npos &&
                       !std::filesystem::exists(as_path(argument), absent);
  if (is_jinja || is_name) return argument;
  if (argument.ends_with(".json")) {
    throw std::runtime_error(fmt::format("{} is JSON; save its chat_template value as a Jinja file", argument));
  }
  std::string source = read_text(argument);
  if (source.empty()) throw std::runtime_error(fmt::format("the chat template {} is empty", argument));
  return source;
}

// What follows the answer's text.
void end_reply(const Reply& reply, const Arguments& arguments) {
  if (!arguments.json) {
    if (!reply.text.empty() || reply.tool_calls.empty()) print("\n");
    for (const ToolCall& call : reply.tool_calls) print(json_text(call) + '\n');
  }
  if (reply.finish_reason == "length" && reply.text.empty() && !reply.thinking.empty()) {
    tell("note: the reply reached its limit before the model had done thinking; allow it more, or try --no-think");
  } else if (reply.finish_reason == "length" && (arguments.json_schema || arguments.tools)) {
    tell("note: the reply reached its limit, so its JSON or a tool call may be unfinished; allow it more");
  }
  if (arguments.verbose) explain(reply);
}

}  // namespace

SessionOptions session_options(const Arguments& arguments, EventLog& log) {
  return {
      .system_prompt = arguments.system_prompt,
      .chat_template = arguments.chat_template ? std::optional(chat_template(*arguments.chat_template)) : std::nullopt,
      .context_length = arguments.context.value_or(0),
      .on_event = log.callback(),
      .draft = arguments.no_draft || arguments.always_draft ? std::optional(arguments.always_draft) : std::nullopt,
      .keep_all_turns = arguments.keep_all_turns,
      .isolated = arguments.generate.isolated};
}

ReplyOptions reply_options(const Arguments& arguments) {
  ReplyOptions options = arguments.reply;
  options.log_probabilities |= options.alternatives > 0;
  if (arguments.json_schema) options.json_schema = read_schema(*arguments.json_schema);
  if (arguments.tools) options.tools = read_tools(*arguments.tools);
  if (arguments.tool_choice == "none") options.tool_choice = ToolChoice::kNone;
  if (arguments.tool_choice == "required") options.tool_choice = ToolChoice::kRequired;
  return options;
}

Session start_session(const Model& model, SessionOptions options, const Arguments& arguments, EventLog& log) {
  const std::optional<Model> draft_model = load_draft_model(arguments, log);
  options.draft_model = draft_model ? &*draft_model : nullptr;
  return Session(model, options);
}

Chunks begin_reply(Session& session, const std::optional<std::string>& prompt, const ReplyOptions& options,
                   const Arguments& arguments) {
  if (!prompt) return session.respond(options);
  return arguments.raw ? session.complete(*prompt, options) : session.send(*prompt, options);
}

Reply run_reply(Session& session, const std::optional<std::string>& prompt, ReplyOptions options,
                const Arguments& arguments) {
  ProgressBar bar(ProgressBar::Unit::kTokens);
  options.on_progress = [&](uint64_t done, uint64_t total) { bar.update("reading", done, total); };
  Aside thinking;
  if (!arguments.json && !arguments.hide_thinking) {
    options.on_thinking = [&](std::string_view text) { thinking.add(text); };
  }

  const Chunks chunks = begin_reply(session, prompt, options, arguments);
  bool printed = false;
  try {
    for (const std::string_view text : chunks) {
      if (arguments.json) continue;
      thinking.end();
      print(text);
      printed = true;
    }
  } catch (const Error& error) {
    if (error.status() != SF_CANCELLED) {
      if (printed) print("\n");
      throw;
    }
  }
  thinking.end();
  Reply reply = session.reply();
  end_reply(reply, arguments);
  return reply;
}

void show_reply(const Reply& reply, const Arguments& arguments) {
  if (!arguments.json) {
    if (!arguments.hide_thinking && !reply.thinking.empty()) Aside().add(reply.thinking);
    print(reply.text);
  }
  end_reply(reply, arguments);
}

}  // namespace surefoot::cli
