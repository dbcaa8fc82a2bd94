#include "text/added_tokens.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "base/unicode.h"

namespace surefoot {
namespace {

bool touches_a_word(std::string_view before, std::string_view after) {
  return (!before.empty() && is_word_character(last_character(before).code)) ||
         (!after.empty() && is_word_character(first_character(after).code));
}

size_t leading_white_space(std::string_view text) {
  std::string_view rest = text;
  while (!rest.empty() && is_white_space(first_character(rest).code)) rest.remove_prefix(first_character(rest).length);
  return text.size() - rest.size();
}

size_t trailing_white_space(std::string_view text) {
  std::string_view rest = text;
  while (!rest.empty() && is_white_space(last_character(rest).code)) rest.remove_suffix(last_character(rest).length);
  return text.size() - rest.size();
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(std::vector<Entry> entries) : entries_(std::move(entries)) {
  std::ranges::stable_sort(entries_, {}, &Entry::spelling);
  for (const Entry& entry : entries_) first_bytes_.set(static_cast<uint8_t>(entry.spelling.front()));
}

std::optional<AddedTokenFinder::Match> AddedTokenFinder::find(std::string_view text, size_t start,
                                                              const std::vector<bool>& markup,
                                                              const Filter& counts) const {
  for (size_t begin = start; begin < text.size(); ++begin) {
    if (!first_bytes_[static_cast<uint8_t>(text[begin])]) continue;
    const Entry* entry = longest_at(text, begin, markup, counts);
    if (entry == nullptr) continue;
    size_t end = begin + entry->spelling.size();
    if (entry->added.whole_word && touches_a_word(text.substr(0, begin), text.substr(end))) {
      begin = end - 1;
      continue;
    }
    if (entry->added.strips_left) begin -= trailing_white_space(text.substr(start, begin - start));
    if (entry->added.strips_right) end += leading_white_space(text.substr(end));
    return Match{entry->added.token, begin, end};
  }
  return std::nullopt;
}

// Sorted spellings serve as a trie: those that share a start are neighbours, with the shortest first.
const AddedTokenFinder::Entry* AddedTokenFinder::longest_at(std::string_view text, size_t begin,
                                                            const std::vector<bool>& markup,
                                                            const Filter& counts) const {
  const Entry* longest = nullptr;
  std::span<const Entry> range = entries_;
  bool all_markup = !markup.empty();
  for (size_t depth = 0; !range.empty() && begin + depth < text.size(); ++depth) {
    const auto byte_at_depth = [depth](const Entry& entry) { return static_cast<uint8_t>(entry.spelling[depth]); };
    const auto byte = static_cast<uint8_t>(text[begin + depth]);
    range = {std::ranges::lower_bound(range, byte, {}, byte_at_depth),
             std::ranges::upper_bound(range, byte, {}, byte_at_depth)};
    all_markup = all_markup && markup[begin + depth];
    for (; !range.empty() && range.front().spelling.size() == depth + 1; range = range.subspan(1)) {
      if (counts(range.front().added, all_markup)) longest = &range.front();
    }
  }
  return longest;
}

}  // namespace surefoot
