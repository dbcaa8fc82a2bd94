#include "text/scorer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "base/error.h"

namespace surefoot {

Scorer::Scorer(int32_t alternatives) : alternatives_(alternatives) {
  if (alternatives < 0 || alternatives > kMaxAlternatives) {
    fail(SF_ERROR_ARGUMENT, "alternatives must be between 0 and {}, not {}", kMaxAlternatives, alternatives);
  }
}

Score Scorer::score(Token token) const {
  // They hold logits until the total is known. The first is wanted in any case, as the largest.
  std::vector<Likelihood> best;
  const size_t wanted = std::max<size_t>(alternatives_, 1);
  float bar = -std::numeric_limits<float>::infinity();
  for (size_t index = 0; index < logits_.size(); ++index) {
    const float logit = logits_[index];
    if (logit <= bar) continue;
    best.insert(std::ranges::upper_bound(best, logit, std::greater(), &Likelihood::log_probability),
                {static_cast<Token>(index), logit});
    if (best.size() > wanted) best.pop_back();
    if (best.size() == wanted) bar = best.back().log_probability;
  }

  // All the tokens that lie further down add up to less than a float's last bit.
  const float largest = best.front().log_probability;
  const float floor = largest - std::log(static_cast<float>(logits_.size()) * 0x1p24F);
  double total = 0;
  for (const float logit : logits_) {
    if (logit > floor) total += std::exp(logit - largest);
  }
  const double log_total = largest + std::log(std::max(total, 1.0));

  best.resize(std::min(best.size(), alternatives_));
  for (Likelihood& each : best) each.log_probability = static_cast<float>(each.log_probability - log_total);
  return {Likelihood{token, static_cast<float>(logits_[token] - log_total)}, std::move(best)};
}

}  // namespace surefoot
