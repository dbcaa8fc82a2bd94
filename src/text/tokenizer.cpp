#include "text/tokenizer.h"

#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/unicode.h"
#include "checkpoint/spelling.h"
#include "text/added_tokens.h"
#include "text/byte_pair_encoder.h"
#include "text/token_index.h"
#include "text/word_splitter.h"

namespace surefoot {
namespace {

// What patterns and merges see of a stretch. SentencePiece's mark becomes the space that it is to the model.
std::string normalized(const Vocabulary& vocabulary, std::string_view stretch) {
  const std::string text = vocabulary.composes ? composed(stretch) : std::string(stretch);
  std::string result = vocabulary.space_prefix == SpacePrefix::kEvery ? " " : "";
  if (vocabulary.alphabet == Alphabet::kBytes) return result + text;
  append_unspelled(Alphabet::kCharacters, text, result);
  return result;
}

std::vector<bool> special_tokens(const Vocabulary& vocabulary) {
  std::vector<bool> special(vocabulary.pieces.size());
  for (const AddedToken& added : vocabulary.added_tokens) special[added.token] = added.special;
  return special;
}

bool is_tag(const Vocabulary& vocabulary, const AddedToken& added) {
  const std::string& piece = vocabulary.pieces[added.token];
  const bool is_byte = piece.starts_with("<0x");  // Some files list those of the byte fallback as added.
  return !added.special && !is_byte && piece.size() > 2 &&
         ((piece.front() == '<' && piece.back() == '>') || (piece.front() == '[' && piece.back() == ']'));
}

// Merges must not build what the finders have passed over.
std::vector<bool> unmergeable_tokens(const Vocabulary& vocabulary) {
  std::vector<bool> result(vocabulary.pieces.size());
  for (const AddedToken& added : vocabulary.added_tokens)
    result[added.token] = added.special || is_tag(vocabulary, added);
  return result;
}

// Only the text as typed knows its markup, so a tag that is normalized is in both finders.
AddedTokenFinder finder_of(const Vocabulary& vocabulary, bool of_normalized) {
  std::vector<AddedTokenFinder::Entry> entries;
  for (const AddedToken& added : vocabulary.added_tokens) {
    const std::string& piece = vocabulary.pieces[added.token];
    const bool belongs = added.normalized == of_normalized || (added.normalized && is_tag(vocabulary, added));
    // No valid text can spell the others.
    if (belongs && !piece.empty() && !find_invalid_utf8(piece)) {
      entries.push_back({of_normalized ? normalized(vocabulary, piece) : piece, added});
    }
  }
  return AddedTokenFinder(std::move(entries));
}

// Appends the added tokens of `text`, and between them calls `encode_stretch(stretch, opens_text)`.
template <typename EncodeStretch>
void encode_around(const AddedTokenFinder& finder, std::string_view text, const std::vector<bool>& markup,
                   const AddedTokenFinder::Filter& counts, std::vector<Token>& tokens, EncodeStretch encode_stretch) {
  for (size_t start = 0; start < text.size();) {
    const auto match = finder.find(text, start, markup, counts);
    const size_t end = match ? match->begin : text.size();
    if (end > start) encode_stretch(text.substr(start, end - start), start == 0);
    if (!match) break;
    tokens.push_back(match->token);
    start = match->end;
  }
}

}  // namespace

class Tokenizer::Stages {
 public:
  explicit Stages(Vocabulary vocabulary)
      : vocabulary_(std::move(vocabulary)),
        special_(special_tokens(vocabulary_)),
        unmergeable_(unmergeable_tokens(vocabulary_)),
        typed_tokens_(finder_of(vocabulary_, false)),
        normalized_tokens_(finder_of(vocabulary_, true)),
        splitter_(vocabulary_.word_patterns),
        encoder_(vocabulary_, unmergeable_) {
    list_bytes();
  }

  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }
  [[nodiscard]] bool knows(Token token) const { return token >= 0 && token < std::ssize(ranges_); }
  [[nodiscard]] bool is_special(Token token) const { return special_[token]; }
  [[nodiscard]] std::string_view bytes(Token token) const {
    const auto [begin, end] = ranges_[token];
    return std::string_view(bytes_).substr(begin, end - begin);
  }

  [[nodiscard]] std::vector<Token> encode(std::string_view text, const std::vector<bool>& markup,
                                          const std::set<Token>& tags) const {
    const AddedTokenFinder::Filter as_typed = [&](const AddedToken& added, bool is_markup) {
      return added.special || tags.contains(added.token) ? is_markup : !added.normalized;
    };
    const AddedTokenFinder::Filter as_normalized = [&](const AddedToken& added, bool /*is_markup*/) {
      return !tags.contains(added.token);
    };
    std::vector<Token> tokens;
    BytePairEncoder::Run merging(encoder_, tokens);
    WordSplitter::Run splitting(splitter_, text.size(), [&](std::string_view word) { merging.encode(word); });
    encode_around(typed_tokens_, text, markup, as_typed, tokens, [&](std::string_view stretch, bool opens_text) {
      if (vocabulary_.markup_space_is_prefix && !opens_text && stretch.front() == ' ' &&
          markup[stretch.data() - text.data()]) {
        stretch.remove_prefix(1);
      }
      encode_around(normalized_tokens_, normalized(vocabulary_, stretch), {}, as_normalized, tokens,
                    [&](std::string_view words, bool opens_stretch) {
                      if (lacks_space(words, opens_text && opens_stretch)) {
                        splitting.split(std::string(1, ' ').append(words));
                      } else {
                        splitting.split(words);
                      }
                    });
    });
    return tokens;
  }

