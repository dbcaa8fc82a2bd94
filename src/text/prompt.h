// Text on its way to the tokenizer, which remembers who wrote each part.
#pragma once

#include <string>
#include <vector>

namespace surefoot {

struct PromptPart {
  std::string text;
  bool markup = false;  // Written by the chat template. Only markup can spell a special token.
};

// Parts are tokenised as one text: a boundary between them does not split a token.
using Prompt = std::vector<PromptPart>;

}  // namespace surefoot
