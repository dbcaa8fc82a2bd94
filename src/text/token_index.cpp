#include "text/token_index.h"

#include <algorithm>
#include <utility>

#include "base/unicode.h"
#include "text/tokenizer.h"

namespace surefoot {
namespace {

struct Spelling {
  uint64_t start;  // Its first eight bytes, which settle most comparisons.
  std::string_view bytes;
  Token token;

  auto operator<=>(const Spelling&) const = default;
};

uint64_t start_of(std::string_view bytes) {
  uint64_t start = 0;
  for (size_t at = 0; at < 8; ++at) start = (start << 8) | (at < bytes.size() ? static_cast<uint8_t>(bytes[at]) : 0);
  return start;
}

TokenTrie trie_of(std::span<const Spelling> sorted) {
  TokenTrie trie;
  std::vector<size_t> path;
  const auto climb_to = [&](size_t depth) {
    for (; path.size() > depth; path.pop_back()) trie.nodes[path.back()].after = trie.nodes.size();
  };
  const auto add_node = [&](uint8_t byte) {
    path.push_back(trie.nodes.size());
    trie.nodes.push_back({0, static_cast<uint32_t>(trie.tokens.size()), static_cast<uint16_t>(path.size()), byte});
  };
  std::string_view previous;
  for (const Spelling& spelling : sorted) {
    climb_to(std::ranges::mismatch(previous, spelling.bytes).in1 - previous.begin());
    for (const char byte : spelling.bytes.substr(path.size())) add_node(byte);
    trie.tokens.push_back(spelling.token);
    previous = spelling.bytes;
  }
  climb_to(0);
  add_node(0);
  return trie;
}

uint8_t plain_length(std::string_view bytes) {
  if (!std::ranges::all_of(bytes, is_plain_byte) || find_invalid_utf8(bytes)) return TokenIndex::kNotPlain;
  const ptrdiff_t characters = std::ranges::count_if(bytes, [](char byte) { return (byte & 0xC0) != 0x80; });
  return static_cast<uint8_t>(std::min<ptrdiff_t>(characters, TokenIndex::kNotPlain));
}

}  // namespace

TokenIndex::TokenIndex(const Tokenizer& tokenizer)
    : lengths(tokenizer.size(), kNotText), plain((tokenizer.size() + 63) / 64) {
  std::vector<Spelling> spellings;
  spellings.reserve(tokenizer.size());
  for (Token token = 0; token < std::ssize(lengths); ++token) {
    if (std::ranges::binary_search(tokenizer.vocabulary().stop_tokens, token)) continue;
    const std::string_view bytes = tokenizer.bytes(token);
    if (tokenizer.is_special(token) || bytes.empty()) {
      silent.push_back(token);
      continue;
    }
    lengths[token] = plain_length(bytes);
    if (lengths[token] != kNotPlain) plain[token / 64] |= uint64_t{1} << (token % 64);
    longest = std::max(longest, bytes.size());
    spellings.push_back({start_of(bytes), bytes, token});
  }
  std::ranges::sort(spellings);
  all = trie_of(spellings);
  std::erase_if(spellings, [&](const Spelling& spelling) { return lengths[spelling.token] != kNotPlain; });
  not_plain = trie_of(spellings);
}

}  // namespace surefoot
