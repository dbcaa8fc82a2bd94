// `surefoot generate`: one reply to one prompt.

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/json_object.h"
#include "cli/loading.h"
#include "cli/profile.h"
#include "cli/reply.h"

namespace surefoot::cli {

int run_generate(const Arguments& arguments) {
  const std::string prompt = arguments.prompt ? *arguments.prompt : read_prose(arguments.file);
  check_utf8(prompt, "the prompt");
  if (!arguments.prompt && prompt.empty()) {
    if (arguments.file != "-") throw std::runtime_error("the prompt file " + arguments.file + " is empty");
    throw UsageError("there is no prompt: give -p TEXT or -f FILE, or send one to standard input");
  }
  EventLog log(arguments.verbose);
  const SessionOptions options = session_options(arguments, log);
  const LoadedModel loaded = load_model(arguments, log);
  Session session = start_session(loaded.model, options, arguments, log);
  const Reply reply = run_reply(session, prompt, arguments);
  report_profile(arguments, loaded.model);
  if (arguments.json) {
    print_json({{"text", reply.text},
                {"thinking", reply.thinking},
                {"prompt_tokens", reply.prompt_tokens},
                {"tokens", reply.tokens},
                {"finish_reason", reply.finish_reason},
                {"device", reply.device},
                {"threads", uint64_t{loaded.model.info().threads}},
                {"events", log.events()},
                {"seed", reply.seed},
                {"load_seconds", loaded.load_seconds},
                {"prompt_seconds", reply.prompt_seconds},
                {"generation_seconds", reply.generation_seconds},
                {"drafted_token_count", uint64_t{reply.drafted_token_count}},
                {"accepted_token_count", uint64_t{reply.accepted_token_count}}});
  }
  return 0;
}

}  // namespace surefoot::cli
