// Finds a token by its piece. A model's start waits for close to a million look-ups, so the table is flat, and a short
// piece is its own key, which saves a second miss of the cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/vocabulary.h"

namespace surefoot {

class PieceIndex {
 public:
  // `pieces` must outlive the index. Empty ones are left out, and of two that are equal the later one is found.
  explicit PieceIndex(std::span<const std::string> pieces);

  [[nodiscard]] std::optional<Token> find(std::string_view piece) const;

 private:
  // The slot that holds `piece`, or the free one where it belongs.
  [[nodiscard]] size_t place_of(std::string_view piece, uint64_t key) const;

  std::span<const std::string> pieces_;
  std::vector<uint64_t> keys_;  // 0 in a free slot.
  std::vector<Token> tokens_;
};

}  // namespace surefoot
