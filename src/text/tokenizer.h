// Text to tokens and back, as the model's own tokenizer does it. Several threads may share a const Tokenizer.
#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/vocabulary.h"
#include "text/prompt.h"

namespace surefoot {

inline constexpr size_t kMaxTextBytes = size_t{128} << 20;

struct TokenIndex;

class Tokenizer {
 public:
  explicit Tokenizer(Vocabulary vocabulary);
  ~Tokenizer();
  Tokenizer(Tokenizer&&) noexcept;
  Tokenizer& operator=(Tokenizer&&) noexcept;

  [[nodiscard]] const Vocabulary& vocabulary() const;
  [[nodiscard]] size_t size() const;

  // Adds neither BOS nor EOS. A special token, or one of `tags`, comes only from a spelling that lies wholly in
  // markup. Invalid UTF-8 is SF_ERROR_ARGUMENT, and more than kMaxTextBytes is SF_ERROR_LIMIT.
  [[nodiscard]] std::vector<Token> encode(const Prompt& prompt, const std::set<Token>& tags = {}) const;

  // The added tokens that `text` spells, of those that have the form <name> or [name] and yet are not special.
  [[nodiscard]] std::set<Token> tags_in(std::string_view text) const;

  // What a token stands for, which may be part of a character. A special token's spelling. Empty for an unknown id.
  [[nodiscard]] std::string_view bytes(Token token) const;
  [[nodiscard]] bool is_special(Token token) const;

  // Valid UTF-8, with special tokens spelled out and without the first space that encoding adds.
  [[nodiscard]] std::string decode(std::span<const Token> tokens) const;

  // Whether encoding puts a space before the text, so that a reply's first space is no part of it.
  [[nodiscard]] bool adds_space_prefix() const;

  // Made when it is first asked for.
  [[nodiscard]] const TokenIndex& index() const;

 private:
  class Stages;
  std::unique_ptr<const Stages> stages_;
};

// Puts BOS first if the model starts its texts with one and it is not there yet.
void ensure_bos(const Vocabulary& vocabulary, std::vector<Token>& tokens);

}  // namespace surefoot
