// JSON from a model's files, within limits that hold before it is parsed. Errors name the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace surefoot {

inline constexpr uint64_t kMaxJsonBytes = uint64_t{128} << 20;
inline constexpr size_t kMaxJsonDepth = 64;
inline constexpr size_t kMaxJsonValues = size_t{8} << 20;

// The object that `text` spells. Any other kind of value is refused.
nlohmann::json parse_json(std::string_view text, const std::filesystem::path& file);

// The object in a file, which may have a UTF-8 byte-order mark and CRLF line ends. Git LFS pointers, web pages and
// UTF-16 are refused as what they are.
nlohmann::json read_json_file(const std::filesystem::path& file);

}  // namespace surefoot
