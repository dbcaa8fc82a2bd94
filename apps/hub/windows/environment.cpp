#include "hub/environment.h"

#include "hub/windows/system.h"

namespace surefoot::hub {

std::string read_variable(const char* name) {
  const std::wstring wide_name = to_wide(name);
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  value.resize(GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size())));
  return to_utf8(value);
}

// Never HOME, which Git's shell and others set.
std::string home_folder() { return read_variable("USERPROFILE"); }

}  // namespace surefoot::hub
