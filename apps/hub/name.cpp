#include "hub/name.h"

#include <algorithm>
#include <array>

#include "hub/common.h"

namespace surefoot::hub {
namespace {

constexpr std::array kAddresses{"https://huggingface.co/", "https://hf.co/", "huggingface.co/", "hf.co/"};

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

// An owner or a repository. The cache writes the slash between them as "--", so neither may hold that.
bool is_name_part(std::string_view part) {
  constexpr size_t kLongest = 96;
  return !part.empty() && part.size() <= kLongest && is_word_character(part.front()) &&
         is_word_character(part.back()) &&
         std::ranges::all_of(part, [](char c) { return is_word_character(c) || c == '-' || c == '.'; }) &&
         part.find("--") == std::string_view::npos && part.find("..") == std::string_view::npos;
}

// Windows takes these for devices in any folder, in any case, and with any extension.
bool is_device_name(std::string_view name) {
  std::string stem = ascii_upper(std::string(name.substr(0, name.find('.'))));
  stem.erase(stem.find_last_not_of(' ') + 1);
  constexpr std::array kDevices{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"};
  if (!stem.starts_with("COM") && !stem.starts_with("LPT")) return std::ranges::count(kDevices, stem) > 0;
  const std::string port = stem.substr(3);
  return (port.size() == 1 && port[0] >= '0' && port[0] <= '9') || port == "¹" || port == "²" || port == "³";
}

}  // namespace

std::optional<Name> parse_name(std::string_view text) {
  const auto drop = [](std::string_view& from, std::string_view start) {
    const bool is_there = from.starts_with(start);
    if (is_there) from.remove_prefix(start.size());
    return is_there;
  };
  const bool is_address =
      std::ranges::any_of(kAddresses, [&](std::string_view address) { return drop(text, address); });
  const size_t colon = text.find(':');
  const std::string_view place = text.substr(0, colon);
  const size_t slash = place.find('/');
  if (slash == std::string_view::npos || colon == text.size() - 1) return std::nullopt;
  const std::string_view repository = place.substr(0, place.find('/', slash + 1));
  if (!is_name_part(repository.substr(0, slash)) || !is_name_part(repository.substr(slash + 1))) return std::nullopt;

  std::string_view folder = place.substr(repository.size());
  if (folder.ends_with('/')) folder.remove_suffix(1);
  // The hub's pages of a folder and of a file, and the file itself.
  for (const std::string page : {"/tree/main", "/blob/main", "/resolve/main"}) {
    if (is_address && (folder == page || folder.starts_with(page + '/')) && drop(folder, page)) break;
  }
  if (drop(folder, "/") && !is_contained_path(folder)) return std::nullopt;
  return Name{std::string(repository), std::string(colon == std::string_view::npos ? "" : text.substr(colon + 1)),
              std::string(folder)};
}

bool is_contained_path(std::string_view path) {
  if (path.find_first_of(R"(\:*?"<>|)") != std::string_view::npos) return false;
  if (std::ranges::any_of(path, [](unsigned char c) { return c < ' '; })) return false;
  for (size_t start = 0; start <= path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    const std::string_view name = path.substr(start, end - start);
    // Windows drops the dots and spaces that end a name, so ".. " would climb there as ".." does.
    if (name.empty() || name.ends_with('.') || name.ends_with(' ') || is_device_name(name)) return false;
    start = end + 1;
  }
  return true;
}

bool is_hash(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace surefoot::hub
