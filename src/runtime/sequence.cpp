#include "runtime/sequence.h"

#include <algorithm>

namespace surefoot {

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

void Sequence::evaluate(std::span<const Token> tokens, std::span<float> logits, const Control& control,
                        sfp_shortlist shortlist) {
  for (;;) {
    if (pages_.era() != executor_->era()) {
      tokens_.clear();
      pages_ = PageTable(*executor_);
    }
    try {
      return extend_to(tokens, logits, control, shortlist);
    } catch (const CacheLost&) {
      control.stop_if_cancelled();
    }
  }
}

void Sequence::extend_to(std::span<const Token> tokens, std::span<float> logits, const Control& control,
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
  control.report(0, tokens.size() - reused);
  while (tokens_.size() < tokens.size()) {
    control.stop_if_cancelled();
    const size_t begin = tokens_.size();
    const size_t outputs_begin = std::max(begin, first_output);
    const size_t end = std::min({tokens.size(), begin + max_rows, outputs_begin + max_outputs_for(max_rows)});
    pages_.prepare(begin, end, control);

    Batch batch{.tokens = {tokens.data() + begin, tokens.data() + end},
                .spans = {{.rows = static_cast<uint32_t>(end - begin), .first_position = static_cast<uint32_t>(begin)}},
                .pages = {pages_.pages().begin(), pages_.pages().end()},
                .timed = executor_->is_profiled(),
                .shortlist = shortlist,
                .long_spans = turns_long_ ? 1U : 0U};
    for (size_t at = outputs_begin; at < end; ++at) batch.outputs.push_back(static_cast<uint32_t>(at - begin));
    executor_->step(pages_.era(), batch, logits.first(batch.outputs.size() * logit_count), control);

    logits = logits.subspan(batch.outputs.size() * logit_count);
    tokens_.insert(tokens_.end(), batch.tokens.begin(), batch.tokens.end());
    control.report(end - reused, tokens.size() - reused);
  }
}

void Sequence::truncate(size_t length) noexcept {
  if (length < tokens_.size()) tokens_.resize(length);
  pages_.truncate(tokens_.size());
}

}  // namespace surefoot
