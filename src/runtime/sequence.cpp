#include "runtime/sequence.h"

#include <algorithm>

namespace surefoot {

Sequence::Sequence(std::shared_ptr<Executor> executor, Company company) : executor_(std::move(executor)) {
  if (company == Company::kAlone) return;
  seat_.emplace(executor_->batcher());
  offer_.emplace(executor_->prefixes());
}

Sequence::Sequence(const Sequence& other)
    : executor_(other.executor_), tokens_(other.tokens_), turns_long_(other.turns_long_), pages_(other.pages_) {}

bool Sequence::is_long(size_t length) const {
  return executor_->short_context() != 0 && length > executor_->short_context();
}

size_t Sequence::room_before_switch(size_t length) const {
  return executor_->short_context() == 0 || is_long(length) ? SIZE_MAX : executor_->short_context() - length;
}

size_t Sequence::reusable(std::span<const Token> tokens, size_t rows) const {
  if (pages_.era() != executor_->era() || is_long(tokens.size()) != turns_long_) return 0;
  return std::ranges::mismatch(tokens_, tokens.first(tokens.size() - rows)).in1 - tokens_.begin();
}

size_t Sequence::evaluate(std::span<const Token> tokens, std::span<float> logits, const Control& control,
                          sfp_shortlist shortlist) {
  for (;;) {
    if (pages_.era() != executor_->era()) {
      truncate(0);
      pages_ = PageTable(*executor_);
    }
    try {
      return extend_to(tokens, logits, control, shortlist);
    } catch (const CacheLost&) {
      control.stop_if_cancelled();
    }
  }
}

size_t Sequence::extend_to(std::span<const Token> tokens, std::span<float> logits, const Control& control,
                           sfp_shortlist shortlist) {
  const uint32_t max_rows = executor_->whereabouts().max_rows;
  const size_t logit_count = executor_->logit_count();
  const size_t first_output = tokens.size() - (logits.size() / logit_count);
  const size_t reused = reusable(tokens, tokens.size() - first_output);
  for (const Token token : tokens.subspan(reused)) {
    if (token < 0 || static_cast<size_t>(token) >= logit_count) {
      fail(SF_ERROR_ARGUMENT, "token {} is not among the model's {}", token, logit_count);
    }
  }

  if (!turns_long_ && is_long(tokens.size()) && !tokens_.empty() &&
      std::ranges::equal(tokens_, tokens.first(tokens_.size()))) {
    control.events.emit(
        {EventKind::kNote, "long_rope",
         formatted("past {} tokens this model encodes positions differently, so it reads them all again",
                   executor_->short_context())});
  }
  truncate(reused);
  turns_long_ = is_long(tokens.size());
  borrow(tokens.first(first_output));
  const size_t start = tokens_.size();
  size_t evaluated = 0;
  control.report(0, tokens.size() - start);
  while (tokens_.size() < tokens.size()) {
    control.stop_if_cancelled();
    const size_t begin = tokens_.size();
    const size_t outputs_begin = std::max(begin, first_output);
    const size_t end = std::min({tokens.size(), begin + max_rows, outputs_begin + max_outputs_for(max_rows)});
    if (offer_) offer_->truncate(begin / SFP_PAGE_TOKENS * SFP_PAGE_TOKENS);  // The last page may be replaced.
    pages_.prepare(begin, end, control);

    const Stretch stretch{.era = pages_.era(),
                          .sequence = tokens,
                          .first_position = static_cast<uint32_t>(begin),
                          .rows = end - begin,
                          .pages = pages_.pages(),
                          .first_output = outputs_begin - begin,
                          .logits = logits,
                          .shortlist = shortlist,
                          .turns_long = turns_long_};
    const size_t rows = run(stretch, control);
    logits = logits.subspan(stretch.outputs_among(rows) * logit_count);
    evaluated += rows;
    std::ranges::copy(stretch.tokens().first(rows), std::back_inserter(tokens_));
    borrow(tokens.first(first_output));
    if (tokens_.size() > begin) control.report(tokens_.size() - start, tokens.size() - start);
  }
  return evaluated;
}

// Takes over as much of `tokens`, which start with its own, as another sequence has evaluated.
void Sequence::borrow(std::span<const Token> tokens) {
  if (!offer_) return;
  std::optional<PageTable> pages;
  size_t length = 0;
  executor_->prefixes().find({pages_.era(), turns_long_, tokens}, tokens_.size(), [&](const Prefix& found) {
    pages.emplace(*executor_, found.era, found.pages);
    length = found.tokens.size();
  });
  if (!pages) return;
  truncate(0);
  tokens_.assign(tokens.begin(), tokens.begin() + static_cast<ptrdiff_t>(length));
  pages_ = std::move(*pages);
}

size_t Sequence::run(const Stretch& stretch, const Control& control) {
  if (seat_) return seat_->evaluate(stretch, *offer_, control);
  Batch batch{.timed = executor_->is_profiled()};
  stretch.join(batch, stretch.rows);
  executor_->step(stretch.era, batch, stretch.logits.first(batch.outputs.size() * executor_->logit_count()), control);
  return stretch.rows;
}

void Sequence::rest() noexcept {
  if (seat_) seat_->rest();
}

void Sequence::truncate(size_t length) noexcept {
  if (length < tokens_.size()) tokens_.resize(length);
  if (offer_) offer_->truncate(tokens_.size());
  pages_.truncate(tokens_.size());
}

}  // namespace surefoot
