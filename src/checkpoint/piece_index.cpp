#include "checkpoint/piece_index.h"

#include <bit>

namespace surefoot {
namespace {

uint32_t hash_of(std::string_view piece) { return static_cast<uint32_t>(std::hash<std::string_view>{}(piece)); }

}  // namespace

PieceIndex::PieceIndex(std::span<const std::string> pieces)
    : pieces_(pieces), slots_(std::bit_ceil(2 * pieces.size())) {
  for (size_t token = 0; token < pieces.size(); ++token) {
    if (pieces[token].empty()) continue;
    const uint32_t hash = hash_of(pieces[token]);
    slots_[place_of(pieces[token], hash)] = {hash, static_cast<Token>(token)};
  }
}

std::optional<Token> PieceIndex::find(std::string_view piece) const {
  const Token token = slots_[place_of(piece, hash_of(piece))].token;
  return token < 0 ? std::nullopt : std::optional(token);
}

size_t PieceIndex::place_of(std::string_view piece, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t place = hash & mask;; place = (place + 1) & mask) {
    const Slot& slot = slots_[place];
    if (slot.token < 0 || (slot.hash == hash && pieces_[slot.token] == piece)) return place;
  }
}

}  // namespace surefoot
