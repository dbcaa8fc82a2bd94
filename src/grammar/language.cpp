#include "grammar/language.h"

namespace surefoot::grammar {
namespace {

// By a search backwards from the states that accept.
std::vector<uint32_t> distances_to_accept(const Automaton& automaton) {
  const std::vector<Automaton::State>& states = automaton.states;
  std::vector<std::vector<uint32_t>> sources(states.size());
  std::vector<uint32_t> distances(states.size(), Language::kNever);
  std::vector<uint32_t> queue;
  for (uint32_t state = 0; state < states.size(); ++state) {
    for (const Automaton::Edge& edge : states[state].edges) sources[edge.target].push_back(state);
    if (!states[state].accepts) continue;
    distances[state] = 0;
    queue.push_back(state);
  }
  for (size_t index = 0; index < queue.size(); ++index) {
    for (const uint32_t source : sources[queue[index]]) {
      if (distances[source] != Language::kNever) continue;
      distances[source] = distances[queue[index]] + 1;
      queue.push_back(source);
    }
  }
  return distances;
}

}  // namespace

Language::Language(Automaton automaton, Count length, Effort& effort)
    : automaton_(std::move(automaton)), length_(length) {
  size_t size = automaton_.states.size();
  for (Automaton::State& state : automaton_.states) {
    // No text holds half a surrogate pair.
    std::erase_if(state.edges, [](const Automaton::Edge& edge) { return edge.first >= 0xD800 && edge.last <= 0xDFFF; });
    size += state.edges.size();
  }
  effort.spend(size * (uint64_t{length.least} + 16));

  fewest_ = distances_to_accept(automaton_);
  fewest_.reserve(automaton_.states.size() * (size_t{length.least} + 1));
  for (size_t row = 0; row < length.least; ++row) {
    for (const Automaton::State& state : automaton_.states) {
      uint32_t best = kNever;
      for (const Automaton::Edge& edge : state.edges) {
        best = std::min(best, fewest_[(row * automaton_.states.size()) + edge.target]);
      }
      fewest_.push_back(best == kNever ? kNever : best + 1);
    }
  }
}

bool Language::contains(std::u32string_view text) const {
  uint32_t state = 0;
  uint32_t length = 0;
  for (const char32_t code : text) {
    state = next(state, length++, code, code);
    if (state == kNever) return false;
  }
  return accepts(state, length);
}

}  // namespace surefoot::grammar
