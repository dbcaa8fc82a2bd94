// What `chat` and `generate` share: a session made from the arguments, and one reply from it.
#pragma once

#include <string>
#include <surefoot/surefoot.hpp>

#include "cli/arguments.h"
#include "cli/loading.h"

namespace surefoot::cli {

// It reads the template's file, so call it before the model takes its time to load.
SessionOptions session_options(const Arguments& arguments, EventLog& log);

// Loads the draft model, if the arguments name one.
Session start_session(const Model& model, SessionOptions options, const Arguments& arguments, EventLog& log);

// Computes a reply and, unless --json is given, streams it to standard output and ends its line. Its thinking
// goes to standard error. A reply that `cancel` stops is returned like any other.
Reply run_reply(Session& session, const std::string& prompt, const Arguments& arguments, Cancel* cancel = nullptr);

}  // namespace surefoot::cli
