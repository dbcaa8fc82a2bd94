// Environment variables, in UTF-8 on every platform.
#pragma once

#include <string>

namespace surefoot {

// Empty if the variable is not set.
std::string environment_variable(const char* name);

}  // namespace surefoot
