// Deterministic automata over code points, which is what patterns, formats, enums and ranges of numbers become.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "grammar/limits.h"

namespace surefoot::grammar {

inline constexpr char32_t kLastCode = 0x10FFFF;

struct Automaton {
  struct Edge {
    char32_t first;
    char32_t last;
    uint32_t target;
  };

  struct State {
    std::vector<Edge> edges;  // In rising order, and apart.
    bool accepts = false;
  };

  std::vector<State> states;  // It starts in the first.
};

// The automaton whose states are the keys that can be reached from `start`. `expand(key, add)` calls
// `add(first, last, next_key)` for each edge in rising order, and returns whether the key accepts.
template <typename Key, typename Expand>
Automaton explore(const Key& start, Effort& effort, const Expand& expand) {
  constexpr uint64_t kStepsPerEdge = 16;
  std::map<Key, uint32_t> numbers{{start, 0}};
  std::vector<const Key*> keys{&numbers.begin()->first};
  Automaton automaton;
  while (automaton.states.size() < keys.size()) {
    std::vector<Automaton::Edge> edges;
    const bool accepts = expand(*keys[automaton.states.size()], [&](char32_t first, char32_t last, const Key& next) {
      effort.spend(kStepsPerEdge);
      const auto [entry, is_new] = numbers.try_emplace(next, static_cast<uint32_t>(keys.size()));
      if (is_new) keys.push_back(&entry->first);
      if (!edges.empty() && edges.back().target == entry->second && edges.back().last + 1 == first) {
        edges.back().last = last;
      } else {
        edges.push_back({first, last, entry->second});
      }
    });
    if (keys.size() > kMaxAutomatonStates) fail(SF_ERROR_LIMIT, "it needs more than {} states", kMaxAutomatonStates);
    automaton.states.push_back({std::move(edges), accepts});
  }
  return automaton;
}

Automaton one_of_texts(std::span<const std::u32string> sorted_texts, Effort& effort);
Automaton intersection(const Automaton& a, const Automaton& b, Effort& effort);
Automaton complement(Automaton automaton);

// Of valid UTF-8.
std::u32string code_points(std::string_view text);

}  // namespace surefoot::grammar
