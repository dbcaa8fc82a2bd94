// Python's two ways to fill in a pattern, for the types s, r, d, i, x, o, f, e and g.
#pragma once

#include "text/jinja/value.h"

namespace surefoot::jinja {

// `pattern % values`, where `values` is a tuple, a dictionary for "%(name)s", or the one value.
Text format_percent(const Text& pattern, const Value& values);

// `pattern.format(...)`. A field is empty, a position or a name.
Text format_braces(const Text& pattern, const Arguments& arguments);

}  // namespace surefoot::jinja
