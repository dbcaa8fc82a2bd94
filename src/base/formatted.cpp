#define FMT_HEADER_ONLY
#include "base/formatted.h"

#include <fmt/format.h>

#include <array>

namespace surefoot {

std::string formatted_from(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string formatted_bytes(uint64_t bytes) {
  if (bytes < 1024) return formatted("{} bytes", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return formatted("{:.1f} {}", amount, kUnits[unit]);
}

}  // namespace surefoot
