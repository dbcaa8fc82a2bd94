#include "tasks/drafter.h"

namespace surefoot {

Drafter::Drafter(std::shared_ptr<const Model> model, std::shared_ptr<const Model> draft_model, bool on_gpus,
                 Events events)
    : model_(std::move(model)), on_gpus_(on_gpus), events_(events) {
  if (draft_model) small_model_.emplace(std::move(draft_model), *model_);
}

void Drafter::restart(const SamplingOptions& sampling, bool ignore_stop_tokens) {
  stop_tokens_ = model_->tokenizer->vocabulary().stop_tokens;
  if (ignore_stop_tokens) stop_tokens_ = {};
  ngrams_ = {};
  if (small_model_) small_model_->restart(sampling);
}

std::vector<Token> Drafter::guess(std::span<const Token> context, size_t most, const Sampler& sampler,
                                  const CancelFlag& cancel) {
  const Executor::Whereabouts where = model_->executor->whereabouts();
  if (where.gpu_layers > 0 && !on_gpus_) return {};
  Draft from_text(step_costs_on(where), most, stop_tokens_);
  Draft from_model = from_text;
  ngrams_.fill(from_text, context);
  if (small_model_) ask_model(from_model, from_text.speed(), context, sampler, cancel);
  const std::span<const Token> best =
      (from_model.speed_from_now() > from_text.speed_from_now() ? from_model : from_text).best();
  return {best.begin(), best.end()};
}

void Drafter::ask_model(Draft& draft, double speed_to_beat, std::span<const Token> context, const Sampler& sampler,
                        const CancelFlag& cancel) {
  std::vector<Event> held;
  const auto tell = [&] {
    for (Event& event : held) {
      event.reason.insert(0, "for the draft model: ");
      events_.emit(event);
    }
  };
  try {
    small_model_->fill(draft, speed_to_beat, context, sampler, {.cancel = cancel, .events = Events::into(held)});
  } catch (const Error& error) {
    tell();
    if (error.status() == SF_CANCELLED) throw;
    small_model_.reset();
    events_.emit({EventKind::kNote, "draft_model_dropped",
                  formatted("the session goes on without its draft model, which failed: {}", error.what())});
    return;
  }
  tell();
}

}  // namespace surefoot
