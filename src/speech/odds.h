// The softmax of a row of logits, as far as a search needs it. A logit of kNever rules its token out. A row must have
// some other, and no NaN.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "checkpoint/vocabulary.h"

namespace surefoot::speech {

inline constexpr float kNever = -std::numeric_limits<float>::infinity();

struct Candidate {
  Token token;
  float log_probability;
};

// These two take any row, and give kNever for one with no other value.
float largest_of(std::span<const float> logits);
// Of the sum of their exponentials.
float log_total(std::span<const float> logits);

// At most `count`, the likeliest first, and the lowest token first among equals.
std::vector<Candidate> likeliest(std::span<const float> logits, size_t count);

// `point`, from 0 up to 1, picks among the tokens in order, each as wide as it is likely at `temperature`. The log
// probability is that at a temperature of 1.
Candidate drawn_from(std::span<const float> logits, float temperature, double point);

}  // namespace surefoot::speech
