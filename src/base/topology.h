// The cores that a thread may use, of what kind they are, and how threads are spread over their NUMA nodes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/processor.h"

namespace surefoot {

struct Core {
  std::vector<int> processors;  // Its logical ones, as far as they are in the affinity mask.
  uint32_t node = 0;
  bool is_efficient = false;  // It is of a hybrid processor's slower kind.
  bool has_third_level_cache = false;
  uint32_t group = 0;  // Its processor group on Windows, where a thread can be kept on the cores of only one.
};

// Those of the calling thread's affinity mask, or on Windows of the process's.
std::vector<Core> usable_cores();

size_t processors_in(std::span<const Core> cores);

// Efficiency cores count, since a thread takes only as much work as it gets through. Those that lie outside the cache
// which other efficiency cores share do not: they are a third kind, for idling, and several times slower still.
ThreadBudget thread_budget_for(std::span<const Core> cores, std::optional<double> quota);

// The threads from `first` up to `end`, which run on one node and in one processor group.
struct Team {
  size_t first = 0;
  size_t end = 0;
  std::optional<uint32_t> node;  // Empty where the system places threads and memory.
  std::vector<int> processors;
};

// Each node, or each group's part of one, gets threads in proportion to its cores. Threads that one could hold are a
// single team with no node, or every small process would crowd the same few.
std::vector<Team> teams_for(size_t threads, std::span<const Core> cores);

// The same, but one team unless `by_node`, or if the calling thread's memory has a NUMA policy.
std::vector<Team> teams_for_this_machine(size_t threads, std::span<const Core> cores, bool by_node);

// Keeps the calling thread on these processors, if there are any and the system allows it.
void keep_thread_on(std::span<const int> processors);

}  // namespace surefoot
