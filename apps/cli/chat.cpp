// `surefoot chat`: a conversation, typed at a terminal or piped in line by line.

#include <fmt/core.h>

#include <deque>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/profile.h"
#include "cli/reply.h"
#include "cli/terminal.h"

namespace surefoot::cli {
namespace {

using Outcome = LineEditor::Outcome;

constexpr std::string_view kQuotes = R"(""")";
constexpr std::string_view kBlanks = " \t\n";

constexpr std::string_view kHelp = R"(  /clear    Start a new conversation
  /help     Show this
  /exit     Leave, as Ctrl-D does
  Ctrl-C    Stop the reply, or drop what you have typed
)";

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(kBlanks);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

// A slash and one word. "/etc/hosts" and "/usr is what?" are messages.
bool is_command(std::string_view text) {
  return text.size() > 1 && text.front() == '/' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz?", 1) == std::string_view::npos;
}

// Whether a failure is that of one message, so that the next may fare better.
bool concerns_one_message(sf_status status) {
  return status == SF_ERROR_CONTEXT_FULL || status == SF_ERROR_TEMPLATE || status == SF_ERROR_LIMIT ||
         status == SF_ERROR_ARGUMENT || status == SF_ERROR_OUT_OF_MEMORY;
}

class Chat {
 public:
  explicit Chat(const Arguments& arguments)
      : arguments_(arguments),
        log_(arguments.verbose),
        options_(session_options(arguments, log_)),
        reply_options_(reply_options(arguments)),
        model_(load_model(arguments, log_).model),
        session_(start_session(model_, options_, arguments, log_)) {
    reply_options_.cancel = &cancel_;
    if (!is_terminal(stdin)) return;
    editor_.emplace(arguments.no_history ? LineEditor::Keeping::kUnsaved : LineEditor::Keeping::kSaved);
    interrupts_.emplace(cancel_);
    tell(fmt::format("{} on {}\nType /help for help, or Ctrl-D to leave.\n", model_.info().name, model_.info().device));
  }

  // A script learns from the exit status that a message got no reply; a person has seen it.
  int run() {
    bool failed = false;
    while (const std::optional<std::string> message = read_message()) {
      const std::string_view word = trimmed(*message);
      if (word.empty()) continue;
      if (word == "/exit" || word == "/quit" || word == "/bye") break;
      failed |= !(is_command(word) ? obey(word) : answer(*message));
      if (editor_) tell("");
    }
    report_profile(arguments_, model_);
    return failed && !editor_ ? 1 : 0;
  }

 private:
  Outcome next_line(const std::string& prompt, std::string& line) {
    if (editor_) return editor_->read(prompt, line);
    const std::optional<std::string> piped = read_line();
    line = piped.value_or("");
    return piped ? Outcome::kLine : Outcome::kEnded;
  }

  // Nothing at the end of the input, and "" after Ctrl-C.
  std::optional<std::string> read_message() {
    std::string text;
    Outcome outcome =
        next_line(unanswered_.empty() ? "> " : fmt::format("result of {}> ", unanswered_.front().name), text);
    if (outcome == Outcome::kEnded) return std::nullopt;
    const bool quoted = text.starts_with(kQuotes) && text.find(kQuotes, kQuotes.size()) == std::string::npos;
    if (quoted) text.erase(0, kQuotes.size());
    while (outcome == Outcome::kLine && (quoted ? !text.ends_with(kQuotes) : editor_ && text.ends_with('\\'))) {
      if (!quoted) text.pop_back();
      std::string line;
      outcome = next_line(". ", line);
      if (outcome == Outcome::kLine) text += (text.empty() ? "" : "\n") + line;
    }
    if (outcome == Outcome::kInterrupted) {
      tell("(Ctrl-D or /exit leaves the chat)");
      return "";
    }
    if (quoted && text.ends_with(kQuotes)) text.resize(text.size() - kQuotes.size());
    if (quoted && text.ends_with('\n')) text.pop_back();
    if (editor_ && !trimmed(text).empty()) editor_->remember(text);
    return text;
  }

  bool obey(std::string_view command) {
    if (command == "/clear") {
      session_.clear();
      unanswered_.clear();
      tell("The conversation is cleared.");
    } else if (command == "/help" || command == "/?") {
      tell(fmt::format("{}{}", kHelp, LineEditor::help()));
    } else {
      tell_error(fmt::format("there is no command {}; /help lists them", command));
      return false;
    }
    return true;
  }

  void reply_to(const std::optional<std::string>& message, const ReplyOptions& options) {
    cancel_.reset();
    const Reply reply = run_reply(session_, message, options, arguments_);
    if (reply.finish_reason == "cancelled") tell("(stopped)");
    unanswered_.assign(reply.tool_calls.begin(), reply.tool_calls.end());
  }

  void give_result(const std::string& result) {
    session_.append({.role = "tool", .text = result, .tool_call_id = unanswered_.front().id});
    unanswered_.pop_front();
    if (!unanswered_.empty()) return;
    // A model that had to call again would never get to answer.
    ReplyOptions options = reply_options_;
    options.tool_choice = ToolChoice::kAuto;
    options.required_tool.reset();
    reply_to(std::nullopt, options);
  }

  bool answer(const std::string& message) try {
    if (unanswered_.empty()) {
      reply_to(message, reply_options_);
    } else {
      give_result(message);
    }
    return true;
  } catch (const Error& error) {
    if (!concerns_one_message(error.status())) throw;
    tell_error(error.what());
    return false;
  }

  const Arguments& arguments_;
  EventLog log_;
  Cancel cancel_;
  SessionOptions options_;
  ReplyOptions reply_options_;
  Model model_;
  Session session_;
  std::deque<ToolCall> unanswered_;  // The next messages are their results.
  // These two are there only at a terminal.
  std::optional<LineEditor> editor_;
  std::optional<InterruptHandler> interrupts_;
};

}  // namespace

int run_chat(const Arguments& arguments) { return Chat(arguments).run(); }

}  // namespace surefoot::cli
