// A regular expression as a tree. pattern.h says which are read.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "grammar/limits.h"

namespace surefoot::grammar {

using CodeRanges = std::vector<std::pair<char32_t, char32_t>>;  // Inclusive, in rising order, and apart.

struct Expression {
  enum class Kind : uint8_t { kCharacter, kSequence, kChoice, kRepeat, kStart, kEnd, kAhead, kNotAhead };

  Kind kind;
  std::vector<Expression> parts{};
  CodeRanges codes{};
  Count times{};
};

// A choice among sequences.
Expression parse_pattern(std::string_view pattern);

}  // namespace surefoot::grammar
