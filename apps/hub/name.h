// The names of models on a Hugging Face hub, and checks on the names that its server sends.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace surefoot::hub {

struct Name {
  std::string repository;  // "owner/repo", safe in a URL and in a folder's name.
  std::string variant;     // What follows the colon, such as "Q4_K_M". May be empty.
  std::string folder{};    // The part of the repository that counts. Empty for all, or else a contained path.

  [[nodiscard]] std::string place() const { return folder.empty() ? repository : repository + '/' + folder; }
};

// Reads "owner/repo", and then "/folder" or ":variant" or both. Nothing, if the hub's rules forbid such a name.
std::optional<Name> parse_name(std::string_view text);

// Whether a path names an ordinary file inside the folder that it is joined to, and the same one on every platform.
bool is_contained_path(std::string_view path);

// Whether `text` is exactly so many lower-case hexadecimal digits.
bool is_hash(std::string_view text, size_t digits);

}  // namespace surefoot::hub
