#include "checkpoint/piece_index.h"

#include <bit>
#include <cstring>

namespace surefoot {
namespace {

constexpr size_t kKeyBytes = 7;

// The highest byte is the length of a short piece, whose bytes are the rest. A long one has 0xff there, and a hash.
uint64_t key_of(std::string_view piece) {
  const size_t size = piece.size();
  if (size > kKeyBytes) return std::hash<std::string_view>{}(piece) | uint64_t{0xff} << 56;
  if (size == 0) return 0;
  // Loads that overlap cover every length with few branches.
  const auto bytes_at = [&]<typename Word>(size_t offset, Word word) {
    std::memcpy(&word, &piece[offset], sizeof word);
    return uint64_t{word} << (8 * offset);
  };
  const uint64_t bytes = size >= 4
                             ? bytes_at(0, uint32_t{}) | bytes_at(size - 4, uint32_t{})
                             : bytes_at(0, uint8_t{}) | bytes_at(size / 2, uint8_t{}) | bytes_at(size - 1, uint8_t{});
  return bytes | uint64_t{size} << 56;
}

}  // namespace

PieceIndex::PieceIndex(std::span<const std::string> pieces)
    : pieces_(pieces), keys_(std::bit_ceil(2 * pieces.size())), tokens_(keys_.size()) {
  for (size_t token = 0; token < pieces.size(); ++token) {
    const uint64_t key = key_of(pieces[token]);
    const size_t place = place_of(pieces[token], key);
    keys_[place] = key;
    tokens_[place] = static_cast<Token>(token);
  }
}

std::optional<Token> PieceIndex::find(std::string_view piece) const {
  const size_t place = place_of(piece, key_of(piece));
  return keys_[place] == 0 ? std::nullopt : std::optional(tokens_[place]);
}

size_t PieceIndex::place_of(std::string_view piece, uint64_t key) const {
  const size_t mask = keys_.size() - 1;
  for (size_t place = ((key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 40) & mask;; place = (place + 1) & mask) {
    if (keys_[place] == 0) return place;
    if (keys_[place] == key && (piece.size() <= kKeyBytes || pieces_[tokens_[place]] == piece)) return place;
  }
}

}  // namespace surefoot
