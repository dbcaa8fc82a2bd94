#include <vector>

#include "base/topology.h"
#include "base/windows/core_records.h"
#include "base/windows/system.h"

namespace surefoot {
namespace {

std::vector<std::byte> processor_records() {
  DWORD bytes = 0;
  GetLogicalProcessorInformationEx(RelationAll, nullptr, &bytes);
  std::vector<std::byte> records(bytes);
  auto* first = reinterpret_cast<SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX*>(records.data());
  records.resize(GetLogicalProcessorInformationEx(RelationAll, first, &bytes) ? bytes : 0);
  return records;
}

// What a user or a job has confined the process to. Such a mask is of one group, the one that its threads are in.
std::optional<GROUP_AFFINITY> confinement() {
  DWORD_PTR own = 0;
  DWORD_PTR system = 0;
  // Both are 0 once the process has threads in several groups.
  if (!GetProcessAffinityMask(GetCurrentProcess(), &own, &system) || own == system) return std::nullopt;
  GROUP_AFFINITY allowed = {};
  if (const auto group_of = SUREFOOT_DESKTOP_FUNCTION("kernel32.dll", GetThreadGroupAffinity)) {
    group_of(GetCurrentThread(), &allowed);
  }
  allowed.Mask = own;
  return allowed;
}

// In cores. A job's hard cap is given in ten-thousandths of the whole machine.
std::optional<double> cpu_quota() {
  const auto job = job_limits<JOBOBJECT_CPU_RATE_CONTROL_INFORMATION>(JobObjectCpuRateControlInformation);
  constexpr DWORD kCapped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  if ((job.ControlFlags & kCapped) != kCapped) return std::nullopt;
  size_t processors = 0;
  for (const Core& core : cores_in_records(processor_records(), std::nullopt)) processors += core.processors.size();
  return static_cast<double>(job.CpuRate * processors) / 10000;
}

}  // namespace

std::vector<Core> usable_cores() { return cores_in_records(processor_records(), confinement()); }

ThreadBudget thread_budget() { return thread_budget_for(usable_cores(), cpu_quota()); }

void keep_thread_on(std::span<const int> processors) {
  if (processors.empty()) return;
  GROUP_AFFINITY affinity = {.Group = static_cast<WORD>(processors.front() / kGroupSize)};
  for (const int processor : processors) affinity.Mask |= KAFFINITY{1} << (processor % kGroupSize);
  if (const auto confine = SUREFOOT_DESKTOP_FUNCTION("kernel32.dll", SetThreadGroupAffinity)) {
    confine(GetCurrentThread(), &affinity, nullptr);
  }
}

}  // namespace surefoot
