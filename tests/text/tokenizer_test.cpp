#include "text/tokenizer.h"

#include <gtest/gtest.h>

#include <random>

#include "base/unicode.h"
#include "checkpoint/vocabulary_builder.h"
#include "support/support.h"
#include "text/samples.h"
#include "text/word_splitter.h"

namespace surefoot {
namespace {

using Pieces = std::vector<std::string>;
using test::error_of;
using test::pieces_of;

constexpr Token kMarker = 1;
constexpr Token kTag = 2;

// A special token that merges could build too, and an ordinary added one.
Vocabulary small_vocabulary() {
  VocabularyBuilder builder({"<unk>", "<|a|>", "<b>", "▁", "a", "b", "<", "|", ">", "<|", "|>", "<|a", "ab", "▁a", "aa",
                             "ba", "<0xC3>", "<0xA9>"},
                            "small");
  for (const char* merge : {"< |", "| >", "<| a", "<|a |>", "a b", "a a", "▁ a"}) builder.add_merge(merge);
  builder.added(0).special = true;
  builder.added(kMarker).special = true;
  builder.added(kTag);
  return std::move(builder).finish();
}

TEST(Tokenizer, MergesByRankAndThenFromTheLeft) {
  const Tokenizer tokenizer(small_vocabulary());
  EXPECT_EQ(pieces_of(tokenizer, {{" aab"}}), (Pieces{"▁a", "ab"}));
  EXPECT_EQ(pieces_of(tokenizer, {{"aaa"}}), (Pieces{"aa", "a"}));
  EXPECT_EQ(pieces_of(tokenizer, {}), Pieces{});
}

TEST(Tokenizer, MergesAVeryLongWordAsOne) {
  // Each merge needs only those before it, so they can be applied to the whole word one after another.
  const std::vector<std::pair<std::string, std::string>> merges = {
      {"a", "a"}, {"b", "a"}, {"aa", "aa"}, {"a", "b"}, {"ba", "ab"}, {"b", "b"}, {"aaaa", "aaaa"}, {"bb", "aa"}};
  Pieces pieces = {"a", "b"};
  for (const auto& [left, right] : merges) pieces.push_back(left + right);
  VocabularyBuilder builder(pieces, "two letters");
  for (const auto& [left, right] : merges) builder.add_merge(left, right);
  const Tokenizer tokenizer(std::move(builder).finish());

  std::mt19937 random;
  for (const unsigned rarity : {2U, 20U, 100'000U}) {
    for (const size_t length : {4096U, 4097U, 30'011U}) {
      std::string word;
      Pieces expected;
      while (word.size() < length) word += expected.emplace_back(random() % rarity == 0 ? "b" : "a");
      for (const auto& [left, right] : merges) {
        for (const std::string& piece : std::exchange(expected, {})) {
          if (!expected.empty() && expected.back() == left && piece == right) {
            expected.back() += piece;
          } else {
            expected.push_back(piece);
          }
        }
      }
      EXPECT_TRUE(pieces_of(tokenizer, {{word}}) == expected) << rarity << ", " << length;
    }
  }
}

TEST(Tokenizer, LetsAWordsLastLetterDecideItsFirstToken) {
  // Each letter merges with the next, and the further right the sooner. So the word is paired off from its end.
  constexpr size_t kLetters = 9001;
  Pieces pieces(kLetters);
  for (size_t i = 0; i < kLetters; ++i) append_character(static_cast<char32_t>(0x4e00 + i), pieces[i]);
  for (size_t i = 0; i + 1 < kLetters; ++i) pieces.push_back(pieces[i] + pieces[i + 1]);
  VocabularyBuilder builder(pieces, "chain");
  for (size_t i = kLetters - 1; i > 0; --i) builder.add_merge(pieces[i - 1], pieces[i]);
  const Tokenizer tokenizer(std::move(builder).finish());

  for (const size_t length : {kLetters - 1, kLetters}) {
    std::string word;
    for (size_t i = 0; i < length; ++i) word += pieces[i];
    Pieces expected(length % 2, pieces[0]);
    for (size_t i = length % 2; i < length; i += 2) expected.push_back(pieces[kLetters + i]);
    EXPECT_TRUE(pieces_of(tokenizer, {{word}}) == expected) << length;
  }
}

TEST(Tokenizer, SpellsASpecialTokenOnlyFromMarkup) {
  Vocabulary vocabulary = small_vocabulary();
  vocabulary.prefers_whole_words = true;
  const Tokenizer tokenizer(vocabulary);
  const Pieces as_text = {"<|a", "|>"};
  EXPECT_EQ(pieces_of(tokenizer, {{"<|a|>", true}}), Pieces{"<|a|>"});
  EXPECT_EQ(pieces_of(tokenizer, {{"<|", true}, {""}, {"a|>", true}}), Pieces{"<|a|>"});
  EXPECT_EQ(pieces_of(tokenizer, {{"<|a|>"}}), as_text);
  EXPECT_EQ(pieces_of(tokenizer, {{"<|", true}, {"a"}, {"|>", true}}), as_text);
  EXPECT_EQ(pieces_of(tokenizer, {{"<"}, {"|a|>", true}}), as_text);
  EXPECT_EQ(pieces_of(tokenizer, {{"<|a|", true}, {">"}}), as_text);
}

TEST(Tokenizer, JoinsPartsAndFindsOrdinaryAddedTokensAnywhere) {
  const Tokenizer tokenizer(small_vocabulary());
  EXPECT_EQ(pieces_of(tokenizer, {{"a", true}, {"b<b><"}, {"b>", true}}), (Pieces{"ab", "<b>", "<b>"}));
}

TEST(Tokenizer, FindsTheTagsThatItIsGivenOnlyInMarkup) {
  for (const bool is_normalized : {false, true}) {
    // Merges could build the first tag, and the second stands for the HTML that Gemma lists.
    VocabularyBuilder builder({"<t>", "<b>", "tt", "<", "t", ">", "<t"}, "tags");
    builder.add_merge("< t");
    builder.add_merge("<t >");
    for (const Token token : {0, 1, 2}) builder.added(token).normalized = is_normalized;
    const Tokenizer tokenizer(std::move(builder).finish());
    const std::set<Token> tags = tokenizer.tags_in("{{ '<t>' + tt }}");
    EXPECT_EQ(tags, std::set<Token>{0});

    EXPECT_EQ(tokenizer.encode({{"<t>", true}, {"<t><b>tt"}}, tags), (std::vector<Token>{0, 6, 5, 1, 2}));
    EXPECT_EQ(tokenizer.encode({{"<t", true}, {">"}}, tags), (std::vector<Token>{6, 5}));
    EXPECT_EQ(tokenizer.encode({{"<t><b>"}}), (std::vector<Token>{0, 1}));
  }
}

TEST(Tokenizer, FallsBackToBytesThatAreListedAsAddedTokens) {
  VocabularyBuilder builder({"<0xC3>", "<0xA9>"}, "bytes");
  builder.vocabulary().byte_fallback = true;
  for (const Token token : {0, 1}) builder.added(token);
  EXPECT_EQ(pieces_of(Tokenizer(std::move(builder).finish()), {{"é"}}), (Pieces{"<0xC3>", "<0xA9>"}));
}

TEST(Tokenizer, HonoursTheFlagsOfAddedTokens) {
  const auto with = [](bool AddedToken::* flag, const char* text) {
    Vocabulary vocabulary = small_vocabulary();
    vocabulary.added_tokens[kTag].*flag = true;
    return pieces_of(Tokenizer(vocabulary), {{text}});
  };
  EXPECT_EQ(with(&AddedToken::strips_left, "b \u3000<b> b"), (Pieces{"b", "<b>", "▁", "b"}));
  EXPECT_EQ(with(&AddedToken::strips_right, "b <b>\n b"), (Pieces{"b", "▁", "<b>", "b"}));
  EXPECT_EQ(with(&AddedToken::whole_word, "<b> b<b>"), (Pieces{"<b>", "▁", "b", "<", "b", ">"}));
}

TEST(Tokenizer, PutsSpacesWhereItsSchemeSays) {
  const auto spaced = [](SpacePrefix prefix) {
    Vocabulary vocabulary = small_vocabulary();
    vocabulary.space_prefix = prefix;
    const Tokenizer tokenizer(vocabulary);
    std::string bytes;
    for (const Token token : tokenizer.encode({{"a<|a|>a<|a|> a<|a|>", true}})) bytes += tokenizer.bytes(token);
    return bytes;
  };
  EXPECT_EQ(spaced(SpacePrefix::kNone), "a<|a|>a<|a|> a<|a|>");
  EXPECT_EQ(spaced(SpacePrefix::kEvery), " a<|a|> a<|a|>  a<|a|>");
  EXPECT_EQ(spaced(SpacePrefix::kEveryWithout), " a<|a|> a<|a|> a<|a|>");
  EXPECT_EQ(spaced(SpacePrefix::kFirstWithout), " a<|a|>a<|a|> a<|a|>");
}

TEST(Tokenizer, TakesAWholeWordOnlyWhereTheVocabularyPrefersIt) {
  Vocabulary vocabulary = small_vocabulary();
  EXPECT_EQ(pieces_of(Tokenizer(vocabulary), {{"ba"}}), (Pieces{"b", "a"}));
  vocabulary.prefers_whole_words = true;
  EXPECT_EQ(pieces_of(Tokenizer(vocabulary), {{"ba"}}), Pieces{"ba"});
}

TEST(Tokenizer, FallsBackOnBytesAndThenOnTheUnknownToken) {
  Vocabulary vocabulary = small_vocabulary();
  EXPECT_EQ(pieces_of(Tokenizer(vocabulary), {{"aééb"}}), Pieces{"ab"});
  vocabulary.unknown = 0;
  EXPECT_EQ(pieces_of(Tokenizer(vocabulary), {{"éé"}}), (Pieces{"<unk>", "<unk>"}));
  vocabulary.fuses_unknown = vocabulary.byte_fallback = true;
  EXPECT_EQ(pieces_of(Tokenizer(vocabulary), {{"éüü"}}), (Pieces{"<0xC3>", "<0xA9>", "<unk>"}));
}

TEST(Tokenizer, KnowsNothingOfIdsOutsideTheVocabulary) {
  const Tokenizer tokenizer(small_vocabulary());
  const std::vector<Token> tokens = {-1, kMarker, static_cast<Token>(tokenizer.size())};
  EXPECT_EQ(tokenizer.decode(tokens), "<|a|>");
  EXPECT_TRUE(tokenizer.is_special(kMarker));
  for (const Token token : {tokens[0], kTag, tokens[2]}) EXPECT_FALSE(tokenizer.is_special(token));
}

TEST(Tokenizer, SaysWhereTextIsNotUtf8) {
  const Tokenizer tokenizer(small_vocabulary());
  for (const char* bad : {"\xe9t", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x96"}) {
    EXPECT_EQ(error_of(SF_ERROR_ARGUMENT, [&] { (void)tokenizer.encode({{"é"}, {bad}}); }),
              "the text is not valid UTF-8 at byte 2");
  }
}

TEST(Nfc, OrdersAndComposesMarks) {
  EXPECT_EQ(composed("e\u0301 \u212b d\u0307\u0323 \u1112\u1161\u11ab \u0958"), "é Å \u1e0d\u0307 한 \u0915\u093c");
  EXPECT_EQ(composed("\uac00\u11a7"), "\uac00\u11a7");
}

TEST(Nfc, OrdersAVeryLongRunOfMarks) {
  std::string mixed;
  std::string below;
  std::string above;
  for (int i = 0; i < 100'000; ++i) {
    mixed += "\u0301\u0323";
    below += "\u0323";
    above += "\u0301";
  }
  EXPECT_TRUE(composed(mixed) == below + above);
}

Pieces words_of(const std::vector<WordPattern>& patterns, std::string_view text) {
  Pieces words;
  const WordSplitter splitter(patterns);
  WordSplitter::Run(splitter, text.size(), [&](std::string_view word) { words.emplace_back(word); }).split(text);
  return words;
}

TEST(WordSplitter, CutsAsOnigurumaWould) {
  EXPECT_EQ(words_of({{R"(\s+)"}}, "a\u0085\u3000b\u180ec"), (Pieces{"a", "\u0085\u3000", "b\u180ec"}));
  EXPECT_EQ(words_of({{R"([^\s]+)", true}}, "a\u180e b"), (Pieces{"a\u180e", "b"}));
  EXPECT_EQ(words_of({{"(?i:'s)"}}, "a'Sb'ſc"), (Pieces{"a", "'S", "b", "'ſ", "c"}));
  EXPECT_EQ(words_of({{R"(\p{Han}+)"}}, "語。語"), (Pieces{"語", "。", "語"}));
  EXPECT_EQ(words_of({{"a$"}}, "aa\nb"), (Pieces{"a", "a", "\nb"}));
  EXPECT_EQ(words_of({{"(?=é)"}}, "éaéé"), (Pieces{"éa", "é", "é"}));
  EXPECT_EQ(words_of({{R"(\p{N})"}, {" [a-z]+"}}, "a b12 c"), (Pieces{"a", " b", "1", "2", " c"}));
}

TEST(WordSplitter, RefusesWhatItWouldReadDifferently) {
  for (const char* pattern : {R"(\h)", R"(\w)", R"(\C)", R"(a\K)", R"((a)\1)", "[a[b]]", "[a&&b]", "a{1,3}+", "a{,3}",
                              "(?m:.)", "(*ACCEPT)", "(", "[", "\\", R"(\p{L)", R"(\p{Nonsense})", "\xff"}) {
    EXPECT_TRUE(
        error_of(SF_ERROR_UNSUPPORTED, [&] { words_of({{pattern}}, ""); }).starts_with("the tokenizer's pattern"))
        << pattern;
  }
  error_of(SF_ERROR_LIMIT, [] { words_of({{std::string(10'000, 'a')}}, ""); });
}

TEST(WordSplitter, GivesUpOnAPatternThatBacktracksWithoutEnd) {
  error_of(SF_ERROR_LIMIT, [] { words_of({{R"((a|aa)+\d)"}}, std::string(200, 'a') + "!1"); });
}

}  // namespace
}  // namespace surefoot
