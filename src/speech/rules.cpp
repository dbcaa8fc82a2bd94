#include "speech/rules.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/unicode.h"

namespace surefoot::speech {
namespace {

constexpr float kNever = -std::numeric_limits<float>::infinity();
// All the tokens that are so far under the likeliest have together less than a part in 10,000.
constexpr float kNegligible = 20;
// A window's first segment starts within a second.
constexpr Token kLatestFirstTimestamp = 50;

// In lanes, which the compiler keeps in vectors.
float largest_of(std::span<const float> values) {
  std::array<float, 16> lanes{};
  lanes.fill(kNever);
  for (; values.size() >= lanes.size(); values = values.subspan(lanes.size())) {
#pragma GCC unroll 4
    for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = values[i] > lanes[i] ? values[i] : lanes[i];
  }
  for (const float value : values) lanes[0] = std::max(lanes[0], value);
  return std::ranges::max(lanes);
}

struct Range {
  Token first;
  Token end;

  [[nodiscard]] std::span<const float> of(std::span<const float> logits) const {
    return first < end ? logits.subspan(first, end - first) : std::span<const float>();
  }
};

}  // namespace

float log_total(std::span<const float> logits) {
  const float largest = largest_of(logits);
  float total = 0;
  for (const float logit : logits) {
    if (logit > largest - kNegligible) total += std::exp(logit - largest);
  }
  return largest + std::log(total);
}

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
  for (const std::string run : {"<<", ">>", "<<<", ">>>", "--", "---", "-(", "-[", "('", "(\"", "((", "))", "(((", ")))",
                                "[[", "]]", "{{", "}}", "♪♪", "♪♪♪"}) {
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
std::vector<Candidate> Rules::candidates(std::span<float> logits, std::span<const Token> said) const {
  for (const Token token : suppressed) logits[token] = kNever;
  for (const Token token : said.empty() ? std::span(suppressed_at_first) : std::span<const Token>()) logits[token] = kNever;

  const Token zero = special.first_timestamp();
  const auto is_timestamp = [&](Token token) { return token >= zero; };
  Range words{0, special.end + 1};
  Range times{zero, timestamps ? zero + SpeechTokens::kTimestamps : zero};
  if (timestamps && said.empty()) {
    words.end = 0;
    times.end = zero + kLatestFirstTimestamp + 1;
  } else if (timestamps) {
    const bool has_closed = said.size() >= 2 && is_timestamp(said.back()) && !is_timestamp(said[said.size() - 2]);
    times.first = *std::find_if(said.rbegin(), said.rend(), is_timestamp) + (has_closed ? 0 : 1);
    if (has_closed) words.first = special.end;
    if (is_timestamp(said.back()) && !has_closed) times.end = zero;
  }
  // A timestamp is due once all of them together are likelier than any one word.
  float largest = largest_of(words.of(logits));
  if (times.first < times.end && log_total(times.of(logits)) > largest) {
    words.end = 0;
    largest = kNever;
  }
  largest = std::max(largest, largest_of(times.of(logits)));

  std::vector<Candidate> found;
  float total = 0;
  for (const Range range : {words, times}) {
    for (Token token = range.first; token < range.end; ++token) {
      if (logits[token] - largest < -kNegligible) continue;
      found.push_back({token, logits[token] - largest});
      total += std::exp(found.back().log_probability);
    }
  }
  const float logarithm = std::log(total);
  for (Candidate& candidate : found) candidate.log_probability -= logarithm;
  return found;
}

}  // namespace surefoot::speech
