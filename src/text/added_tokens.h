// Finds added tokens in a text by their spelling: the leftmost first, and the longest there.
#pragma once

#include <bitset>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/vocabulary.h"

namespace surefoot {

class AddedTokenFinder {
 public:
  struct Entry {
    std::string spelling;  // Valid UTF-8, and not empty.
    AddedToken added;
  };

  // A token and the bytes that it takes, with the white space that it swallows.
  struct Match {
    Token token;
    size_t begin;
    size_t end;
  };

  explicit AddedTokenFinder(std::vector<Entry> entries);

  // The first match from `start` on. `markup` says of each byte whether it may be part of a special token, and may
  // be empty if no entry is special.
  [[nodiscard]] std::optional<Match> find(std::string_view text, size_t start, const std::vector<bool>& markup) const;

 private:
  [[nodiscard]] const Entry* longest_at(std::string_view text, size_t begin, const std::vector<bool>& markup) const;

  std::vector<Entry> entries_;  // In the order of their spellings.
  std::bitset<256> first_bytes_;
};

}  // namespace surefoot
