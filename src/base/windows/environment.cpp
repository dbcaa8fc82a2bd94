#include "base/environment.h"

#include "base/path.h"
#include "base/windows/system.h"

namespace surefoot {

std::string environment_variable(const char* name) {
  std::wstring value(32768, L'\0');  // The longest value that Windows allows, and its terminator.
  value.resize(GetEnvironmentVariableW(to_path(name).c_str(), value.data(), static_cast<DWORD>(value.size())));
  return to_utf8(value);
}

}  // namespace surefoot
