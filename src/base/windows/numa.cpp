#include "base/numa.h"

#include "base/error.h"

namespace surefoot {

bool has_numa_policy() { return false; }

// A Windows thread inherits no policy from the one that starts it.
void with_numa_policy(NumaPolicy policy, const std::function<void()>& action) {
  if (policy.binds()) {
    fail(SF_ERROR_UNSUPPORTED, "a NUMA policy needs Linux; on Windows, run the app with `start /node`");
  }
  action();
}

}  // namespace surefoot
