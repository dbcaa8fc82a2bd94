// Reads expressions, with Jinja's precedence.
#pragma once

#include "text/jinja/cursor.h"
#include "text/jinja/syntax.h"

namespace surefoot::jinja {

// Without `conditional`, stops before `if`, as the head of a loop needs.
Expression parse_expression(Cursor& cursor, bool conditional = true);

// An expression, or a tuple of them without brackets.
Expression parse_expressions(Cursor& cursor, bool conditional = true);

Target parse_target(Cursor& cursor, bool may_be_attribute = false);

// One filter, after its `|`.
Expression parse_filter(Cursor& cursor, Expression subject);

}  // namespace surefoot::jinja
