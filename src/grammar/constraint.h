// Says which tokens may come next in a reply, so that whatever is sampled can be finished as an answer of its grammar.
// Any spelling of an allowed text is allowed. A model that thinks first does so freely.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "grammar/answer_matcher.h"
#include "text/sampler.h"
#include "text/thinking.h"
#include "text/token_index.h"
#include "text/tokenizer.h"

namespace surefoot::grammar {

class Constraint final : public TokenFilter {
 public:
  // The tokenizer must outlive it. At kOpening, the model may think before JSON or a required call only if it `thinks`.
  Constraint(std::shared_ptr<const AnswerGrammar> grammar, const Tokenizer& tokenizer, ReplyStage stage, bool thinks);

  bool allows(Token token) override;
  bool list_if_few(std::vector<Token>& tokens) override;
  void list(std::vector<Token>& tokens) override;

  // One that it allows. A stop token changes nothing.
  void accept(Token token);

  // Whether the answer is whole, and nothing can follow.
  [[nodiscard]] bool is_over();
  // Whether any text would do here, so that a stop token is only the model's wish.
  [[nodiscard]] bool is_in_text() const { return is_text(place_); }
  // Whether its bytes count as the reply's. A special token's do if it is part of the syntax of thinking or of calls.
  [[nodiscard]] bool is_spelled(Token token) const {
    return index_.lengths[token] != TokenIndex::kNotText || is_marker(token);
  }

  struct Outlook {
    size_t allowed;  // How many of the guesses, from the first.
    bool is_wide;    // Whether most tokens are allowed now, and after each of those.
  };
  Outlook look_ahead(std::span<const Token> guesses);

 private:
  struct Place {
    AnswerMatcher::Cursor answer;
    ReplyStage stage;     // Never kThought.
    uint8_t matched = 0;  // Of the marker that starts or ends the thinking.
    bool is_answerable = true;
  };

  [[nodiscard]] bool is_marker(Token token) const { return std::ranges::count(markers_, token) > 0; }
  [[nodiscard]] bool is_text(const Place& place) const;
  [[nodiscard]] bool may_stop(const Place& place) const;
  [[nodiscard]] std::optional<uint32_t> free_room(const Place& place) const;
  [[nodiscard]] std::optional<StringState> string_state() const;
  bool step(Place& place, uint8_t byte);
  bool step_token(Place& place, Token token);
  bool step_marker(Place& place, std::string_view spelling);
  bool mark_tokens(const TokenTrie& trie, size_t most_steps);
  bool mark_plain_tokens(const std::vector<uint64_t>* known);
  void mark(Token token) { marks_[token / 64] |= uint64_t{1} << (token % 64); }
  void list_marked(std::vector<Token>& tokens);

  const Tokenizer& tokenizer_;
  const TokenIndex& index_;
  AnswerMatcher matcher_;
  AnswerMatcher::Cursor start_;
  std::vector<Token> markers_;
  Place place_;
  std::optional<uint32_t> room_;  // free_room(place_)
  std::vector<Place> path_;       // By depth in a trie.
  std::vector<uint64_t> marks_;   // A bit for each token.
  // The places in patterns that are known to allow many tokens, and once they have been listed, the plain ones.
  std::map<StringState, std::vector<uint64_t>> crowded_;
};

}  // namespace surefoot::grammar
