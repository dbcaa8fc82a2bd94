#include "speech/rules.h"

#include <cmath>

#include "speech/odds.h"
#include "speech/scripted_whisper.h"

namespace surefoot::test {
namespace {

class TokenRules : public testing::Test {
 protected:
  TokenRules() { favour(" one", 10); }

  void favour(const std::string& token, float logit) { logits.at(tokens_of(token).at(0)) = logit; }

  // Runs of tokens, as "FIRST..LAST".
  [[nodiscard]] Texts allowed_after(const std::string& said) const {
    std::vector<float> left = logits;
    rules.apply(left, tokens_of(said));
    Texts runs;
    const auto name = [](Token token) { return token < 256 ? std::to_string(token) : spelling_of({&token, 1}); };
    for (Token first = 0, end = 0; first < std::ssize(left); first = end + 1) {
      for (end = first; end < std::ssize(left) && left[end] != speech::kNever;) ++end;
      if (end > first) runs.push_back(name(first) + ".." + name(end - 1));
    }
    return runs;
  }

  speech::Rules rules{wordbook()->speech.tokens};
  std::vector<float> logits = std::vector<float>(wordbook()->config.vocabulary + 3);  // Some models are padded.
};

TEST_F(TokenRules, OpenWithATimestampWithinASecond) { EXPECT_EQ(allowed_after(""), Texts{"<|0.00|>..<|1.00|>"}); }

TEST_F(TokenRules, WantTextAfterASegmentOpens) {
  EXPECT_EQ(allowed_after("<|0.40|>"), Texts{"0..<|endoftext|>"});
  EXPECT_EQ(allowed_after("<|0.40|> one<|2.00|><|2.00|>"), Texts{"0..<|endoftext|>"});
}

TEST_F(TokenRules, CloseASegmentLaterThanItOpened) {
  EXPECT_EQ(allowed_after("<|0.40|> one"), (Texts{"0..<|endoftext|>", "<|0.42|>..<|30.00|>"}));
  EXPECT_EQ(allowed_after("<|0.40|> one<|30.00|><|30.00|> two"), Texts{"0..<|endoftext|>"});
}

TEST_F(TokenRules, EndOrOpenTheNextNoEarlierAfterASegmentCloses) {
  favour("<|endoftext|>", 10);
  EXPECT_EQ(allowed_after("<|0.40|> one<|2.00|>"), (Texts{"<|endoftext|>..<|endoftext|>", "<|2.00|>..<|30.00|>"}));
}

TEST_F(TokenRules, ForceATimestampOnceTheyTogetherOutweighEveryWord) {
  favour(" one", std::log(1501.0F));
  EXPECT_EQ(allowed_after("<|0.00|> one"), (Texts{"0..<|endoftext|>", "<|0.02|>..<|30.00|>"}));
  favour(" one", std::log(1499.0F));
  EXPECT_EQ(allowed_after("<|0.00|> one"), Texts{"<|0.02|>..<|30.00|>"});
}

TEST_F(TokenRules, SuppressSomeTokensAlwaysAndOthersAtFirst) {
  rules = {rules.special, {'('}, {' ', rules.special.end}, false};
  EXPECT_EQ(allowed_after(""), (Texts{"0..31", "33..39", "41.. ¿"}));
  EXPECT_EQ(allowed_after(" one"), (Texts{"0..39", "41..<|endoftext|>"}));
}

TEST(Annotations, AreBracketsAndNotesButNotTheMarksOfASentence) {
  const std::vector<Token> tokens = speech::annotation_tokens(*wordbook()->tokenizer);
  for (const char* mark : {"(", " (", "]", "♪", " -"})
    EXPECT_THAT(tokens, testing::Contains(tokens_of(mark).at(0))) << mark;
  for (const char* mark : {" ", "-", "'", ".", ",", "?", " ¿", "「"}) {
    EXPECT_THAT(tokens, testing::Not(testing::Contains(tokens_of(mark).at(0)))) << mark;
  }
}

}  // namespace
}  // namespace surefoot::test
