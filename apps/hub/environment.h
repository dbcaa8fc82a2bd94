// Environment variables, in UTF-8 on every system.
#pragma once

#include <initializer_list>
#include <string>

namespace surefoot::hub {

// Empty if it is not set.
std::string read_variable(const char* name);

// What Python takes "~" for. Empty if there is none.
std::string home_folder();

// The first of these variables that is set and not empty.
inline std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = read_variable(name); !value.empty()) return value;
  }
  return "";
}

}  // namespace surefoot::hub
