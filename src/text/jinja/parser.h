// Reads a template's statements.
#pragma once

#include <string_view>

#include "text/jinja/syntax.h"

namespace surefoot::jinja {

// Fails with SF_ERROR_TEMPLATE and a line number, or with SF_ERROR_LIMIT.
Block parse(std::string_view source);

}  // namespace surefoot::jinja
