// Thompson's construction, and then the subset construction.
#include "grammar/pattern.h"

#include <algorithm>

#include "grammar/pattern_syntax.h"

namespace surefoot::grammar {
namespace {

using ExpressionKind = Expression::Kind;

class Nondeterministic {
 public:
  // For the texts that start with a match of `parts`, or if it `searches`, that hold one.
  Nondeterministic(std::span<const Expression> parts, bool searches, Effort& effort) : effort_(effort) {
    add({});  // kFound
    start_ = sequence(parts, kFound);
    if (!searches) return;
    start_ = add({.next = {start_}});
    const uint32_t skip = add({ExpressionKind::kCharacter, &anything_, {start_}});
    nodes_[start_].next.push_back(skip);
  }

  Automaton determinised() {
    // The first state alone is at the start of the text, and is told apart by being empty.
    return explore(Subset(), effort_, [&](const Subset& subset, const auto& add_edge) {
      const bool at_start = subset.empty();
      const Subset here = at_start ? closure({start_}, true, false) : subset;
      if (here == Subset{kFound}) {
        add_edge(0, kLastCode, here);
        return true;
      }
      const std::vector<char32_t> cuts = cuts_of(here);
      for (size_t index = 0; index + 1 < cuts.size(); ++index) {
        const Subset next = closure(moved(here, cuts[index]), false, false);
        if (!next.empty()) add_edge(cuts[index], cuts[index + 1] - 1, next);
      }
      return closure(here, at_start, true) == Subset{kFound};
    });
  }

 private:
  using Subset = std::vector<uint32_t>;
  static constexpr uint32_t kFound = 0;  // Whatever follows.

  struct Node {
    ExpressionKind kind = ExpressionKind::kChoice;  // Or a character, the start or the end.
    const CodeRanges* codes = nullptr;
    std::vector<uint32_t> next{};
  };

  uint32_t add(Node node) {
    if (nodes_.size() == kMaxAutomatonStates) fail(SF_ERROR_LIMIT, "it needs more than {} states", kMaxAutomatonStates);
    effort_.spend(16);
    nodes_.push_back(std::move(node));
    return static_cast<uint32_t>(nodes_.size() - 1);
  }

  uint32_t sequence(std::span<const Expression> parts, uint32_t next) {
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) next = build(*part, next);
    return next;
  }

  // The node that matches `expression` and goes on to `next`.
  uint32_t build(const Expression& expression, uint32_t next) {
    effort_.spend(1);
    switch (expression.kind) {
      case ExpressionKind::kSequence:
        return sequence(expression.parts, next);
      case ExpressionKind::kChoice: {
        Node node;
        for (const Expression& part : expression.parts) node.next.push_back(build(part, next));
        return node.next.size() == 1 ? node.next.front() : add(std::move(node));
      }
      case ExpressionKind::kRepeat:
        return repeat(expression.parts.front(), expression.times, next);
      case ExpressionKind::kAhead:
      case ExpressionKind::kNotAhead:
        fail(SF_ERROR_UNSUPPORTED, "it has a lookahead that does not follow an opening ^");
      default:
        return add({expression.kind, &expression.codes, {next}});
    }
  }

  uint32_t repeat(const Expression& part, Count times, uint32_t next) {
    uint32_t start = next;
    if (times.most == Count::kUnlimited) {
      start = add({.next = {next}});
      const uint32_t again = build(part, start);
      nodes_[start].next.push_back(again);
    } else {
      for (uint32_t count = times.least; count < times.most; ++count) start = add({.next = {build(part, start), next}});
    }
    for (uint32_t count = 0; count < times.least; ++count) start = build(part, start);
    return start;
  }

  // The nodes that `pending` leads to that wait for a character or for the end.
  Subset closure(Subset pending, bool at_start, bool at_end) {
    visits_.resize(nodes_.size());
    ++visit_;
    Subset result;
    while (!pending.empty()) {
      const uint32_t index = pending.back();
      pending.pop_back();
      effort_.spend(2);
      if (index == kFound) return {kFound};
      if (std::exchange(visits_[index], visit_) == visit_) continue;
      const Node& node = nodes_[index];
      if (node.kind == ExpressionKind::kCharacter || (node.kind == ExpressionKind::kEnd && !at_end)) {
        result.push_back(index);
      } else if (node.kind != ExpressionKind::kStart || at_start) {
        pending.insert(pending.end(), node.next.begin(), node.next.end());
      }
    }
    std::ranges::sort(result);
    return result;
  }

  // All the code points from one cut to the next lead to the same nodes.
  std::vector<char32_t> cuts_of(const Subset& subset) {
    std::vector<char32_t> cuts;
    for (const uint32_t index : subset) {
      effort_.spend(nodes_[index].codes->size() * 4);
      for (const auto& [first, last] : *nodes_[index].codes) cuts.insert(cuts.end(), {first, last + 1});
    }
    std::ranges::sort(cuts);
    cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
    return cuts;
  }

  Subset moved(const Subset& subset, char32_t code) {
    effort_.spend(subset.size() + 16);
    Subset result;
    for (const uint32_t index : subset) {
      const CodeRanges& codes = *nodes_[index].codes;
      const auto range = std::ranges::lower_bound(codes, code, {}, &CodeRanges::value_type::second);
      if (range != codes.end() && range->first <= code) result.push_back(nodes_[index].next.front());
    }
    return result;
  }

  Effort& effort_;
  CodeRanges anything_{{0, kLastCode}};
  std::vector<Node> nodes_;
  uint32_t start_;
  std::vector<uint32_t> visits_;  // The latest closure that met each node.
  uint32_t visit_ = 0;
};

}  // namespace

Automaton compile_pattern(std::string_view pattern, Effort& effort) {
  const Expression whole = parse_pattern(pattern);
  std::span<const Expression> parts = whole.parts.front().parts;
  if (whole.parts.size() > 1 || parts.empty() || parts.front().kind != ExpressionKind::kStart) {
    return Nondeterministic({&whole, 1}, true, effort).determinised();
  }

  // A lookahead at the very start is one more pattern that the text must match, or must not.
  parts = parts.subspan(1);
  const auto rest = std::ranges::find_if(parts, [](const Expression& part) {
    return part.kind != ExpressionKind::kAhead && part.kind != ExpressionKind::kNotAhead;
  });
  Automaton result = Nondeterministic({rest, parts.end()}, false, effort).determinised();
  for (const Expression& ahead : std::span(parts.begin(), rest)) {
    Automaton found = Nondeterministic(ahead.parts, false, effort).determinised();
    if (ahead.kind == ExpressionKind::kNotAhead) found = complement(std::move(found));
    result = intersection(result, found, effort);
  }
  return result;
}

}  // namespace surefoot::grammar
