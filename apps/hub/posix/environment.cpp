#include "hub/environment.h"

#include <cstdlib>

namespace surefoot::hub {

std::string read_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string home_folder() { return read_variable("HOME"); }

}  // namespace surefoot::hub
