// Finds a token by its piece. One flat table, since a model's start waits for close to a million look-ups.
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
  struct Slot {
    uint32_t hash = 0;
    Token token = -1;  // -1 in a free slot.
  };

  // The slot that holds `piece`, or the free one where it belongs.
  [[nodiscard]] size_t place_of(std::string_view piece, uint32_t hash) const;

  std::span<const std::string> pieces_;
  std::vector<Slot> slots_;
};

}  // namespace surefoot
