// A tokenizer and its chat template as data, the same whether they came from GGUF or from tokenizer.json.
//
// Every tokenizer here is byte-pair encoding. Added tokens cut a text into stretches, patterns cut those into words,
// and merges join each word's symbols. The readers guarantee that every Token in a Vocabulary indexes `pieces`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot {

using Token = int32_t;

inline constexpr size_t kMaxVocabularyTokens = size_t{1} << 20;
inline constexpr size_t kMaxVocabularyMerges = size_t{1} << 22;
inline constexpr size_t kMaxPieceBytes = 2048;
inline constexpr size_t kMaxWordPatterns = 16;

// U+2581, which is how SentencePiece spells a space.
inline constexpr std::string_view kSpaceMark = "\xe2\x96\x81";

// What a word's symbols are before any merge.
enum class Alphabet {
  kCharacters,  // SentencePiece.
  kBytes,       // GPT-2 and its heirs, whose pieces spell each byte as one printable character.
};

// Which stretches get a space put before them.
enum class SpacePrefix {
  kNone,
  kEvery,
  kEveryWithout,  // Those that do not start with one.
  kFirstWithout,  // The one that opens the text, unless it starts with one.
};

// A token that is found in the text by its spelling, before the text is cut into words.
struct AddedToken {
  Token token = 0;
  bool special = false;       // Only markup can spell it.
  bool normalized = false;    // It is looked for after NFC and SpacePrefix::kEvery. Never so for a special token.
  bool strips_left = false;   // It swallows the white space before it.
  bool strips_right = false;  // It swallows the white space after it.
  bool whole_word = false;    // It does not count next to a letter, a digit or an underscore.
};

// Cuts a text at both ends of each match.
struct WordPattern {
  std::string regex;  // In Oniguruma's syntax, as tokenizer.json has it.
  bool drops_unmatched = false;
};

struct Merge {
  Token left;
  Token right;
  Token merged;
  uint32_t rank;  // The lowest goes first, and the leftmost among equals.
};

struct Vocabulary {
  std::vector<std::string> pieces;  // By id, as the file spells them.
  std::optional<Token> bos;
  std::optional<Token> eos;
  bool add_bos = false;            // Whether a plain text starts with `bos`.
  std::vector<Token> stop_tokens;  // Every token that ends a reply, in rising order.
  std::string chat_template;       // Jinja source. Empty if the model has none.

  std::vector<AddedToken> added_tokens;  // At most one for each id.
  bool composes = false;                 // Text is put in Unicode's NFC.
  SpacePrefix space_prefix = SpacePrefix::kNone;
  // With kEvery: a space that a template writes after a special token is that prefix. GGUF does not record whether the
  // model's own tokenizer adds a second, and the templates that write one are for those that do not.
  bool markup_space_is_prefix = false;
  std::vector<WordPattern> word_patterns;  // Each cuts the words of the one before.
  Alphabet alphabet = Alphabet::kCharacters;
  bool prefers_whole_words = false;  // A word that is a piece is that token, whatever the merges would make of it.
  std::vector<Merge> merges;

  // A symbol that is no piece becomes pieces such as "<0xE2>", or else `unknown`, or else nothing.
  bool byte_fallback = false;
  std::optional<Token> unknown;
  bool fuses_unknown = false;  // A run of unknown symbols is one token.
};

}  // namespace surefoot
