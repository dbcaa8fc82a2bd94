// The texts that an automaton accepts at a length within bounds. It never leads to a state that cannot be finished.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "grammar/automaton.h"

namespace surefoot::grammar {

// A text so far is its state, which starts as 0, and its length in code points.
class Language {
 public:
  static constexpr uint32_t kNever = UINT32_MAX;

  // Any text of that length.
  explicit Language(Count length = {}) : length_(length) {}
  Language(Automaton automaton, Count length, Effort& effort);

  [[nodiscard]] bool is_free() const { return automaton_.states.empty(); }
  [[nodiscard]] bool is_empty() const { return is_free() ? length_.least > length_.most : !can_finish(0, 0); }
  [[nodiscard]] bool contains(std::u32string_view text) const;
  [[nodiscard]] uint32_t longest() const { return length_.most; }
  // The least length after which the same texts can follow.
  [[nodiscard]] uint32_t alike(uint32_t length) const {
    return length_.most == Count::kUnlimited ? std::min(length, length_.least) : length;
  }
  // Of one that is neither free nor empty.
  [[nodiscard]] uint32_t shortest() const { return still_needed(0, 0); }
  void limit_to(uint32_t most) { length_.most = most; }

  [[nodiscard]] bool accepts(uint32_t state, uint32_t length) const {
    return length >= length_.least && (is_free() || automaton_.states[state].accepts);
  }

  // The state after a code point from `first` to `last`, or kNever if none of them can come next.
  [[nodiscard]] uint32_t next(uint32_t state, uint32_t length, char32_t first, char32_t last) const {
    if (length >= length_.most) return kNever;
    if (is_free()) return 0;
    const std::vector<Automaton::Edge>& edges = automaton_.states[state].edges;
    for (auto edge = std::ranges::lower_bound(edges, first, {}, &Automaton::Edge::last);
         edge != edges.end() && edge->first <= last; ++edge) {
      if (can_finish(edge->target, length + 1)) return edge->target;
    }
    return kNever;
  }

 private:
  [[nodiscard]] uint32_t still_needed(uint32_t state, uint32_t length) const {
    const size_t owed = length_.least - std::min(length, length_.least);
    return fewest_[(owed * automaton_.states.size()) + state];
  }
  [[nodiscard]] bool can_finish(uint32_t state, uint32_t length) const {
    const uint32_t needed = still_needed(state, length);
    return needed != kNever && needed <= length_.most - length;
  }

  Automaton automaton_;
  Count length_;
  // Row N has, for each state, the length of the shortest way to finish that takes at least N more code points.
  std::vector<uint32_t> fewest_;
};

}  // namespace surefoot::grammar
