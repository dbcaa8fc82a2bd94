// Which tokens may come next in a window, by OpenAI's rules.
#pragma once

#include <span>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "text/tokenizer.h"

namespace surefoot::speech {

// The symbols that mark speakers, music and the like in subtitles, which Whisper learnt along with the speech.
std::vector<Token> annotation_tokens(const Tokenizer& tokenizer);

struct Rules {
  SpeechTokens special;
  std::vector<Token> suppressed;
  std::vector<Token> suppressed_at_first;
  bool timestamps = true;

  // Sets to kNever the logit of each token that may not follow `said`, which starts behind the prompt. Some stay.
  void apply(std::span<float> logits, std::span<const Token> said) const;
};

}  // namespace surefoot::speech
