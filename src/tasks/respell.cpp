#include "tasks/respell.h"

#include <algorithm>

namespace surefoot {
namespace {

// The text of some tokens, which stops at each special one and each tag.
struct TokenText {
  const Tokenizer& tokenizer;
  const std::set<Token>& tags;
  std::span<const Token> tokens;
  size_t taken = 0;
  std::string_view rest;  // Of the last token taken.

  [[nodiscard]] bool at_token() const { return rest.empty() && taken < tokens.size(); }

  [[nodiscard]] bool is_text(Token token) const { return !tokenizer.is_special(token) && !tags.contains(token); }

  bool has_more() {
    while (at_token() && is_text(tokens[taken])) rest = tokenizer.bytes(tokens[taken++]);
    return !rest.empty();
  }

  void skip_spaces() {
    while (has_more() && rest.front() == ' ') rest.remove_prefix(1);
  }
};

}  // namespace

std::vector<Token> respell(const Tokenizer& tokenizer, const std::set<Token>& tags, std::span<const Token> wanted,
                           std::span<const Token> evaluated, const std::set<size_t>& reply_starts) {
  TokenText ours{tokenizer, tags, wanted};
  TokenText theirs{tokenizer, tags, evaluated};
  // The last place where both had the same text behind them, and a token ended in both.
  size_t wanted_end = 0;
  size_t evaluated_end = 0;
  while (true) {
    if (ours.rest.empty() && theirs.rest.empty()) {
      wanted_end = ours.taken;
      evaluated_end = theirs.taken;
    }
    if (theirs.at_token() && reply_starts.contains(theirs.taken)) {
      ours.skip_spaces();
      theirs.skip_spaces();
    }
    if (ours.at_token() && theirs.at_token() && wanted[ours.taken] == evaluated[theirs.taken]) {
      ++ours.taken;
      ++theirs.taken;
      continue;
    }
    if (!ours.has_more() || !theirs.has_more()) break;
    const size_t common = std::min(ours.rest.size(), theirs.rest.size());
    if (ours.rest.substr(0, common) != theirs.rest.substr(0, common)) break;
    ours.rest.remove_prefix(common);
    theirs.rest.remove_prefix(common);
  }

  std::vector<Token> tokens(evaluated.data(), evaluated.data() + evaluated_end);
  tokens.insert(tokens.end(), wanted.data() + wanted_end, wanted.data() + wanted.size());
  return tokens;
}

}  // namespace surefoot
