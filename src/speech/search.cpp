#include "speech/search.h"

#include <algorithm>
#include <cmath>

namespace surefoot::speech {
namespace {

using Choices = std::vector<Candidate>;

std::vector<Choices> choices_after(const Search& search, const std::vector<Hypothesis>& open) {
  std::vector<Line> lines(open.size(), search.prompt);
  for (size_t i = 0; i < open.size(); ++i) lines[i].insert(lines[i].end(), open[i].tokens.begin(), open[i].tokens.end());
  std::vector<Choices> choices(open.size());
  search.listener.score(lines, 1, [&](size_t line, size_t /*row*/, std::span<float> logits) {
    choices[line] = search.rules.candidates(logits, open[line].tokens);
  });
  return choices;
}

// Whether it goes on.
bool extend(Hypothesis& hypothesis, Candidate candidate, Token end) {
  hypothesis.log_probability += candidate.log_probability;
  if (candidate.token != end) hypothesis.tokens.push_back(candidate.token);
  return candidate.token != end;
}

Hypothesis best_of(const std::vector<Hypothesis>& hypotheses) {
  return std::ranges::max(hypotheses, {}, [](const Hypothesis& each) {
    return each.log_probability / static_cast<double>(std::max<size_t>(each.tokens.size(), 1));
  });
}

// The standard's distributions differ between its libraries, and a seed should not.
Candidate drawn_from(const Choices& choices, float temperature, std::mt19937_64& random) {
  const float largest = std::ranges::max(choices, {}, &Candidate::log_probability).log_probability;
  std::vector<double> ends;
  ends.reserve(choices.size());
  double total = 0;
  for (const Candidate& each : choices) ends.push_back(total += std::exp((each.log_probability - largest) / temperature));
  const double point = static_cast<double>(random() >> 11) * 0x1p-53 * total;
  return choices[std::upper_bound(ends.begin(), ends.end() - 1, point) - ends.begin()];
}

}  // namespace

Hypothesis Search::by_beam(size_t width) const {
  struct Branch {
    double log_probability;
    size_t parent;
    Candidate candidate;
  };
  std::vector<Hypothesis> open(1);
  std::vector<Hypothesis> ended;
  for (size_t step = 0; step < most_tokens && !open.empty() && ended.size() < width; ++step) {
    std::vector<Branch> branches;
    for (size_t parent = 0; const Choices& choices : choices_after(*this, open)) {
      for (const Candidate& each : choices) branches.push_back({open[parent].log_probability + each.log_probability, parent, each});
      ++parent;
    }
    // Each parent has one branch that ends, so these many hold enough that go on.
    const auto enough = branches.begin() + static_cast<ptrdiff_t>(std::min(2 * width, branches.size()));
    std::ranges::partial_sort(branches, enough, std::greater(), &Branch::log_probability);

    std::vector<Hypothesis> next;
    for (auto branch = branches.begin(); branch != enough && next.size() < width && ended.size() < width; ++branch) {
      Hypothesis grown = open[branch->parent];
      (extend(grown, branch->candidate, rules.special.end) ? next : ended).push_back(std::move(grown));
    }
    open = std::move(next);
  }
  for (size_t i = 0; i < open.size() && ended.size() < width; ++i) ended.push_back(open[i]);
  return best_of(ended);
}

Hypothesis Search::by_sampling(size_t count, float temperature, std::mt19937_64& random) const {
  std::vector<Hypothesis> open(1);
  std::vector<Hypothesis> ended;
  for (size_t step = 0; step < most_tokens && !open.empty(); ++step) {
    const std::vector<Choices> choices = choices_after(*this, open);
    std::vector<Hypothesis> next;
    for (size_t i = 0; i < (step == 0 ? count : open.size()); ++i) {
      Hypothesis grown = open[i % open.size()];
      const Candidate drawn = drawn_from(choices[i % open.size()], temperature, random);
      (extend(grown, drawn, rules.special.end) ? next : ended).push_back(std::move(grown));
    }
    open = std::move(next);
  }
  ended.insert(ended.end(), open.begin(), open.end());
  return best_of(ended);
}

}  // namespace surefoot::speech
