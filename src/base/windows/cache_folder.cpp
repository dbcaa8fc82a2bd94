#include "base/cache_folder.h"

#include "base/environment.h"
#include "base/path.h"

namespace surefoot {

std::filesystem::path user_cache_folder() { return to_path(environment_variable("LOCALAPPDATA")); }

}  // namespace surefoot
