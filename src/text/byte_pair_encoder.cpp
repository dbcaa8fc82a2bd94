#include "text/byte_pair_encoder.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "base/unicode.h"
#include "checkpoint/spelling.h"

namespace surefoot {

BytePairEncoder::BytePairEncoder(const Vocabulary& vocabulary, const std::vector<bool>& unmergeable)
    : vocabulary_(vocabulary),
      unmergeable_(unmergeable),
      index_(vocabulary.pieces),
      merge_slots_(std::bit_ceil(2 * vocabulary.merges.size()), kNone),
      piece_ends_(vocabulary.pieces.size()) {
  for (size_t byte = 0; byte < byte_tokens_.size(); ++byte) {
    std::string piece;
    append_spelled(vocabulary.alphabet, std::string(1, static_cast<char>(byte)), piece);
    byte_tokens_[byte] = find_ordinary(piece);
    if (vocabulary.byte_fallback) fallback_tokens_[byte] = find_ordinary(fallback_piece(static_cast<uint8_t>(byte)));
  }
  for (size_t token = 0; token < piece_ends_.size(); ++token) {
    const std::string& piece = vocabulary.pieces[token];
    if (!piece.empty()) piece_ends_[token] = {static_cast<uint8_t>(piece.front()), static_cast<uint8_t>(piece.back())};
  }
  for (uint32_t index = 0; index < vocabulary.merges.size(); ++index) {
    const Merge& merge = vocabulary.merges[index];
    if (unmergeable[merge.merged]) continue;
    merge_slots_[place_of(merge.left, merge.right)] = index;
    merged_seams_.set(seam_of(merge.left, merge.right));
  }
}

std::optional<Token> BytePairEncoder::find_ordinary(std::string_view piece) const {
  const std::optional<Token> token = index_.find(piece);
  return token && !unmergeable_[*token] ? token : std::nullopt;
}

// The slot that holds the merge of two tokens, or the free one where it belongs.
size_t BytePairEncoder::place_of(Token left, Token right) const {
  const uint64_t hash =
      static_cast<uint64_t>(left) * 0x9e3779b97f4a7c15 ^ static_cast<uint64_t>(right) * 0xc2b2ae3d27d4eb4f;
  const size_t mask = merge_slots_.size() - 1;
  for (size_t place = (hash >> 40) & mask;; place = (place + 1) & mask) {
    if (merge_slots_[place] == kNone) return place;
    const Merge& merge = vocabulary_.merges[merge_slots_[place]];
    if (merge.left == left && merge.right == right) return place;
  }
}

size_t BytePairEncoder::seam_of(Token left, Token right) const {
  return size_t{piece_ends_[left][1]} << 8 | piece_ends_[right][0];
}

void BytePairEncoder::Run::encode(std::string_view word) {
  const Vocabulary& vocabulary = encoder_.vocabulary_;
  if (vocabulary.prefers_whole_words && word.size() <= kMaxPieceBytes) {
    spelled_.clear();
    append_spelled(vocabulary.alphabet, word, spelled_);
    if (const std::optional<Token> token = encoder_.find_ordinary(spelled_)) return tokens_.push_back(*token);
  }

  bool after_unknown = false;
  while (!word.empty()) {
    const size_t length = vocabulary.alphabet == Alphabet::kBytes ? 1 : first_character(word).length;
    const std::string_view symbol = word.substr(0, length);
    word.remove_prefix(length);
    const std::optional<Token> token =
        length == 1 ? encoder_.byte_tokens_[static_cast<uint8_t>(symbol[0])] : encoder_.find_ordinary(symbol);
    if (token) add_letter(*token);
    const bool unknown = !token && !add_fallback(symbol);
    if (unknown && vocabulary.unknown && !(after_unknown && vocabulary.fuses_unknown)) add_letter(*vocabulary.unknown);
    after_unknown = unknown;
  }
  merge_letters();
}

// All of the symbol's bytes, or none.
bool BytePairEncoder::Run::add_fallback(std::string_view symbol) {
  const auto token_of = [&](char byte) { return encoder_.fallback_token(static_cast<uint8_t>(byte)); };
  spelled_.clear();
  append_spelled(encoder_.vocabulary_.alphabet, symbol, spelled_);
  if (!std::ranges::all_of(spelled_, [&](char byte) { return token_of(byte).has_value(); })) return false;
  for (const char byte : spelled_) add_letter(*token_of(byte));
  return true;
}

void BytePairEncoder::Run::add_letter(Token token) {
  if (!letters_.empty() && !encoder_.merged_seams_[encoder_.seam_of(letters_.back(), token)]) merge_letters();
  letters_.push_back(token);
}

// Moves the letters so far to the tokens.
void BytePairEncoder::Run::merge_letters() {
  const size_t earlier = tokens_.size();
  if (!merge_in_windows()) {
    tokens_.resize(earlier);
    merge(letters_);
    emit_up_to(kNone);
  }
  letters_.clear();
}

// A heap of a whole long word would miss the cache at every step, so it is merged in windows that overlap.
//
// Tokens are the merge of their letters exactly if every two neighbours are the merge of theirs: the first merge across
// any boundary would happen in that pair alone too. So the tokens of two windows may be joined at one that both have.
// False if a window does not start with the token that the one before had there.
bool BytePairEncoder::Run::merge_in_windows() {
  constexpr size_t kWindow = 4096;
  constexpr size_t kOverlap = 512;
  std::span<const Token> rest = letters_;
  for (uint32_t shared_length = 0; !rest.empty();) {
    merge(rest.first(std::min(rest.size(), kWindow)));
    if (shared_length != 0 && symbols_[0].next != shared_length) return false;
    if (rest.size() <= kWindow) {
      emit_up_to(kNone);
      break;
    }
    uint32_t shared = 0;
    while (symbols_[shared].next <= kWindow - kOverlap) shared = symbols_[shared].next;
    if (shared == 0 || symbols_[shared].next == kNone) return false;
    shared_length = symbols_[shared].next - shared;
    emit_up_to(shared);
    rest = rest.subspan(shared);
  }
  return true;
}

void BytePairEncoder::Run::emit_up_to(uint32_t end) {
  for (uint32_t at = 0; at != end; at = symbols_[at].next) tokens_.push_back(symbols_[at].token);
}

// Looks up the merge of a symbol and the next, and queues it.
void BytePairEncoder::Run::propose(uint32_t left) {
  Symbol& symbol = symbols_[left];
  symbol.merge = kNone;
  if (symbol.next == kNone) return;
  symbol.merge = encoder_.merge_slots_[encoder_.place_of(symbol.token, symbols_[symbol.next].token)];
  if (symbol.merge == kNone) return;
  queue_.push_back(uint64_t{encoder_.vocabulary_.merges[symbol.merge].rank} << 32 | left);
  std::ranges::push_heap(queue_, std::greater());
}

// Leaves each token in the symbol of its first letter. There must be a letter.
void BytePairEncoder::Run::merge(std::span<const Token> letters) {
  symbols_.clear();
  for (const Token letter : letters) {
    const auto position = static_cast<uint32_t>(symbols_.size());
    symbols_.push_back({letter, position == 0 ? kNone : position - 1, kNone, kNone});
    if (position == 0) continue;
    symbols_[position - 1].next = position;
    propose(position - 1);
  }
  while (!queue_.empty()) {
    std::ranges::pop_heap(queue_, std::greater());
    const auto rank = static_cast<uint32_t>(queue_.back() >> 32);
    const auto left = static_cast<uint32_t>(queue_.back());
    queue_.pop_back();

    // An entry is stale if either side has been merged since it was queued.
    Symbol& symbol = symbols_[left];
    if (symbol.merge == kNone) continue;
    const Merge& due = encoder_.vocabulary_.merges[symbol.merge];
    if (due.rank != rank) continue;

    Symbol& absorbed = symbols_[symbol.next];
    absorbed.merge = kNone;
    symbol.token = due.merged;
    symbol.next = absorbed.next;
    if (symbol.next != kNone) symbols_[symbol.next].previous = left;
    propose(left);
    if (symbol.previous != kNone) propose(symbol.previous);
  }
}

}  // namespace surefoot
