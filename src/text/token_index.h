// A vocabulary's tokens arranged by their bytes, so that a constraint can judge them in bulk.
#pragma once

#include <cstdint>
#include <vector>

#include "checkpoint/vocabulary.h"

namespace surefoot {

class Tokenizer;

// A *plain* token is whole characters that need no escape in a JSON string, and none that could end a tag.
constexpr bool is_plain_byte(char byte) {
  return static_cast<uint8_t>(byte) >= ' ' && byte != '"' && byte != '\\' && byte != '>' && byte != ']';
}

// Flat, in the order of a walk that goes depth first. It has no node for its root, and one more to end the list.
struct TokenTrie {
  struct Node {
    uint32_t after;        // The first node that is not below this one.
    uint32_t first_token;  // Those that end here reach to the next node's first.
    uint16_t depth;        // From 1.
    uint8_t byte;
  };

  std::vector<Node> nodes;
  std::vector<Token> tokens;
};

struct TokenIndex {
  static constexpr uint8_t kNotPlain = 254;
  static constexpr uint8_t kNotText = 255;  // A stop token, or a silent one.

  explicit TokenIndex(const Tokenizer& tokenizer);

  std::vector<uint8_t> lengths;  // By token: a plain one's characters, or one of the two above.
  std::vector<uint64_t> plain;   // A bit for each token.
  std::vector<Token> silent;     // Special or empty, but no stop token.
  TokenTrie all;                 // That are text.
  TokenTrie not_plain;
  size_t longest = 0;  // In bytes.
};

}  // namespace surefoot
