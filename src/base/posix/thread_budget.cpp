#include <sched.h>

#include <array>
#include <vector>

#include "base/posix/system_files.h"
#include "base/topology.h"

namespace surefoot {
namespace {

// Linux supports 8,192 processors, and refuses a mask that is too short.
using ProcessorMask = std::array<cpu_set_t, 8>;

std::vector<int> allowed_processors() {
  ProcessorMask mask = {};
  sched_getaffinity(0, sizeof mask, mask.data());
  std::vector<int> allowed;
  for (int processor = 0; processor < static_cast<int>(mask.size()) * CPU_SETSIZE; ++processor) {
    if (CPU_ISSET_S(processor, sizeof mask, mask.data())) allowed.push_back(processor);
  }
  return allowed;
}

}  // namespace

std::vector<Core> usable_cores() { return SystemFiles("/").cores(allowed_processors()); }

ThreadBudget thread_budget() {
  const SystemFiles system("/");
  return thread_budget_for(system.cores(allowed_processors()), system.cpu_quota());
}

void keep_thread_on(std::span<const int> processors) {
  ProcessorMask mask = {};
  for (const int processor : processors) CPU_SET_S(processor, sizeof mask, mask.data());
  if (!processors.empty()) sched_setaffinity(0, sizeof mask, mask.data());
}

}  // namespace surefoot
