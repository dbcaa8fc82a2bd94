// A session's guesses at its next tokens: from the text so far, or from a draft model where that promises more.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tasks/model_drafter.h"
#include "tasks/ngram_drafter.h"

namespace surefoot {

class Drafter {
 public:
  // There need be no `draft_model`. One that fails is dropped, and `events` hears of it.
  // Without `on_gpus` it guesses nothing while a GPU has any of the model, since that is not known to pay.
  Drafter(std::shared_ptr<const Model> model, std::shared_ptr<const Model> draft_model, bool on_gpus, Events events);

  // For a new context, of which later ones are continuations.
  void restart(const SamplingOptions& sampling, bool ignore_stop_tokens);

  // Up to `most` tokens that are worth checking in the step that evaluates the last of `context`.
  std::vector<Token> guess(std::span<const Token> context, size_t most, const Sampler& sampler,
                           const CancelFlag& cancel);

 private:
  void ask_model(Draft& draft, double speed_to_beat, std::span<const Token> context, const Sampler& sampler,
                 const CancelFlag& cancel);

  std::shared_ptr<const Model> model_;
  bool on_gpus_;
  Events events_;
  std::span<const Token> stop_tokens_;
  NgramDrafter ngrams_;
  std::optional<ModelDrafter> small_model_;
};

}  // namespace surefoot
