// Turns a word into tokens by a vocabulary's merges. No merge ever makes a special token, or a tag.
//
// Time is linear in the word's length, or n log n for a vocabulary in which one letter can change tokens far before it.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/piece_index.h"
#include "checkpoint/vocabulary.h"

namespace surefoot {

class BytePairEncoder {
 public:
  // Both arguments must outlive the encoder. `unmergeable` has an entry for each token.
  BytePairEncoder(const Vocabulary& vocabulary, const std::vector<bool>& unmergeable);

  // The token that stands in for a byte of a character that is no piece.
  [[nodiscard]] std::optional<Token> fallback_token(uint8_t byte) const { return fallback_tokens_[byte]; }

  // The working state of one thread.
  class Run {
   public:
    Run(const BytePairEncoder& encoder, std::vector<Token>& tokens) : encoder_(encoder), tokens_(tokens) {}

    // Appends the tokens of `word`, which is valid UTF-8.
    void encode(std::string_view word);

   private:
    // A node of a doubly linked list, with the merge that would join it to the next.
    struct Symbol {
      Token token;
      uint32_t previous;
      uint32_t next;
      uint32_t merge;
    };

    bool add_fallback(std::string_view symbol);
    void add_letter(Token token);
    void merge_letters();
    bool merge_in_windows();
    void merge(std::span<const Token> letters);
    void propose(uint32_t left);
    void emit_up_to(uint32_t end);

    const BytePairEncoder& encoder_;
    std::vector<Token>& tokens_;
    std::vector<Token> letters_;  // The symbols since the last seam, before any merge.
    std::vector<Symbol> symbols_;
    std::vector<uint64_t> queue_;  // A heap of rank << 32 | position, the lowest on top.
    std::string spelled_;
  };

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  [[nodiscard]] std::optional<Token> find_ordinary(std::string_view piece) const;
  [[nodiscard]] size_t place_of(Token left, Token right) const;
  [[nodiscard]] size_t seam_of(Token left, Token right) const;

  const Vocabulary& vocabulary_;
  const std::vector<bool>& unmergeable_;
  PieceIndex index_;
  std::array<std::optional<Token>, 256> byte_tokens_;  // For the symbols that are one byte long.
  std::array<std::optional<Token>, 256> fallback_tokens_;
  std::vector<uint32_t> merge_slots_;  // A hash table of indices into the merges, keyed by their two tokens.

  // A seam is the last byte of one piece and the first of the next. Where no merge has a word's seam, the two sides
  // are merged apart. That keeps the heap small for SentencePiece, to which a whole text is one word.
  std::vector<std::array<uint8_t, 2>> piece_ends_;
  std::bitset<65536> merged_seams_;
};

}  // namespace surefoot
