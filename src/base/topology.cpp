#include "base/topology.h"

#include <algorithm>
#include <map>

#include "base/formatted.h"
#include "base/numa.h"

namespace surefoot {

size_t processors_in(std::span<const Core> cores) {
  size_t count = 0;
  for (const Core& core : cores) count += core.processors.size();
  return count;
}

ThreadBudget thread_budget_for(std::span<const Core> cores, std::optional<double> quota) {
  const auto efficient = std::ranges::count_if(cores, &Core::is_efficient);
  const auto cached =
      std::ranges::count_if(cores, [](const Core& core) { return core.is_efficient && core.has_third_level_cache; });
  const auto slow = static_cast<int>(cached > 0 ? cached : efficient);
  const auto fast = static_cast<int>(std::ssize(cores) - efficient);
  ThreadBudget budget = thread_budget_for(fast + slow, quota);
  if (fast > 0 && slow > 0 && budget.threads == fast + slow) {
    budget.reason = formatted("{} performance and {} efficiency cores", fast, slow);
    if (slow < efficient) budget.reason += formatted(", without the {} low-power ones", efficient - slow);
  }
  return budget;
}

std::vector<Team> teams_for(size_t threads, std::span<const Core> cores) {
  std::map<std::pair<uint32_t, uint32_t>, std::vector<const Core*>> nodes;
  for (const Core& core : cores) nodes[{core.node, core.group}].push_back(&core);
  std::vector<Team> teams;
  size_t cores_so_far = 0;
  for (const auto& [place, own] : nodes) {
    cores_so_far += own.size();
    Team team{.first = teams.empty() ? 0 : teams.back().end,
              .end = ((threads * cores_so_far) + (cores.size() / 2)) / cores.size(),
              .node = place.first};
    for (const Core* core : own) {
      team.processors.insert(team.processors.end(), core->processors.begin(), core->processors.end());
    }
    if (team.end > team.first) teams.push_back(std::move(team));
  }
  const bool fits_one = std::ranges::any_of(nodes, [&](const auto& node) { return threads <= node.second.size(); });
  if (teams.size() < 2 || fits_one) teams.assign(1, Team{.end = threads});
  return teams;
}

std::vector<Team> teams_for_this_machine(size_t threads, std::span<const Core> cores, bool by_node) {
  std::vector<Team> teams = teams_for(threads, by_node ? cores : std::span<const Core>());
  return teams.size() > 1 && has_numa_policy() ? teams_for(threads, {}) : teams;
}

}  // namespace surefoot
