#include "base/path.h"

namespace surefoot {

std::filesystem::path to_path(std::string_view utf8) { return utf8; }

std::string to_utf8(const std::filesystem::path& path) { return path.native(); }

}  // namespace surefoot
