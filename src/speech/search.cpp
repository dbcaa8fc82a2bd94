#include "speech/search.h"

#include <algorithm>

#include "speech/odds.h"

namespace surefoot::speech {
namespace {

// All in one step. `on_logits` gets the index of each hypothesis, and what the rules leave of its logits.
void score_open(const Search& search, const std::vector<Hypothesis>& open,
                const std::function<void(size_t, std::span<const float>)>& on_logits) {
  std::vector<Line> lines(open.size(), search.prompt);
  for (size_t i = 0; i < open.size(); ++i)
    lines[i].insert(lines[i].end(), open[i].tokens.begin(), open[i].tokens.end());
  search.listener.score(lines, 1, [&](size_t line, size_t /*row*/, std::span<float> logits) {
    search.rules.apply(logits, open[line].tokens);
    on_logits(line, logits);
  });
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
double uniform(std::mt19937_64& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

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
    // Only one of a parent's branches can end, so these many hold enough that go on.
    std::vector<std::vector<Candidate>> choices(open.size());
    score_open(*this, open,
               [&](size_t i, std::span<const float> logits) { choices[i] = likeliest(logits, width + 1); });
    std::vector<Branch> branches;
    for (size_t parent = 0; parent < open.size(); ++parent) {
      for (const Candidate& each : choices[parent]) {
        branches.push_back({open[parent].log_probability + each.log_probability, parent, each});
      }
    }
    std::ranges::stable_sort(branches, std::greater(), &Branch::log_probability);

    std::vector<Hypothesis> next;
    for (const Branch& branch : branches) {
      if (next.size() == width || ended.size() == width) break;
      Hypothesis grown = open[branch.parent];
      (extend(grown, branch.candidate, rules.special.end) ? next : ended).push_back(std::move(grown));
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
    // At first all the samples share one line. Chance is drawn before the step, which a failover repeats.
    std::vector<double> points(step == 0 ? count : open.size());
    for (double& point : points) point = uniform(random);
    std::vector<Candidate> drawn(points.size());
    score_open(*this, open, [&](size_t line, std::span<const float> logits) {
      for (size_t i = line; i < points.size(); i += open.size()) drawn[i] = drawn_from(logits, temperature, points[i]);
    });
    std::vector<Hypothesis> next;
    for (size_t i = 0; i < drawn.size(); ++i) {
      Hypothesis grown = open[i % open.size()];
      (extend(grown, drawn[i], rules.special.end) ? next : ended).push_back(std::move(grown));
    }
    open = std::move(next);
  }
  ended.insert(ended.end(), open.begin(), open.end());
  return best_of(ended);
}

}  // namespace surefoot::speech
