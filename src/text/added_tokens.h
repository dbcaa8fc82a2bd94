// Finds added tokens in a text by their spelling: the leftmost first, and the longest there.
#pragma once

#include <bitset>
#include <cstddef>
#include <functional>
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

  // Whether a token counts at a place where its spelling lies wholly in markup, or does not.
  using Filter = std::function<bool(const AddedToken& added, bool is_markup)>;

  explicit AddedTokenFinder(std::vector<Entry> entries);

  // The first match from `start` on. `markup` says of each byte whether it is markup, and is empty if none is.
  [[nodiscard]] std::optional<Match> find(std::string_view text, size_t start, const std::vector<bool>& markup,
                                          const Filter& counts) const;

 private:
  [[nodiscard]] const Entry* longest_at(std::string_view text, size_t begin, const std::vector<bool>& markup,
                                        const Filter& counts) const;

  std::vector<Entry> entries_;  // In the order of their spellings.
  std::bitset<256> first_bytes_;
};

}  // namespace surefoot
