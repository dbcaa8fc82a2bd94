// Log-probabilities under the model's own distribution, before the sampler or a constraint has changed it.
#pragma once

#include <span>
#include <vector>

#include "checkpoint/vocabulary.h"

namespace surefoot {

inline constexpr int32_t kMaxAlternatives = 20;

struct Likelihood {
  Token token;
  float log_probability;
};

struct Score {
  Likelihood chosen;
  std::vector<Likelihood> alternatives;  // In falling order, and the lower id first among equals.
};

class Scorer {
 public:
  // More than kMaxAlternatives is SF_ERROR_ARGUMENT.
  explicit Scorer(int32_t alternatives);

  // Keeps a copy of a whole row, which the caller may then overwrite.
  void look_at(std::span<const float> logits) { logits_.assign(logits.begin(), logits.end()); }

  // In the latest row.
  [[nodiscard]] Score score(Token token) const;

 private:
  size_t alternatives_;
  std::vector<float> logits_;
};

}  // namespace surefoot
