// The constraint's short cuts and the sampler's, against plain masking, on real vocabularies.
#include "grammar/constraint.h"

#include <gtest/gtest.h>

#include <limits>
#include <random>

#include "checkpoint/checkpoint.h"
#include "support/support.h"

namespace surefoot::test {
namespace {

constexpr float kMasked = -std::numeric_limits<float>::infinity();

constexpr const char* kVariedSchema = R"({"type": "object", "required": ["free", "short", "word", "size", "kind"],
    "properties": {"free": {"type": "string"}, "short": {"type": "string", "minLength": 2, "maxLength": 7},
                   "word": {"type": "string", "pattern": "^[a-zé ]+$"}, "size": {"type": "number", "maximum": 99.5},
                   "kind": {"enum": ["red", "red 🎄", null]}}, "additionalProperties": {"type": "boolean"}})";
constexpr const char* kVariedValue =
    "{\n  \"free\": \"a \\\"b\\\" 🎄\", \"short\": \"1234567\", \"word\": \"é and so on\", \"size\": 12.5, "
    "\"kind\": \"red 🎄\", \"other\": true}";

class Constraining : public testing::Test {
 protected:
  void SetUp() override {
    SUREFOOT_NEEDS_TEST_DATA();
    grammar = std::make_shared<grammar::AnswerGrammar>(grammar::AnswerOptions{kVariedSchema}, CallSyntax());
  }

  // By trying each token's bytes, with no trie and no short cut.
  [[nodiscard]] std::vector<Token> allowed_after(std::string_view text) const {
    grammar::AnswerMatcher matcher(grammar);
    auto cursor = matcher.start();
    for (const char byte : text) EXPECT_TRUE(matcher.step(cursor, byte));
    std::vector<Token> tokens;
    for (Token token = 0; token < std::ssize(*tokenizer); ++token) {
      auto copy = cursor;
      const std::string_view bytes = tokenizer->bytes(token);
      if (!tokenizer->is_special(token) && !bytes.empty() &&
          std::ranges::all_of(bytes, [&](char byte) { return matcher.step(copy, byte); })) {
        tokens.push_back(token);
      }
    }
    return tokens;
  }

  // Calls `check(constraint, allowed)` before each token of a value.
  template <typename Check>
  void at_each_token(const Check& check) {
    grammar::Constraint constraint(grammar, *tokenizer, ReplyStage::kAnswer, false);
    std::string text;
    for (const Token token : tokenizer->encode({{kVariedValue}})) {
      SCOPED_TRACE(text);
      EXPECT_FALSE(constraint.is_over());
      check(constraint, allowed_after(text));
      constraint.accept(token);
      text += tokenizer->bytes(token);
    }
    EXPECT_TRUE(constraint.is_over());
  }

  std::optional<Tokenizer> tokenizer;
  std::shared_ptr<const grammar::AnswerGrammar> grammar;
};

TEST_F(Constraining, AllowsTheSameTokensHoweverItIsAsked) {
  // A byte-level vocabulary has tokens that cut characters anywhere.
  tokenizer.emplace(open_vocabulary(data_folder() / "tokenizers/ggml-vocab-starcoder.gguf"));
  int times_few = 0;
  at_each_token([&](grammar::Constraint& constraint, const std::vector<Token>& allowed) {
    std::vector<Token> tokens;
    for (Token token = 0; token < std::ssize(*tokenizer); ++token) {
      if (constraint.allows(token)) tokens.push_back(token);
    }
    EXPECT_EQ(tokens, allowed);
    constraint.list(tokens);
    EXPECT_EQ(tokens, allowed);
    if (!constraint.list_if_few(tokens)) return;
    ++times_few;
    EXPECT_EQ(tokens, allowed);
  });
  EXPECT_GT(times_few, 20);
}

TEST_F(Constraining, SamplesWhatMaskingWouldEvenFromAShortlist) {
  tokenizer.emplace(open_vocabulary(data_folder() / "tokenizers/ggml-vocab-phi-3.gguf"));
  std::mt19937 random(1);
  std::vector<float> logits(tokenizer->size());
  for (float& logit : logits) logit = std::round(std::normal_distribution<float>(0, 200)(random)) / 64;  // With ties.
  const std::vector<SamplingOptions> settings = {
      {.temperature = 0},
      {.temperature = 3, .top_k = 40, .top_p = 0.9F, .min_p = 0.01F},
      {.temperature = 2, .top_k = 5, .repetition_penalty = 1.5F, .frequency_penalty = 1},
      {.top_p = 0.9F}};
  std::vector<Sampler> plain(settings.begin(), settings.end());
  std::vector<Sampler> filtered = plain;
  const std::vector<Token> history = {300, 301, 302};
  std::vector<float> ranked = logits;
  std::ranges::sort(ranked, std::greater());
  int sure = 0;
  int unsure = 0;

  at_each_token([&](grammar::Constraint& constraint, const std::vector<Token>& allowed) {
    std::ranges::rotate(logits, logits.begin() + 4321);
    for (size_t index = 0; index < settings.size(); ++index) {
      std::vector<float> row(logits.size(), kMasked);
      for (const Token token : allowed) row[token] = logits[token];
      const Token expected = plain[index].sample(row, history);

      std::optional<Token> token;
      if (const size_t best = filtered[index].best_needed(history.size()); best > 0) {
        std::ranges::transform(logits, row.begin(),
                               [&](float each) { return each >= ranked[2 * best] ? each : kMasked; });
        token = filtered[index].sample(row, history, constraint, true);
        ++(token ? sure : unsure);
      }
      if (!token) token = filtered[index].sample(row = logits, history, constraint, false);
      EXPECT_EQ(token, expected) << index;
    }
  });
  EXPECT_GT(sure, 20);
  EXPECT_GT(unsure, 20);
}

}  // namespace
}  // namespace surefoot::test
