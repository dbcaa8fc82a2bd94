// Makes a template's variables, such as tools and documents, from JSON.
#pragma once

#include <string_view>

#include "text/jinja/value.h"

namespace surefoot::jinja {

// What becomes of an integer that does not fit 64 bits.
enum class LongIntegers : bool { kRefused, kRounded };

// Keys keep their order, and every string is data. Fails with SF_ERROR_ARGUMENT or SF_ERROR_LIMIT.
Value value_from_json(std::string_view json, LongIntegers long_integers = LongIntegers::kRefused);

}  // namespace surefoot::jinja
