#include "base/numa.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/error.h"

namespace surefoot {
namespace {

constexpr size_t kMostNodes = 1024;
using NodeMask = std::array<unsigned long, kMostNodes / 64>;

void require_numa(long result) {
  if (result == 0) return;
  fail(SF_ERROR_UNSUPPORTED, "the system refuses a NUMA policy: {}", std::generic_category().message(errno));
}

// The kernel reads one bit fewer than it is told.
long set_policy(int mode, const NodeMask& nodes) {
  return syscall(SYS_set_mempolicy, mode, nodes.data(), kMostNodes + 1);
}

struct SavedPolicy {
  SavedPolicy() {
    require_numa(syscall(SYS_get_mempolicy, &mode, nodes.data(), kMostNodes, nullptr, 0));
    require_numa(sched_getaffinity(0, sizeof processors, &processors));
  }
  SavedPolicy(const SavedPolicy&) = delete;
  SavedPolicy& operator=(const SavedPolicy&) = delete;
  ~SavedPolicy() {
    set_policy(mode, nodes);
    sched_setaffinity(0, sizeof processors, &processors);
  }

  int mode = 0;
  NodeMask nodes{};
  cpu_set_t processors{};
};

}  // namespace

bool has_numa_policy() {
  int mode = MPOL_DEFAULT;  // Which it stays where the call is barred, as in a container.
  syscall(SYS_get_mempolicy, &mode, nullptr, 0UL, nullptr, 0UL);
  return mode != MPOL_DEFAULT;
}

void with_numa_policy(NumaPolicy policy, const std::function<void()>& action) {
  if (!policy.binds()) return action();
  const SavedPolicy saved;
  NodeMask nodes{};
  if (policy.kind == NumaPolicy::kInterleave) {
    require_numa(syscall(SYS_get_mempolicy, nullptr, nodes.data(), kMostNodes, nullptr, MPOL_F_MEMS_ALLOWED));
    require_numa(set_policy(MPOL_INTERLEAVE, nodes));
    return action();
  }
  cpu_set_t processors = saved.processors;
  for (int each = 0; each < CPU_SETSIZE; ++each) {
    std::error_code absent;
    if (CPU_ISSET(each, &processors) &&
        !std::filesystem::exists(formatted("/sys/devices/system/node/node{}/cpu{}", policy.node, each), absent)) {
      CPU_CLR(each, &processors);
    }
  }
  if (policy.node >= kMostNodes || CPU_COUNT(&processors) == 0) {
    fail(SF_ERROR_ARGUMENT, "there is no NUMA node {} with a processor that this process may use", policy.node);
  }
  nodes.at(policy.node / 64) = 1UL << (policy.node % 64);
  require_numa(set_policy(MPOL_PREFERRED, nodes));
  require_numa(sched_setaffinity(0, sizeof processors, &processors));
  action();
}

}  // namespace surefoot
