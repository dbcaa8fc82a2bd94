// Finds what was said in a window: by beam search, of which a greedy one is the narrowest, or by sampling.
#pragma once

#include <cstdint>
#include <random>

#include "speech/listener.h"
#include "speech/rules.h"

namespace surefoot::speech {

struct Hypothesis {
  Line tokens;  // Without the prompt and the end token.
  double log_probability = 0;

  [[nodiscard]] double mean_log_probability() const { return log_probability / static_cast<double>(tokens.size() + 1); }
};

struct Search {
  Listener& listener;
  const Rules& rules;
  Line prompt;
  size_t most_tokens;

  [[nodiscard]] Hypothesis by_beam(size_t width) const;
  // The best of `count` samples.
  [[nodiscard]] Hypothesis by_sampling(size_t count, float temperature, std::mt19937_64& random) const;
};

}  // namespace surefoot::speech
