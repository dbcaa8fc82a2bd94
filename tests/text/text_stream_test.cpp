#include "text/text_stream.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "support/support.h"

namespace surefoot {
namespace {

using Texts = std::vector<std::string>;

// What each push gives out, and then what finish does.
Texts chunks_of(const Texts& stop_strings, const Texts& pushes) {
  TextStream stream(stop_strings);
  Texts chunks;
  for (const std::string& bytes : pushes) chunks.push_back(stream.push(bytes));
  chunks.push_back(stream.finish());
  return chunks;
}

TEST(TextStream, NeverSplitsACharacter) {
  EXPECT_EQ(chunks_of({}, {"\xf0", "\x9f", "\x8e", "\x84"}), (Texts{"", "", "", "\U0001f384", ""}));
  EXPECT_EQ(chunks_of({}, {"a\xf0", "\x9f"}), (Texts{"a", "", "\ufffd"}));
}

// The examples of the Unicode Standard's section 3.9, "U+FFFD Substitution of Maximal Subparts".
TEST(TextStream, ReplacesBadBytesAsUnicodeRecommends) {
  const auto repaired = [](const std::string& bytes) {
    std::string text = chunks_of({}, {bytes}).front();
    for (size_t at = 0; (at = text.find("\ufffd")) != std::string::npos;) text.replace(at, 3, "?");
    return text;
  };
  EXPECT_EQ(repaired("\xc0\xaf\xe0\x80\xbf\xf0\x81\x82\x41"), "????????A");
  EXPECT_EQ(repaired("\xed\xa0\x80\xed\xbf\xbf\xed\xaf\x41"), "????????A");
  EXPECT_EQ(repaired("\xf4\x91\x92\x93\xff\x41\x80\xbf\x42"), "?????A??B");
  EXPECT_EQ(repaired("\xe1\x80\xe2\xf0\x91\x92\xf1\xbf\x41"), "????A");
}

TEST(TextStream, HoldsBackOnlyWhatMayStartAStopString) {
  EXPECT_EQ(chunks_of({"END"}, {"an E", "N", "TRY E"}), (Texts{"an ", "", "ENTRY ", "E"}));
  EXPECT_EQ(chunks_of({"END"}, {"an E", "ND of", " it"}), (Texts{"an ", "", "", ""}));
  EXPECT_EQ(chunks_of({"é!"}, {"a\xc3", "\xa9", "!"}), (Texts{"a", "", "", ""}));
}

TEST(TextStream, EndsAtTheEarliestStopStringHoweverTheBytesAreCut) {
  std::mt19937 random(3);
  const auto letters = [&](size_t count) {
    std::string text;
    while (count-- > 0) text += std::array{"a", "b", "é", "è"}[random() % 4];
    return text;
  };
  for (int round = 0; round < 5000; ++round) {
    const Texts stops = {letters(1 + random() % 5), letters(2 + random() % 2)};
    const std::string text = letters(random() % 20);
    TextStream stream(stops);
    std::string shown;
    for (size_t at = 0, length = 0; at < text.size(); at += length) {
      length = 1 + random() % 4;
      shown += stream.push(text.substr(at, length));
    }
    shown += stream.finish();
    const size_t earliest = std::min(text.find(stops[0]), text.find(stops[1]));
    ASSERT_EQ(shown, text.substr(0, earliest));
    ASSERT_EQ(stream.stopped(), earliest != std::string::npos);
  }
}

TEST(TextStream, RefusesStopStringsThatAreNotText) {
  EXPECT_EQ(test::error_of(SF_ERROR_ARGUMENT, [] { chunks_of({""}, {}); }), "a stop string is empty");
  EXPECT_EQ(test::error_of(SF_ERROR_ARGUMENT, [] { chunks_of({"a\xff"}, {}); }),
            "a stop string is not valid UTF-8 at byte 1");
}

}  // namespace
}  // namespace surefoot
