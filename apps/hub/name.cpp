#include "hub/name.h"

#include <algorithm>
#include <array>

#include "hub/common.h"

namespace surefoot::hub {
namespace {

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
  for (const std::string_view pasted : {"https://huggingface.co/", "https://hf.co/", "huggingface.co/", "hf.co/"}) {
    if (text.starts_with(pasted)) text.remove_prefix(pasted.size());
  }
  const size_t colon = text.find(':');
  const std::string_view repository = text.substr(0, colon);
  const size_t slash = repository.find('/');
  if (slash == std::string_view::npos || !is_name_part(repository.substr(0, slash)) ||
      !is_name_part(repository.substr(slash + 1)) || colon == text.size() - 1) {
    return std::nullopt;
  }
  return Name{std::string(repository), colon == std::string_view::npos ? "" : std::string(text.substr(colon + 1))};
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
