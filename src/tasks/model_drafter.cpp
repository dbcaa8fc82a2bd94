#include "tasks/model_drafter.h"

#include <algorithm>
#include <cmath>

namespace surefoot {
namespace {

// Relatives often differ in their padding and in the names of their special tokens, which costs a few guesses at most.
void require_same_vocabulary(const Model& draft, const Model& target) {
  if (draft.hears) fail(SF_ERROR_UNSUPPORTED, "{} turns speech into text, and cannot draft", draft.name);
  const auto is_text = [](const Tokenizer& tokenizer, Token token) {
    return !tokenizer.bytes(token).empty() && !tokenizer.is_special(token);
  };
  const Tokenizer& ours = *draft.tokenizer;
  const Tokenizer& theirs = *target.tokenizer;
  for (Token token = 0; static_cast<size_t>(token) < std::max(ours.size(), theirs.size()); ++token) {
    if (ours.bytes(token) == theirs.bytes(token) || (!is_text(ours, token) && !is_text(theirs, token))) continue;
    fail(SF_ERROR_UNSUPPORTED,
         "the draft model {} has another vocabulary than {} ({} tokens and {}, which first differ at id {}); "
         "use a smaller model of the same family",
         draft.name, target.name, ours.size(), theirs.size(), token);
  }
}

// Decode's time goes by the bytes of the weights. A model that is nearly as large would never pay by that measure,
// but the user has asked for it, and may have it on a faster device.
double price_of(const Model& draft, const Model& target) {
  return std::min(static_cast<double>(draft.weight_bytes) / static_cast<double>(target.weight_bytes), 1.0 / 3);
}

double probability_of(Token token, std::span<const float> logits) {
  constexpr float kNegligible = 12;  // Below the token's own logit.
  const float own = logits[token];
  double total = 0;
  for (const float logit : logits) {
    if (logit >= own - kNegligible) total += std::exp(logit - own);
  }
  return 1 / total;
}

}  // namespace

ModelDrafter::ModelDrafter(std::shared_ptr<const Model> model, const Model& target)
    : model_(std::move(model)),
      shared_tokens_(std::min({model_->tokenizer->size(), model_->executor->logit_count(), target.tokenizer->size(),
                               target.executor->logit_count()})),
      price_(price_of(*model_, target)),
      sequence_(model_->executor),
      logits_(model_->executor->logit_count()) {
  require_same_vocabulary(*model_, target);
}

ModelDrafter::~ModelDrafter() {
  sequence_.truncate(0);
  model_->executor->return_unused_pages();
}

void ModelDrafter::restart(const SamplingOptions& sampling) {
  sampler_.emplace(sampling);
  record_ = {};
}

void ModelDrafter::fill(Draft& draft, double speed_to_beat, std::span<const Token> context, const Sampler& sampler,
                        const Control& control) {
  score_guesses(context);
  if (context.size() + kMaxDecodeRows > model_->config.context) return;
  if (sequence_.room_before_switch(context.size()) < kMaxDecodeRows) return;  // Each crossing is a whole prefill.
  const auto prospect = [&] { return draft.prospect(record_.overall.value(), price_); };
  if (prospect() <= speed_to_beat) {
    record_.overall.fade();  // Or a bad stretch would be the last that it is tried on.
    return;
  }

  sampler_->follow(sampler);
  record_.first = context.size();
  std::vector<Token> tokens(context.begin(), context.end());
  // It may lack some of the target's special tokens. Any other in their place costs a few guesses at most.
  std::ranges::replace_if(tokens, [&](Token token) { return static_cast<size_t>(token) >= shared_tokens_; }, 0);
  const std::span<float> logits = std::span(logits_).first(shared_tokens_);
  do {
    sequence_.evaluate(tokens, logits_, control);
    const Token token = tokens.emplace_back(sampler_->sample(logits, tokens));
    const size_t levels = record_.by_confidence.size();
    const size_t confidence =
        std::min(static_cast<size_t>(probability_of(token, logits) * static_cast<double>(levels)), levels - 1);
    record_.guesses.push_back({token, confidence});
    draft.add(token, record_.by_confidence.at(confidence).value(), price_);
  } while (prospect() > draft.speed());
}

void ModelDrafter::score_guesses(std::span<const Token> context) {
  size_t position = record_.first;
  for (const Guess& guess : record_.guesses) {
    if (position == context.size()) break;
    const bool hit = context[position++] == guess.token;
    record_.overall.record(hit);
    record_.by_confidence.at(guess.confidence).record(hit);
    if (!hit) break;
  }
  record_.guesses.clear();
}

}  // namespace surefoot
