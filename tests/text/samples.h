// What the tests of tokenizers share.
#pragma once

#include <array>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"

namespace surefoot::test {

// The pieces of a prompt's tokens, which say more in a failure than ids do.
inline std::vector<std::string> pieces_of(const Tokenizer& tokenizer, const Prompt& prompt) {
  std::vector<std::string> pieces;
  for (const Token token : tokenizer.encode(prompt)) pieces.push_back(tokenizer.vocabulary().pieces.at(token));
  return pieces;
}

// Valid UTF-8 in NFC, rich in the places where tokenizers cut.
inline std::string random_text(std::mt19937& random) {
  static constexpr auto kFragments = std::to_array<std::string_view>(
      {" ",      "  ",  "\n",      "\r\n",          "\t",     "\u00a0", "\u3000", "the",  "The", "ing",
       "'s",     "'LL", "7",       "2024",          "½",      ".",      "?!",     "<",    ">",   "|",
       "é",      "ß",   "Ж",       "日本語",        "한",     "🎄",     "\u200d", "ภาษา", "<s>", "</s>",
       "<0x41>", "Ġ",   "<|end|>", "<|endoftext|>", {"\0", 1}});
  std::string text;
  for (size_t count = random() % 24; count > 0; --count) text += kFragments[random() % kFragments.size()];
  return text;
}

}  // namespace surefoot::test
