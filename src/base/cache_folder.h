// Where the platform keeps a user's caches.
#pragma once

#include <filesystem>

namespace surefoot {

// It need not exist or be writable. Empty if the user has none.
std::filesystem::path user_cache_folder();

}  // namespace surefoot
