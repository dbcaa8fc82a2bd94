#include "base/memory.h"

#include <algorithm>

#include "base/error.h"
#include "base/windows/system.h"

// This needs windows.h before it.
#include <psapi.h>

namespace surefoot {

// Windows gives large pages only to a process with the privilege to lock memory, so none are asked for.
Pages::Pages(size_t size, std::optional<uint32_t> node) {
  if (size == 0) return;
  constexpr DWORD kKind = MEM_RESERVE | MEM_COMMIT;
  const auto on_node = node ? SUREFOOT_DESKTOP_FUNCTION("kernel32.dll", VirtualAllocExNuma) : nullptr;
  void* start =
      on_node ? on_node(GetCurrentProcess(), nullptr, size, kKind, PAGE_READWRITE, node.value_or(0)) : nullptr;
  data_ = static_cast<std::byte*>(start != nullptr ? start : VirtualAlloc(nullptr, size, kKind, PAGE_READWRITE));
  if (data_ == nullptr) fail(SF_ERROR_OUT_OF_MEMORY, "cannot allocate {} of memory", formatted_bytes(size));
  size_ = size;
}

Pages::~Pages() {
  if (data_ != nullptr) VirtualFree(data_, 0, MEM_RELEASE);
}

uint64_t available_memory() {
  MEMORYSTATUSEX status = {};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  uint64_t least = std::min({status.ullAvailPhys, status.ullAvailPageFile, status.ullAvailVirtual});

  // A job's limits count committed memory. What the job's other processes hold is not known here.
  PROCESS_MEMORY_COUNTERS counters = {};
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  const auto job = job_limits<JOBOBJECT_EXTENDED_LIMIT_INFORMATION>(JobObjectExtendedLimitInformation);
  const auto tighten = [&](DWORD flag, uint64_t limit) {
    if ((job.BasicLimitInformation.LimitFlags & flag) == 0) return;
    least = std::min(least, limit - std::min<uint64_t>(limit, counters.PagefileUsage));
  };
  tighten(JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit);
  tighten(JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit);
  return least;
}

}  // namespace surefoot
