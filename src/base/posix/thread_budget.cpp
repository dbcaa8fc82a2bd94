#include <sched.h>

#include <array>
#include <vector>

#include "base/posix/system_files.h"
#include "base/processor.h"

namespace surefoot {

ThreadBudget thread_budget() {
  std::array<cpu_set_t, 8> mask = {};  // Linux supports 8,192 processors, and refuses a mask that is too short.
  sched_getaffinity(0, sizeof mask, mask.data());
  std::vector<int> allowed;
  for (int processor = 0; processor < static_cast<int>(mask.size()) * CPU_SETSIZE; ++processor) {
    if (CPU_ISSET_S(processor, sizeof mask, mask.data())) allowed.push_back(processor);
  }
  const SystemFiles system("/");
  return thread_budget_for(system.physical_cores(allowed), system.cpu_quota());
}

}  // namespace surefoot
