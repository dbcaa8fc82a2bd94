// The tokens that a model is checked on.
#pragma once

#include <optional>
#include <string>

#include "checkpoint/checkpoint.h"
#include "graph/graph.h"
#include "verify/steps.h"

namespace surefoot::verification {

// Whisper's table of positions ends with its context.
size_t most_tokens_for(const Checkpoint& checkpoint);

// The tokens of `prompt`, followed by a built-in text if they are too few. With no prompt, as much of that text as the
// reference gets through quickly.
Steps steps_for(const std::optional<std::string>& prompt, const Checkpoint& checkpoint, const Graph& graph);

}  // namespace surefoot::verification
