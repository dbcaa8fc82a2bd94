// `surefoot generate`: one reply as it is written, or several that are computed at once.

#include <fmt/core.h>

#include <limits>
#include <set>
#include <sstream>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/json_object.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/profile.h"
#include "cli/reply.h"
#include "cli/reply_pool.h"
#include "cli/request_files.h"

namespace surefoot::cli {
namespace {

// Without a text, the reply is to the messages alone.
using Prompt = std::optional<std::string>;

void add_lines(const std::string& text, std::vector<Prompt>& prompts) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.find_first_not_of(" \t") != std::string::npos) prompts.emplace_back(line);
  }
}

std::vector<Prompt> read_prompts(const Arguments::Generate& given) {
  std::vector<Prompt> prompts;
  for (const std::string& text : given.prompts) {
    check_utf8(text, "the prompt");
    prompts.emplace_back(text);
  }
  if (!prompts.empty()) return prompts;
  if (given.files.empty() && given.messages && !given.each_line) return {Prompt()};
  for (const std::string& file : given.files.empty() ? std::vector<std::string>{"-"} : given.files) {
    const size_t before = prompts.size();
    std::string text = read_prose(file);
    if (given.each_line) {
      add_lines(text, prompts);
    } else if (!text.empty()) {
      prompts.emplace_back(std::move(text));
    }
    if (prompts.size() > before) continue;
    if (file != "-") throw std::runtime_error("the prompt file " + file + " is empty");
    throw UsageError("there is no prompt: give -p TEXT or -f FILE, or send one to standard input");
  }
  return prompts;
}

class Generate {
 public:
  // Every file is read before the model takes its time to load.
  explicit Generate(const Arguments& arguments)
      : arguments_(arguments),
        given_(arguments.generate),
        messages_(given_.messages ? read_messages(*given_.messages) : std::vector<Message>()),
        reply_options_(reply_options(arguments)),
        prompts_(read_prompts(given_)),
        log_(arguments.verbose),
        session_options_(session_options(arguments, log_)),
        loaded_(load_model(arguments, log_)) {}

  int run() {
    const bool several = given_.each_line || prompts_.size() > 1 || given_.replies > 1;
    return several ? write_several() : write_one();
  }

 private:
  int write_one() {
    Session session = start_session(loaded_.model, session_options_, arguments_, log_);
    for (const Message& message : messages_) session.append(message);
    const Reply reply = run_reply(session, prompts_.front(), reply_options_, arguments_);
    report_profile(arguments_, loaded_.model);
    if (arguments_.json) print_json(members_of(reply, log_.events()));
    return 0;
  }

  int write_several() {
    SessionOptions options = session_options_;
    const std::optional<Model> draft_model = load_draft_model(arguments_, log_);
    options.draft_model = draft_model ? &*draft_model : nullptr;
    events_of_loading_ = log_.events();
    const size_t count = prompts_.size() * given_.replies;
    ReplyPool pool(loaded_.model, options, count, given_.parallel,
                   [this](Session& session, size_t number, Cancel& cancel) { return begin(session, number, cancel); });
    bool failed = false;
    for (size_t number = 0; number < count; ++number) failed |= !show(number, pool.take(number));
    report_profile(arguments_, loaded_.model);
    return failed ? 1 : 0;
  }

  Chunks begin(Session& session, size_t number, Cancel& cancel) const {
    ReplyOptions options = reply_options_;
    options.cancel = &cancel;
    if (options.seed.value_or(-1) >= 0) {
      const uint64_t seed = static_cast<uint64_t>(*options.seed) + (number % given_.replies);
      options.seed = static_cast<int64_t>(seed & std::numeric_limits<int64_t>::max());
    }
    for (const Message& message : messages_) session.append(message);
    return begin_reply(session, prompts_[number / given_.replies], options, arguments_);
  }

  // Whether it is a reply. A failure that all the others would meet too is thrown.
  bool show(size_t number, const ReplyPool::Outcome& outcome) {
    for (const Event& event : outcome.events) {
      if (told_.insert(event.device + event.reason).second) log_.callback()(event);
    }
    const uint64_t prompt = number / given_.replies;
    const uint64_t reply = number % given_.replies;
    JsonMembers members{{"prompt_index", prompt}, {"reply_index", reply}};
    if (prompts_[prompt]) members.emplace_back("prompt", *prompts_[prompt]);
    try {
      if (outcome.failure) std::rethrow_exception(outcome.failure);
    } catch (const Error& error) {
      if (error.status() == SF_ERROR_ARGUMENT || error.status() == SF_ERROR_UNSUPPORTED) throw;
      tell_error(fmt::format("{}: {}", title_of(prompt, reply), error.what()));
      members.emplace_back("error", std::string(error.what()));
      if (arguments_.json) print_json(members);
      return false;
    }
    if (arguments_.json) {
      std::vector<Event> events = events_of_loading_;
      events.insert(events.end(), outcome.events.begin(), outcome.events.end());
      for (auto& member : members_of(outcome.reply, events)) members.push_back(std::move(member));
      print_json(members);
    } else {
      print(fmt::format("{}==> {} <==\n", number > 0 ? "\n" : "", title_of(prompt, reply)));
    }
    show_reply(outcome.reply, arguments_);
    return true;
  }

  [[nodiscard]] std::string title_of(uint64_t prompt, uint64_t reply) const {
    if (given_.replies == 1) return fmt::format("prompt {}", prompt + 1);
    return fmt::format("prompt {}, reply {}", prompt + 1, reply + 1);
  }

  [[nodiscard]] JsonMembers members_of(const Reply& reply, const std::vector<Event>& events) const {
    JsonMembers members{{"text", reply.text},
                        {"thinking", reply.thinking},
                        {"tool_calls", reply.tool_calls},
                        {"prompt_tokens", reply.prompt_tokens},
                        {"tokens", reply.tokens},
                        {"finish_reason", reply.finish_reason},
                        {"device", reply.device},
                        {"threads", uint64_t{loaded_.model.info().threads}},
                        {"events", events},
                        {"seed", reply.seed},
                        {"load_seconds", loaded_.load_seconds},
                        {"prompt_seconds", reply.prompt_seconds},
                        {"generation_seconds", reply.generation_seconds},
                        {"reused_token_count", uint64_t{reply.reused_token_count}},
                        {"drafted_token_count", uint64_t{reply.drafted_token_count}},
                        {"accepted_token_count", uint64_t{reply.accepted_token_count}}};
    if (reply_options_.log_probabilities) members.emplace_back("scores", reply.scores);
    return members;
  }

  const Arguments& arguments_;
  const Arguments::Generate& given_;
  std::vector<Message> messages_;
  ReplyOptions reply_options_;
  std::vector<Prompt> prompts_;
  EventLog log_;
  SessionOptions session_options_;
  LoadedModel loaded_;
  std::vector<Event> events_of_loading_;
  std::set<std::string> told_;  // Each session hears of a failover, but the user only once.
};

}  // namespace

int run_generate(const Arguments& arguments) { return Generate(arguments).run(); }

}  // namespace surefoot::cli
