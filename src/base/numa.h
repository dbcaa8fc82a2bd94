// Where threads and their memory go, on a machine whose processors each have memory of their own.
#pragma once

#include <cstdint>
#include <functional>

namespace surefoot {

struct NumaPolicy {
  // The first two set no policy. With kAuto the CPU back end places its own threads and weights.
  enum Kind { kAuto, kSystem, kInterleave, kOneNode };

  [[nodiscard]] bool binds() const { return kind == kInterleave || kind == kOneNode; }

  Kind kind = kAuto;
  uint32_t node = 0;
};

// The calling thread has the policy during `action`, and threads that it starts meanwhile keep it. Fails with
// SF_ERROR_ARGUMENT if there is no such node, and with SF_ERROR_UNSUPPORTED if the system will not take the policy.
void with_numa_policy(NumaPolicy policy, const std::function<void()>& action);

// Whether the calling thread's memory has one, from the above or from whoever started the process.
bool has_numa_policy();

}  // namespace surefoot
