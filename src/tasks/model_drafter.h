// Guesses from a small model, which keeps a KV cache of its own of the same tokens.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/sequence.h"
#include "tasks/draft.h"
#include "tasks/model.h"
#include "text/sampler.h"

namespace surefoot {

class ModelDrafter {
 public:
  // Fails with SF_ERROR_UNSUPPORTED unless a token means the same to both.
  ModelDrafter(std::shared_ptr<const Model> model, const Model& target);
  ~ModelDrafter();
  ModelDrafter(const ModelDrafter&) = delete;
  ModelDrafter& operator=(const ModelDrafter&) = delete;

  // For a new context, of which later ones are continuations.
  void restart(const SamplingOptions& sampling);

  // Adds guesses to an empty draft for as long as they pay, and none unless they promise more than `speed_to_beat`.
  // `sampler` is the one that is to choose the true tokens.
  void fill(Draft& draft, double speed_to_beat, std::span<const Token> context, const Sampler& sampler,
            const Control& control);

 private:
  struct Guess {
    Token token;
    size_t confidence;  // An index of `by_confidence`.
  };

  // What one reply has shown.
  struct Record {
    Odds overall{0.95, 4};  // Hopeful, since only guesses that are made can be scored.
    // By the fifth in which the model's own probability for a guess lies.
    std::array<Odds, 5> by_confidence{{{0.3, 4}, {0.5, 4}, {0.65, 4}, {0.8, 4}, {0.95, 4}}};
    size_t first = 0;  // The position of the first of the guesses that are yet to be scored.
    std::vector<Guess> guesses;
  };

  void score_guesses(std::span<const Token> context);

  std::shared_ptr<const Model> model_;
  size_t shared_tokens_;  // Both models have all ids below this.
  double price_;          // Of a step, where one of the target's is 1.
  Sequence sequence_;
  std::vector<float> logits_;
  std::optional<Sampler> sampler_;
  Record record_;
};

}  // namespace surefoot
