// The values of the keyword `format`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "grammar/limits.h"

namespace surefoot::grammar {

// Whatever fits it has the format. Forms that many readers refuse, such as leap seconds, are left out.
struct StringFormat {
  std::string pattern;
  Count length{};
};

// Empty for a name that JSON Schema does not define, which is an annotation. One that it defines and that is not
// enforced is SF_ERROR_UNSUPPORTED.
std::optional<StringFormat> string_format(std::string_view name);

}  // namespace surefoot::grammar
