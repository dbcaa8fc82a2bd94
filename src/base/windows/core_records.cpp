#include "base/windows/core_records.h"

#include <algorithm>

namespace surefoot {
namespace {

using Relation = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;

// The records differ in length, and each states its own.
std::vector<const Relation*> relations_in(std::span<const std::byte> records, LOGICAL_PROCESSOR_RELATIONSHIP kind) {
  std::vector<const Relation*> found;
  while (!records.empty()) {
    const auto* record = reinterpret_cast<const Relation*>(records.data());
    if (record->Relationship == kind) found.push_back(record);
    records = records.subspan(record->Size);
  }
  return found;
}

// mingw-w64 10 still calls the next two fields reserved.

// The greater, the faster the core. It is the byte after the flags.
BYTE efficiency_class(const Relation* core) { return reinterpret_cast<const BYTE*>(&core->Processor)[1]; }

// Whether a cache or a node holds the core. The count of its masks lies just before them, and is 0 in versions of
// Windows where there is always one.
bool holds_core(const GROUP_AFFINITY& first_mask, const GROUP_AFFINITY& core) {
  const WORD count = std::max<WORD>(reinterpret_cast<const WORD*>(&first_mask)[-1], 1);
  return std::ranges::any_of(std::span(&first_mask, count), [&](const GROUP_AFFINITY& set) {
    return set.Group == core.Group && (set.Mask & core.Mask) != 0;
  });
}

}  // namespace

std::vector<Core> cores_in_records(std::span<const std::byte> records, std::optional<GROUP_AFFINITY> allowed) {
  const std::vector<const Relation*> physical = relations_in(records, RelationProcessorCore);
  const std::vector<const Relation*> nodes = relations_in(records, RelationNumaNode);
  std::vector<const Relation*> caches = relations_in(records, RelationCache);
  std::erase_if(caches, [](const Relation* cache) { return cache->Cache.Level != 3; });
  BYTE fastest = 0;
  for (const Relation* record : physical) fastest = std::max(fastest, efficiency_class(record));

  std::vector<Core> cores;
  for (const Relation* record : physical) {
    GROUP_AFFINITY own = record->Processor.GroupMask[0];
    if (allowed) own.Mask &= own.Group == allowed->Group ? allowed->Mask : 0;
    if (own.Mask == 0) continue;
    Core& core = cores.emplace_back();
    core.group = own.Group;
    core.is_efficient = efficiency_class(record) < fastest;
    core.has_third_level_cache =
        std::ranges::any_of(caches, [&](const Relation* cache) { return holds_core(cache->Cache.GroupMask, own); });
    for (const Relation* node : nodes) {
      if (holds_core(node->NumaNode.GroupMask, own)) core.node = node->NumaNode.NodeNumber;
    }
    for (int bit = 0; bit < kGroupSize; ++bit) {
      if ((own.Mask >> bit & 1) != 0) core.processors.push_back((own.Group * kGroupSize) + bit);
    }
  }
  return cores;
}

}  // namespace surefoot
