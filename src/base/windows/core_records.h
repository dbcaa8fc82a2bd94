// Reads what GetLogicalProcessorInformationEx(RelationAll) gives.
#pragma once

#include <climits>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/topology.h"
#include "base/windows/system.h"

namespace surefoot {

// A processor's number is its group's times this, plus its bit in the group's mask.
inline constexpr int kGroupSize = sizeof(KAFFINITY) * CHAR_BIT;

// The cores of every processor group, or those within `allowed`.
std::vector<Core> cores_in_records(std::span<const std::byte> records, std::optional<GROUP_AFFINITY> allowed);

}  // namespace surefoot
