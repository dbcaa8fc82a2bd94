#include "base/cache_folder.h"

#include "base/environment.h"
#include "base/path.h"

namespace surefoot {

// The XDG Base Directory Specification says to ignore a relative path.
std::filesystem::path user_cache_folder() {
  std::filesystem::path named = to_path(environment_variable("XDG_CACHE_HOME"));
  if (named.is_absolute()) return named;
  const std::filesystem::path home = to_path(environment_variable("HOME"));
  return home.is_absolute() ? home / ".cache" : std::filesystem::path();
}

}  // namespace surefoot