  [[nodiscard]] std::set<Token> tags_in(std::string_view text) const {
    std::vector<Token> tags;
    encode_around(
        typed_tokens_, text, {},
        [&](const AddedToken& added, bool /*is_markup*/) { return is_tag(vocabulary_, added); }, tags,
        [](std::string_view /*stretch*/, bool /*opens_text*/) {});
    return {tags.begin(), tags.end()};
  }

  [[nodiscard]] const TokenIndex& index(const Tokenizer& whole) const {
    const std::scoped_lock lock(index_mutex_);
    return index_ ? *index_ : index_.emplace(whole);
  }

 private:
  [[nodiscard]] bool lacks_space(std::string_view words, bool opens_text) const {
    const SpacePrefix prefix = vocabulary_.space_prefix;
    return !words.starts_with(' ') &&
           (prefix == SpacePrefix::kEveryWithout || (prefix == SpacePrefix::kFirstWithout && opens_text));
  }

  void list_bytes() {
    const std::vector<std::string>& pieces = vocabulary_.pieces;
    ranges_.resize(pieces.size());
    const auto set = [&](Token token, std::string_view bytes) {
      ranges_[token] = {bytes_.size(), bytes_.size() + bytes.size()};
      bytes_ += bytes;
    };
    for (size_t token = 0; token < pieces.size(); ++token) {
      const size_t begin = bytes_.size();
      append_unspelled(vocabulary_.alphabet, pieces[token], bytes_);
      ranges_[token] = {begin, bytes_.size()};
    }
    for (int byte = 0; byte < 256; ++byte) {
      if (const auto token = encoder_.fallback_token(byte)) set(*token, std::string(1, static_cast<char>(byte)));
    }
    for (const AddedToken& added : vocabulary_.added_tokens) {
      const std::string& piece = pieces[added.token];
      if (added.normalized && !find_invalid_utf8(piece)) {
        set(added.token, normalized(vocabulary_, piece));
      } else if (added.special || vocabulary_.alphabet == Alphabet::kBytes) {
        set(added.token, piece);
      }
    }
  }

  Vocabulary vocabulary_;
  std::vector<bool> special_;
  std::vector<bool> unmergeable_;
  AddedTokenFinder typed_tokens_;
  AddedTokenFinder normalized_tokens_;
  WordSplitter splitter_;
  BytePairEncoder encoder_;
  std::string bytes_;                              // What all the tokens stand for.
  std::vector<std::pair<size_t, size_t>> ranges_;  // Of that, by token.
  mutable std::mutex index_mutex_;
  mutable std::optional<TokenIndex> index_;
};

Tokenizer::Tokenizer(Vocabulary vocabulary) : stages_(std::make_unique<const Stages>(std::move(vocabulary))) {}
Tokenizer::~Tokenizer() = default;
Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;

const Vocabulary& Tokenizer::vocabulary() const { return stages_->vocabulary(); }

size_t Tokenizer::size() const { return vocabulary().pieces.size(); }

std::vector<Token> Tokenizer::encode(const Prompt& prompt, const std::set<Token>& tags) const {
  size_t length = 0;
  for (const PromptPart& part : prompt) length += part.text.size();
  if (length > kMaxTextBytes) {
    fail(SF_ERROR_LIMIT, "the text is longer than the limit of {}", formatted_bytes(kMaxTextBytes));
  }
  std::string text;
  std::vector<bool> markup;
  text.reserve(length);
  markup.reserve(length);
  for (const PromptPart& part : prompt) {
    text += part.text;
    markup.resize(text.size(), part.markup);
  }
  if (const auto offset = find_invalid_utf8(text)) {
    fail(SF_ERROR_ARGUMENT, "the text is not valid UTF-8 at byte {}", *offset);
  }
  return stages_->encode(text, markup, tags);
}

std::set<Token> Tokenizer::tags_in(std::string_view text) const { return stages_->tags_in(text); }

std::string_view Tokenizer::bytes(Token token) const {
  return stages_->knows(token) ? stages_->bytes(token) : std::string_view();
}

bool Tokenizer::is_special(Token token) const { return stages_->knows(token) && stages_->is_special(token); }

std::string Tokenizer::decode(std::span<const Token> tokens) const {
  std::string joined;
  for (const Token token : tokens) joined += bytes(token);
  const size_t added = adds_space_prefix() && joined.starts_with(' ') ? 1 : 0;
  std::string text;
  append_repaired(std::string_view(joined).substr(added), false, text);
  return text;
}

bool Tokenizer::adds_space_prefix() const { return vocabulary().space_prefix != SpacePrefix::kNone; }

const TokenIndex& Tokenizer::index() const { return stages_->index(*this); }

void ensure_bos(const Vocabulary& vocabulary, std::vector<Token>& tokens) {
  if (vocabulary.add_bos && vocabulary.bos && (tokens.empty() || tokens.front() != *vocabulary.bos)) {
    tokens.insert(tokens.begin(), *vocabulary.bos);
  }
}

}  // namespace surefoot
