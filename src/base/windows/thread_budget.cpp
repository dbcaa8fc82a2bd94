#include <algorithm>
#include <vector>

#include "base/processor.h"
#include "base/windows/system.h"

namespace surefoot {
namespace {

// The cores of one processor group, which holds up to 64 logical processors and is where new threads start.
int physical_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &system);
  if (allowed == 0) allowed = ~DWORD_PTR{0};  // The process has threads in several groups.

  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> entries(bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  GetLogicalProcessorInformation(entries.data(), &bytes);
  return static_cast<int>(std::ranges::count_if(entries, [&](const auto& entry) {
    return entry.Relationship == RelationProcessorCore && (entry.ProcessorMask & allowed) != 0;
  }));
}

// In cores. A job's hard cap is given in ten-thousandths of the whole machine.
std::optional<double> cpu_quota() {
  const auto job = job_limits<JOBOBJECT_CPU_RATE_CONTROL_INFORMATION>(JobObjectCpuRateControlInformation);
  constexpr DWORD kCapped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  if ((job.ControlFlags & kCapped) != kCapped) return std::nullopt;
  return static_cast<double>(job.CpuRate) * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) / 10000;
}

}  // namespace

ThreadBudget thread_budget() { return thread_budget_for(physical_cores(), cpu_quota()); }

}  // namespace surefoot
