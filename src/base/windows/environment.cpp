#include "base/environment.h"

#include "base/path.h"
#include "base/windows/system.h"

namespace surefoot {

std::string environment_variable(const char* name) {
  std::wstring value(kLongestPath, L'\0');
  value.resize(GetEnvironmentVariableW(to_path(name).c_str(), value.data(), static_cast<DWORD>(value.size())));
  return to_utf8(value);
}

}  // namespace surefoot
