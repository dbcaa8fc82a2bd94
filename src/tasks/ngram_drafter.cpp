#include "tasks/ngram_drafter.h"

#include <algorithm>
#include <array>
#include <bit>

namespace surefoot {
namespace {

constexpr std::array<size_t, 4> kNgramLengths = {1, 2, 4, 8};
// A match that is so long is taken for a copy. A reply often repeats a phrase of its own with no passage behind it.
constexpr size_t kLongInPrompt = 4;
constexpr size_t kLongInReply = 16;
// How far a reply may stray from a long match, and how much of its source it may skip, and still resume it.
constexpr size_t kLongestEdit = 16;

// Matches are classed by their length, and each class starts near its share of right guesses in sample replies.
struct MatchClass {
  size_t longest;
  double prior;
  double prior_if_resumed;
};
constexpr std::array<MatchClass, 6> kMatchClasses = {
    {{1, 0.1, 0.7}, {2, 0.22, 0.85}, {3, 0.33, 0.9}, {6, 0.55, 0.92}, {15, 0.85, 0.93}, {16, 0.94, 0.94}}};
constexpr size_t kLongestCounted = kMatchClasses.back().longest;
constexpr double kPriorWeight = 12;
// In a paraphrase matches resume and break again, and that must show soon.
constexpr double kResumedPriorWeight = 4;

// How many of the tokens before `position` agree with those at the end.
size_t agreement(std::span<const Token> context, size_t position) {
  const size_t most = std::min(position, kLongestCounted);
  size_t length = 0;
  while (length < most && context[position - 1 - length] == context[context.size() - 1 - length]) ++length;
  return length;
}

}  // namespace

NgramDrafter::NgramDrafter() {
  for (const MatchClass& each : kMatchClasses) {
    odds_.emplace_back(each.prior, kPriorWeight);
    odds_.emplace_back(each.prior_if_resumed, kResumedPriorWeight);
  }
}

void NgramDrafter::fill(Draft& draft, std::span<const Token> context) {
  if (seen_ == 0) seen_ = prompt_length_ = context.size() - 1;  // A prompt says nothing of how the model writes.
  while (seen_ < context.size()) take_last_token(context.first(++seen_));
  if (match_.length == 0) return;

  // A source that runs into the end of the context repeats.
  const std::span<const Token> source = context.subspan(match_.next);
  Match match = match_;
  for (size_t i = 0; draft.has_room(); ++i, ++match.length)
    draft.add(source[i % source.size()], odds_of(match).value());
}

void NgramDrafter::take_last_token(std::span<const Token> context) {
  if (match_.length > 0) {
    const bool hit = context[match_.next] == context.back();
    odds_of(match_).record(hit);
    if (!hit && match_.length >= (match_.next < prompt_length_ ? kLongInPrompt : kLongInReply)) {
      broken_source_ = match_.next;
      broken_at_ = context.size();
    }
    match_ = hit ? Match{match_.next + 1, match_.length + 1, match_.resumes} : Match{};
  }
  if (match_.length < kLongestCounted) find_match(context);
}

// Of equal matches, the one in hand is best, then the nearest after a break, and then the latest.
void NgramDrafter::find_match(std::span<const Token> context) {
  const auto consider = [&](size_t next, bool resumes) {
    const size_t length = agreement(context, next);
    if (length > match_.length) match_ = {next, length, resumes};
  };
  if (broken_at_ > 0 && context.size() - broken_at_ <= kLongestEdit) {
    const size_t last = std::min(broken_source_ + kLongestEdit, context.size() - 1);
    for (size_t next = broken_source_ + 1; next <= last; ++next) consider(next, true);
  }
  index(context);
  for (const size_t length : kNgramLengths) {
    if (length <= context.size()) consider(slot_for(context.last(length)), false);
  }
}

// Enters the n-grams that some token follows. A collision loses the older one, and `agreement` sees through it.
void NgramDrafter::index(std::span<const Token> context) {
  if (const size_t slots = 4 * kNgramLengths.size() * context.size(); slots > table_.size()) {
    table_.assign(std::bit_ceil(slots), 0);
    indexed_ = 0;
  }
  for (; indexed_ < context.size(); ++indexed_) {
    for (const size_t length : kNgramLengths) {
      if (length <= indexed_) slot_for(context.subspan(indexed_ - length, length)) = static_cast<uint32_t>(indexed_);
    }
  }
}

uint32_t& NgramDrafter::slot_for(std::span<const Token> ngram) {
  uint64_t hash = ngram.size();
  for (const Token token : ngram) hash = (std::rotl(hash, 32) ^ static_cast<uint32_t>(token)) * 0x9e3779b97f4a7c15;
  return table_[hash >> (64 - std::countr_zero(table_.size()))];
}

Odds& NgramDrafter::odds_of(const Match& match) {
  const auto index =
      std::ranges::lower_bound(kMatchClasses, std::min(match.length, kLongestCounted), {}, &MatchClass::longest) -
      kMatchClasses.begin();
  return odds_[(2 * index) + (match.resumes ? 1 : 0)];
}

}  // namespace surefoot
