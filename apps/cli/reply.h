// What `chat` and `generate` share: a session made from the arguments, and one reply from it.
#pragma once

#include <optional>
#include <string>
#include <surefoot/surefoot.hpp>

#include "cli/arguments.h"
#include "cli/loading.h"

namespace surefoot::cli {

// These read the files of the template, the schema and the tools, so call them before the model takes its time to load.
SessionOptions session_options(const Arguments& arguments, EventLog& log);
ReplyOptions reply_options(const Arguments& arguments);

// Loads the draft model, if the arguments name one.
Session start_session(const Model& model, SessionOptions options, const Arguments& arguments, EventLog& log);

// With no prompt, the reply is to the messages so far.
Chunks begin_reply(Session& session, const std::optional<std::string>& prompt, const ReplyOptions& options,
                   const Arguments& arguments);

// Computes a reply and, unless --json is given, streams it to standard output and ends its line. Each tool call follows
// on a line of its own, and thinking goes to standard error. A reply that is cancelled is returned like any other.
Reply run_reply(Session& session, const std::optional<std::string>& prompt, ReplyOptions options,
                const Arguments& arguments);

// Writes the same for a reply that has ended.
void show_reply(const Reply& reply, const Arguments& arguments);

}  // namespace surefoot::cli
