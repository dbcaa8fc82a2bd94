// Chooses the next token from a row of logits. A seed gives the same tokens on every platform.
// The steps mean what transformers' mean, in its order: repetition penalty, temperature, top-k, top-p, min-p.
// Biases and the presence and frequency penalties mean what OpenAI's do, and come before the temperature.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "checkpoint/vocabulary.h"

namespace surefoot {

struct LogitBias {
  Token token;
  float bias;  // Finite, or minus infinity.
};

struct SamplingOptions {
  float temperature = 1;          // 0 always takes the likeliest token.
  int32_t top_k = 0;              // 0 is off.
  float top_p = 1;                // 1 is off.
  float min_p = 0;                // 0 is off.
  float repetition_penalty = 1;   // 1 is off.
  int32_t repetition_window = 0;  // The latest tokens that the penalty counts. 0 is all.
  uint64_t seed = 0;
  float presence_penalty = 0;   // Taken from the logit of each token that this sampler has chosen.
  float frequency_penalty = 0;  // The same, for each time that it has.
  std::vector<LogitBias> biases{};
};

// The tokens that may come next. Lists are in rising order.
class TokenFilter {
 public:
  virtual bool allows(Token token) = 0;
  // False, with `tokens` in any state, where it would be quicker to ask about the likeliest tokens one by one.
  virtual bool list_if_few(std::vector<Token>& tokens) = 0;
  virtual void list(std::vector<Token>& tokens) = 0;

 protected:
  ~TokenFilter() = default;
};

class Sampler {
 public:
  // An option that is out of range is SF_ERROR_ARGUMENT.
  explicit Sampler(const SamplingOptions& options);

  // Each logit is finite or minus infinity, and may be overwritten. If none is finite, that is SF_ERROR_NUMERIC.
  // Only the first call allocates, unless a penalty has to count tokens.
  Token sample(std::span<float> logits, std::span<const Token> history);

  // The very token that the first would give if all that the filter refuses were minus infinity. If the logits may be
  // a shortlist, and it holds too few allowed tokens to be sure of that, there is none and the sampler is as it was.
  std::optional<Token> sample(std::span<float> logits, std::span<const Token> history, TokenFilter& filter,
                              bool may_be_shortlist);

  // How many of the largest logits decide the token after a history of up to that length, or 0 if any logit may. The
  // rest may be given as minus infinity, if they are all smaller than those. It holds for the next token, and for
  // `ahead` more.
  [[nodiscard]] size_t best_needed(size_t history, size_t ahead = 0) const;

  // From here on it draws the random numbers that `leader` is about to, so like logits tend to give like tokens.
  void follow(const Sampler& leader) {
    random_state_ = leader.random_state_;
    chosen_ = leader.chosen_;
  }

 private:
  // A token that is still in the running.
  struct Candidate {
    float logit;
    Token token;
    uint64_t weight;  // In proportion to its probability. Integers add up the same in any order.
  };

  struct Count {
    Token token;
    uint32_t times;
  };

  void shift(std::span<float> logits) const;
  Token choose(std::span<const float> logits);
  float find_block_maxima(std::span<const float> logits);
  bool list_best_allowed(std::span<const float> logits, TokenFilter& filter, size_t wanted);
  void count(Token token);
  void penalize(std::span<float> logits, std::span<const Token> history);
  void gather(std::span<const float> logits, float floor);
  float largest_of_scratch(size_t rank);
  void gather_top_k(std::span<const float> logits, float floor);
  void keep_top_p();
  Token draw();

  SamplingOptions options_;
  uint64_t random_state_;
  std::vector<Count> chosen_;  // In the order of their ids. Empty if no penalty needs them.
  std::vector<bool> penalized_;
  std::vector<float> block_maxima_;
  std::vector<float> scratch_;
  std::vector<Candidate> candidates_;  // In the order of their ids.
  std::vector<Candidate> ranked_;
  std::vector<Token> allowed_;
  std::vector<float> allowed_logits_;
};

}  // namespace surefoot
