#include "speech/words.h"

#include "speech/scripted_whisper.h"

namespace surefoot::test {
namespace {

class Words : public ScriptedWhisper {
 protected:
  Words() { options.timestamps = speech::Timestamps::kWords; }

  Texts words_in(const std::string& text, const std::string& language) {
    transcribe(babble(29), {{.readings = {"<|0.00|>" + text + "<|29.00|>"}, .language = language}});
    Texts texts;
    for (const speech::Word& word : segments.at(0).words) texts.push_back(word.text);
    return texts;
  }
};

TEST_F(Words, AreTimedByWhereTheHeadsLook) {
  transcribe(babble(4), {{.readings = {"<|0.00|> one two<|1.00|><|1.00|> three four<|3.00|>"},
                          .token_times = {0, 0.5, 1.1, 1.5, 2.3}}});
  EXPECT_EQ(timed_words(), (Texts{"0-50: one", "50-110: two", "110-150: three", "150-230: four"}));
  EXPECT_EQ(timed_segments(), (Texts{"0-110: one two", "110-230: three four"}));
  EXPECT_NEAR(segments[1].words[1].probability, 0.5, 1e-5);
}

TEST_F(Words, LastNeitherThroughTheirPunctuationNorThroughThePauseBeforeASentence) {
  transcribe(babble(9),
             {{.readings = {"<|0.00|> one two. three four<|7.00|>"}, .token_times = {0, 0.4, 0.8, 1.2, 6, 6.4}}});
  EXPECT_EQ(timed_words(), (Texts{"0-40: one", "40-80: two.", "520-600: three", "600-640: four"}));
}

TEST_F(Words, TakeThePunctuationAroundThem) {
  options.keep_annotations = true;
  EXPECT_EQ(words_in(" ¿one? two's, (three) é-la !", "es"), (Texts{" ¿one?", " two's,", " (three)", " é-la !"}));
  EXPECT_EQ(words_in(" one (£5)", "en"), (Texts{" one", " (£5)"}));
}

TEST_F(Words, AreCharactersWhereNoSpacesAreWritten) {
  EXPECT_EQ(words_in("你好，「GPU」42个", "zh"), (Texts{"你", "好，", "「GPU」", "42", "个"}));
  options.translate = true;
  EXPECT_EQ(words_in(" naïve one", "zh"), (Texts{" naïve", " one"}));
}

TEST_F(Words, RunNeitherIntoTheNextWindowNorPastTheEnd) {
  transcribe(babble(4), {{.readings = {"<|0.00|> one two<|1.00|><|1.00|> thr"}, .token_times = {0, 0.7, 1.4}},
                         {.readings = {"<|0.00|> three four<|3.00|>"}, .token_times = {0, 1, 9}}});
  ASSERT_EQ(timed_words().size(), 4U);
  EXPECT_EQ(timed_words()[1], "70-98: two");
  EXPECT_EQ(timed_words()[2], "100-200: three");
  EXPECT_LE(segments.back().end, 400);
}

TEST_F(Words, FitIntoTheShortestRecording) {
  options.hear_silence = true;
  transcribe(silence(0.01), {{{"<|0.00|> one two<|3.00|>"}}});
  EXPECT_EQ(timed_words(), (Texts{"0-0: one", "0-0: two"}));
}

using Subtitles = ScriptedWhisper;

TEST_F(Subtitles, AreCutBetweenWordsAtTheirLimit) {
  options.max_segment_length = 7;
  transcribe(babble(9), {{{"<|0.00|> one two three overlong four<|9.00|>"}}});
  EXPECT_EQ(timed_segments(), (Texts{"0-80: one two", "80-120: three", "120-480: overlong", "480-520: four"}));
  EXPECT_EQ(timed_words(), Texts{});
}

TEST_F(Subtitles, CountCharactersAndNeverSplitOne) {
  options.max_segment_length = 10;
  transcribe(babble(29),
             {{.readings = {"<|0.00|>广州市房地产中介协会分析真っ昼間なのに🎄の外れ<|29.00|>"}, .language = "zh"}});
  Texts texts;
  for (const speech::Segment& segment : segments) texts.push_back(segment.text);
  EXPECT_EQ(texts, (Texts{"广州市房地产中介协会", "分析真っ昼間なのに🎄", "の外れ"}));
}

TEST(Segments, StayWholeWhereATimestampFallsInsideACharacterAndValidWhereOneIsCutOff) {
  const speech::Script script{*wordbook()->tokenizer, wordbook()->speech.tokens};
  speech::Line tokens = tokens_of("<|0.00|>你好<|2.00|><|2.00|>吗<|3.00|>");
  const speech::Line pair = tokens_of("<|1.00|><|1.00|>");
  tokens.insert(tokens.begin() + 5, pair.begin(), pair.end());
  tokens.erase(tokens.end() - 2);
  const speech::Cut cut = speech::cut_at_timestamps(tokens, 3000, script);
  ASSERT_EQ(cut.segments.size(), 2U);
  EXPECT_EQ(cut.segments[0].text, "你好");
  EXPECT_EQ(cut.segments[0].end, 200);
  EXPECT_EQ(cut.segments[1].text, "\uFFFD");
}

}  // namespace
}  // namespace surefoot::test
