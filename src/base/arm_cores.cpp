#include "base/arm_cores.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/formatted.h"

namespace surefoot {
namespace {

struct CoreDesign {
  uint32_t number;  // The implementer's byte, and then the three digits of the part.
  std::string_view name;
};

constexpr CoreDesign kCoreDesigns[] = {
    {0x41D03, "Cortex-A53"},  {0x41D04, "Cortex-A35"},  {0x41D05, "Cortex-A55"},     {0x41D07, "Cortex-A57"},
    {0x41D08, "Cortex-A72"},  {0x41D09, "Cortex-A73"},  {0x41D0A, "Cortex-A75"},     {0x41D0B, "Cortex-A76"},
    {0x41D0C, "Neoverse N1"}, {0x41D0D, "Cortex-A77"},  {0x41D40, "Neoverse V1"},    {0x41D41, "Cortex-A78"},
    {0x41D44, "Cortex-X1"},   {0x41D46, "Cortex-A510"}, {0x41D47, "Cortex-A710"},    {0x41D48, "Cortex-X2"},
    {0x41D49, "Neoverse N2"}, {0x41D4B, "Cortex-A78C"}, {0x41D4C, "Cortex-X1C"},     {0x41D4D, "Cortex-A715"},
    {0x41D4E, "Cortex-X3"},   {0x41D4F, "Neoverse V2"}, {0x41D80, "Cortex-A520"},    {0x41D81, "Cortex-A720"},
    {0x41D82, "Cortex-X4"},   {0x41D84, "Neoverse V3"}, {0x41D85, "Cortex-X925"},    {0x41D87, "Cortex-A725"},
    {0x41D8E, "Neoverse N3"}, {0xC0AC3, "AmpereOne"},   {0x51001, "Qualcomm Oryon"},
};

std::string name_of_arm_core(uint64_t id) {
  const uint64_t implementer = id >> 24 & 0xFF;
  const uint64_t part = id >> 4 & 0xFFF;
  const auto* known = std::ranges::find(kCoreDesigns, implementer << 12 | part, &CoreDesign::number);
  if (known != std::end(kCoreDesigns)) return std::string(known->name);
  return formatted("Arm64 core {:#05x} of implementer {:#04x}", part, implementer);
}

}  // namespace

std::string name_of_arm_cores(std::span<const uint64_t> ids) {
  std::vector<std::string> seen;
  std::string all;
  for (const uint64_t id : ids) {
    const std::string name = name_of_arm_core(id);
    if (std::ranges::count(seen, name) != 0) continue;
    seen.push_back(name);
    all += all.empty() ? name : " + " + name;
  }
  return all.empty() ? "Arm64 processor" : all;
}

}  // namespace surefoot
