// Which tokens may come next in a window, by OpenAI's rules, and how likely each is.
#pragma once

#include <span>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "text/tokenizer.h"

namespace surefoot::speech {

struct Candidate {
  Token token;
  float log_probability;
};

// Of the sum of their exponentials.
float log_total(std::span<const float> logits);

// The symbols that mark speakers, music and the like in subtitles, which Whisper learnt along with the speech.
std::vector<Token> annotation_tokens(const Tokenizer& tokenizer);

struct Rules {
  SpeechTokens special;
  std::vector<Token> suppressed;
  std::vector<Token> suppressed_at_first;
  bool timestamps = true;

  // After `said`, which starts behind the prompt. It leaves out tokens that are too unlikely to matter, and overwrites
  // some logits. The result is never empty.
  [[nodiscard]] std::vector<Candidate> candidates(std::span<float> logits, std::span<const Token> said) const;
};

}  // namespace surefoot::speech
