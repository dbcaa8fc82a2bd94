#include "speech/rules.h"

#include <algorithm>

#include "base/unicode.h"
#include "speech/odds.h"

namespace surefoot::speech {
namespace {

// A window's first segment starts within a second.
constexpr Token kLatestFirstTimestamp = 50;

}  // namespace

std::vector<Token> annotation_tokens(const Tokenizer& tokenizer) {
  std::vector<Token> tokens;
  // A symbol counts where it is one token. A note counts by its first, which only its like share.
  const auto add = [&](const std::string& text, bool by_first) {
    const std::vector<Token> spelling = tokenizer.encode({{text}});
    if (spelling.size() == 1 || (by_first && !spelling.empty() && tokenizer.bytes(spelling[0]) != " ")) {
      tokens.push_back(spelling[0]);
    }
  };
  const auto add_each_of = [&](std::string_view characters, bool by_first) {
    for (size_t length = 0; !characters.empty(); characters.remove_prefix(length)) {
      length = first_character(characters).length;
      for (const char* space : {"", " "}) add(space + std::string(characters.substr(0, length)), by_first);
    }
  };
  add_each_of(R"x("#()*+/:;<=>@[\]^_`{|}~「」『』)x", false);
  add_each_of("♩♪♫♬♭♮♯", true);
  for (const std::string run : {"<<", ">>", "<<<", ">>>", "--", "---", "-(", "-[", "('", "(\"",
                                "((", "))", "(((", ")))", "[[", "]]",  "{{", "}}", "♪♪", "♪♪♪"}) {
    add(run, false);
    add(' ' + run, false);
  }
  // These two may stand inside a word, but not start one.
  add(" -", false);
  add(" '", false);
  std::ranges::sort(tokens);
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  return tokens;
}

// Timestamps come in pairs, the end of one segment and the start of the next, and never run backwards.
void Rules::apply(std::span<float> logits, std::span<const Token> said) const {
  const auto forbid = [&](Token first, Token end) { std::fill(logits.begin() + first, logits.begin() + end, kNever); };
  const Token zero = special.first_timestamp();
  const Token past_times = zero + (timestamps ? SpeechTokens::kTimestamps : 0);
  forbid(special.end + 1, zero);
  forbid(past_times, static_cast<Token>(logits.size()));
  for (const Token token : suppressed) logits[token] = kNever;
  if (said.empty()) {
    for (const Token token : suppressed_at_first) logits[token] = kNever;
  }
  if (!timestamps) return;
  if (said.empty()) {
    forbid(0, zero);
    return forbid(zero + kLatestFirstTimestamp + 1, past_times);
  }

  const auto is_timestamp = [&](Token token) { return token >= zero; };
  if (!is_timestamp(said.back())) {
    forbid(zero, *std::find_if(said.rbegin(), said.rend(), is_timestamp) + 1);
  } else if (said.size() >= 2 && !is_timestamp(said[said.size() - 2])) {
    forbid(0, special.end);
    forbid(zero, said.back());
  } else {
    return forbid(zero, past_times);
  }
  // A timestamp is due once all of them together are likelier than any one word.
  if (log_total(logits.subspan(zero)) > largest_of(logits.first(zero))) forbid(0, zero);
}

}  // namespace surefoot::speech
