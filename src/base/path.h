// Paths are UTF-8 at every interface, whatever the platform and the locale.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace surefoot {

std::filesystem::path to_path(std::string_view utf8);
std::string to_utf8(const std::filesystem::path& path);

}  // namespace surefoot
