#include "audio/containers.h"

#include <algorithm>
#include <string>

namespace surefoot {
namespace {

bool has_mark(std::string_view start, size_t at, std::string_view mark) {
  return start.size() >= at && start.substr(at).starts_with(mark);
}

}  // namespace

bool is_wav(std::string_view start) { return has_mark(start, 8, "WAVE"); }

bool is_big_endian_wav(std::string_view start) { return start.starts_with("RIFX") && is_wav(start); }

bool is_ogg(std::string_view start) { return start.starts_with("OggS"); }

bool needs_seeking(std::string_view start) {
  const auto is_first_box = [&](std::string_view type) { return has_mark(start, 4, type); };
  return start.starts_with("caff") || start.starts_with("wvpk") || is_first_box("ftyp") || is_first_box("free") ||
         is_first_box("mdat") || is_first_box("wide");
}

bool is_cut_wav(std::string_view start, int64_t size) {
  if (!is_wav(start)) return false;
  const bool is_long = has_mark(start, 12, "ds64") && start.size() > 20;
  std::string digits(is_long ? start.substr(20, 8) : start.substr(4, 4));
  if (!is_big_endian_wav(start)) std::ranges::reverse(digits);
  uint64_t stated = 0;
  for (const char digit : digits) stated = (stated << 8) | static_cast<uint8_t>(digit);
  // A writer that cannot seek leaves the length at zero or near the largest.
  if (stated >= (is_long ? uint64_t{1} << 62 : 0x7FFF0000)) return false;
  constexpr int64_t kMiscounted = 64;  // Writers differ on whether the header counts.
  return static_cast<int64_t>(stated) > size + kMiscounted;
}

// A page's header ends with the number of its segments, and a byte for the length of each follows.
bool ends_within_ogg_page(std::string_view end) {
  constexpr size_t kHeader = 27;
  const size_t page = end.rfind(std::string_view("OggS\0", 5));
  if (page == std::string_view::npos) return false;
  size_t page_end = page + kHeader;
  if (page_end > end.size()) return true;
  const std::string_view lengths = end.substr(page_end);
  const size_t segments = static_cast<uint8_t>(end[page_end - 1]);
  page_end += segments;
  for (const char length : lengths.substr(0, segments)) page_end += static_cast<uint8_t>(length);
  return page_end > end.size();
}

}  // namespace surefoot
