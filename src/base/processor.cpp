#include "base/processor.h"

#include <algorithm>

#include "base/formatted.h"

namespace surefoot {

ThreadBudget thread_budget_for(int physical_cores, std::optional<double> quota) {
  const int cores = std::max(physical_cores, 1);
  if (quota && *quota < cores) {
    return {std::max(static_cast<int>(*quota), 1),
            formatted("a CPU quota of {:.4g} {}", *quota, *quota == 1 ? "core" : "cores")};
  }
  return {cores, formatted("{} physical {}", cores, cores == 1 ? "core" : "cores")};
}

}  // namespace surefoot
