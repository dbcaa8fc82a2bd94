#include <algorithm>
#include <climits>
#include <vector>

#include "base/topology.h"
#include "base/windows/system.h"

namespace surefoot {
namespace {

// A processor's number is its group's times this, plus its bit in the group's mask.
constexpr int kGroupSize = sizeof(KAFFINITY) * CHAR_BIT;

using Relation = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;

// The records differ in length, and each states its own.
template <typename Visit>
void for_each_relation(LOGICAL_PROCESSOR_RELATIONSHIP kind, Visit visit) {
  DWORD bytes = 0;
  GetLogicalProcessorInformationEx(kind, nullptr, &bytes);
  std::vector<std::byte> records(bytes);
  if (!GetLogicalProcessorInformationEx(kind, reinterpret_cast<Relation*>(records.data()), &bytes)) return;
  for (size_t offset = 0; offset < bytes;) {
    const auto& record = *reinterpret_cast<const Relation*>(&records[offset]);
    visit(record);
    offset += record.Size;
  }
}

// The greater, the faster the core. It is the byte after the flags, which mingw-w64 10 still calls reserved.
BYTE efficiency_class(const Relation& core) { return reinterpret_cast<const BYTE*>(&core.Processor)[1]; }

// Of the calling thread's processor group, which is where the threads that it starts begin.
GROUP_AFFINITY allowed_processors() {
  GROUP_AFFINITY allowed = {};
  GetThreadGroupAffinity(GetCurrentThread(), &allowed);
  DWORD_PTR system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed.Mask, &system);
  if (allowed.Mask == 0) allowed.Mask = ~KAFFINITY{0};  // The process has threads in several groups.
  return allowed;
}

// In cores. A job's hard cap is given in ten-thousandths of the whole machine.
std::optional<double> cpu_quota() {
  const auto job = job_limits<JOBOBJECT_CPU_RATE_CONTROL_INFORMATION>(JobObjectCpuRateControlInformation);
  constexpr DWORD kCapped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  if ((job.ControlFlags & kCapped) != kCapped) return std::nullopt;
  return static_cast<double>(job.CpuRate) * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) / 10000;
}

}  // namespace

std::vector<Core> usable_cores() {
  const GROUP_AFFINITY allowed = allowed_processors();
  const auto allowed_of = [&](const GROUP_AFFINITY& set) {
    return set.Group == allowed.Group ? set.Mask & allowed.Mask : 0;
  };
  KAFFINITY cached = 0;
  for_each_relation(RelationCache, [&](const Relation& record) {
    if (record.Cache.Level == 3) cached |= allowed_of(record.Cache.GroupMask);
  });
  BYTE fastest = 0;
  for_each_relation(RelationProcessorCore,
                    [&](const Relation& record) { fastest = std::max(fastest, efficiency_class(record)); });

  std::vector<Core> cores;
  for_each_relation(RelationProcessorCore, [&](const Relation& record) {
    const KAFFINITY mask = allowed_of(record.Processor.GroupMask[0]);
    Core core{.is_efficient = efficiency_class(record) < fastest, .has_third_level_cache = (mask & cached) != 0};
    for (BYTE bit = 0; bit < kGroupSize; ++bit) {
      if ((mask >> bit & 1) == 0) continue;
      core.processors.push_back((allowed.Group * kGroupSize) + bit);
      PROCESSOR_NUMBER number = {.Group = allowed.Group, .Number = bit};
      if (USHORT node = 0; GetNumaProcessorNodeEx(&number, &node)) core.node = node;
    }
    if (mask != 0) cores.push_back(std::move(core));
  });
  return cores;
}

ThreadBudget thread_budget() { return thread_budget_for(usable_cores(), cpu_quota()); }

void keep_thread_on(std::span<const int> processors) {
  if (processors.empty()) return;
  GROUP_AFFINITY affinity = {.Group = static_cast<WORD>(processors.front() / kGroupSize)};
  for (const int processor : processors) affinity.Mask |= KAFFINITY{1} << (processor % kGroupSize);
  SetThreadGroupAffinity(GetCurrentThread(), &affinity, nullptr);
}

}  // namespace surefoot
