#include "cli/reply.h"

#include <fmt/core.h>

#include "cli/output.h"

namespace surefoot::cli {
namespace {

std::string speed_text(size_t tokens, double seconds) {
  return seconds > 0 ? fmt::format(" at {:.1f} tokens/s", static_cast<double>(tokens) / seconds) : "";
}

void explain(const Reply& reply) {
  const size_t evaluated = reply.prompt_tokens.size() - reply.reused_token_count;
  tell(fmt::format("prompt: {}, {} reused, {} evaluated{}", count_text(reply.prompt_tokens.size(), "token"),
                   reply.reused_token_count, evaluated, speed_text(evaluated, reply.prompt_seconds)));
  tell(fmt::format("reply: {}{}, finish reason {}, seed {}", count_text(reply.tokens.size(), "token"),
                   speed_text(reply.tokens.size(), reply.generation_seconds), reply.finish_reason, reply.seed));
}

}  // namespace

Session start_session(const Model& model, const Arguments& arguments, EventLog& log) {
  return Session(model, {arguments.system_prompt, arguments.context.value_or(0), log.callback()});
}

Reply run_reply(Session& session, const std::string& prompt, const Arguments& arguments, Cancel* cancel) {
  ProgressBar bar(ProgressBar::Unit::kTokens);
  ReplyOptions options = arguments.reply;
  options.cancel = cancel;
  options.on_progress = [&](uint64_t done, uint64_t total) { bar.update("reading", done, total); };

  const Chunks chunks = arguments.raw ? session.complete(prompt, options) : session.send(prompt, options);
  bool printed = false;
  try {
    for (const std::string_view text : chunks) {
      if (arguments.json) continue;
      print(text);
      printed = true;
    }
  } catch (const Error& error) {
    if (error.status() != SF_CANCELLED) {
      if (printed) print("\n");
      throw;
    }
  }
  if (!arguments.json) print("\n");
  Reply reply = session.reply();
  if (arguments.verbose) explain(reply);
  return reply;
}

}  // namespace surefoot::cli
