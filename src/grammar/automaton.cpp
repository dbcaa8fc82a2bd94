#include "grammar/automaton.h"

#include <algorithm>
#include <utility>

#include "base/unicode.h"

namespace surefoot::grammar {

// A trie. Since the texts are sorted, each new edge is its state's last.
Automaton one_of_texts(std::span<const std::u32string> sorted_texts, Effort& effort) {
  constexpr uint64_t kStepsPerCharacter = 32;
  Automaton trie{std::vector<Automaton::State>(1)};
  for (const std::u32string& text : sorted_texts) {
    effort.spend(text.size() * kStepsPerCharacter);
    uint32_t state = 0;
    for (const char32_t code : text) {
      if (trie.states[state].edges.empty() || trie.states[state].edges.back().first != code) {
        trie.states[state].edges.push_back({code, code, static_cast<uint32_t>(trie.states.size())});
        trie.states.emplace_back();
      }
      state = trie.states[state].edges.back().target;
    }
    trie.states[state].accepts = true;
  }
  return trie;
}

Automaton intersection(const Automaton& a, const Automaton& b, Effort& effort) {
  using Pair = std::pair<uint32_t, uint32_t>;
  return explore(Pair(0, 0), effort, [&](const Pair& pair, const auto& add) {
    const Automaton::State& ours = a.states[pair.first];
    const Automaton::State& theirs = b.states[pair.second];
    effort.spend(ours.edges.size() + theirs.edges.size());
    auto left = ours.edges.begin();
    auto right = theirs.edges.begin();
    while (left != ours.edges.end() && right != theirs.edges.end()) {
      const char32_t first = std::max(left->first, right->first);
      const char32_t last = std::min(left->last, right->last);
      if (first <= last) add(first, last, Pair(left->target, right->target));
      ++(left->last < right->last ? left : right);
    }
    return ours.accepts && theirs.accepts;
  });
}

Automaton complement(Automaton automaton) {
  const auto sink = static_cast<uint32_t>(automaton.states.size());
  automaton.states.emplace_back();
  for (Automaton::State& state : automaton.states) {
    std::vector<Automaton::Edge> edges;
    char32_t next = 0;
    for (const Automaton::Edge& edge : state.edges) {
      if (edge.first > next) edges.push_back({next, edge.first - 1, sink});
      edges.push_back(edge);
      next = edge.last + 1;
    }
    if (next <= kLastCode) edges.push_back({next, kLastCode, sink});
    state = {std::move(edges), !state.accepts};
  }
  return automaton;
}

std::u32string code_points(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    codes += code;
    text.remove_prefix(length);
  }
  return codes;
}

}  // namespace surefoot::grammar
