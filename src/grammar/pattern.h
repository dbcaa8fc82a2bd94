// JSON Schema's regular expressions: those of ECMA-262 with the `u` flag, as far as an automaton can follow them.
#pragma once

#include <string_view>

#include "grammar/automaton.h"

namespace surefoot::grammar {

// The texts in which the pattern is found. One that is malformed is SF_ERROR_ARGUMENT. Back-references, word
// boundaries, Unicode properties, flags, and lookarounds other than lookaheads after an opening ^ are
// SF_ERROR_UNSUPPORTED.
Automaton compile_pattern(std::string_view pattern, Effort& effort);

}  // namespace surefoot::grammar
