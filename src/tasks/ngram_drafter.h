// Guesses that the text will go on as it did after an earlier stretch like its latest tokens. It takes amortised
// constant time for each token of the context. Every token of a reply is held against the guess that could have been
// made for it, so the odds are learnt without spending a row.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tasks/draft.h"

namespace surefoot {

class NgramDrafter {
 public:
  NgramDrafter();

  // Adds its guesses to an empty draft. Each context is a continuation of the one before.
  void fill(Draft& draft, std::span<const Token> context);

 private:
  // An earlier place that the end of the context is like.
  struct Match {
    size_t next = 0;       // The position of what followed it.
    size_t length = 0;     // The tokens before that which agree. 0 is no match.
    bool resumes = false;  // It lies just after a long match that broke off, as at an edit.
  };

  void take_last_token(std::span<const Token> context);
  void find_match(std::span<const Token> context);
  void index(std::span<const Token> context);
  uint32_t& slot_for(std::span<const Token> ngram);
  Odds& odds_of(const Match& match);

  size_t prompt_length_ = 0;
  size_t seen_ = 0;              // Tokens of the context.
  size_t indexed_ = 0;           // The n-grams that end before this position are in the table.
  std::vector<uint32_t> table_;  // By the hash of an n-gram, the position after its latest occurrence, or 0.
  Match match_;
  size_t broken_source_ = 0;  // Where the latest long match broke off, in the earlier text and in the reply.
  size_t broken_at_ = 0;
  std::vector<Odds> odds_;
};

}  // namespace surefoot
