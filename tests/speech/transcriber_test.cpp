#include "speech/transcriber.h"

#include <cmath>
#include <numbers>
#include <random>

#include "speech/scripted_whisper.h"
#include "support/support.h"

namespace surefoot::test {
namespace {

using testing::HasSubstr;

const std::string kEnglish = "<|startoftranscript|><|en|><|transcribe|>";
const std::string kSure = "<|0.00|> one two<|2.00|>";
const std::string kUnsure = "?<|0.00|> one two three four five one three<|2.00|>";

std::string repeated(const std::string& text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

std::vector<float> hiss(double seconds, float loudness) {
  std::vector<float> samples = silence(seconds);
  std::mt19937 random(1);
  for (float& sample : samples) sample = loudness * ((static_cast<float>(random()) * 0x1p-31F) - 1);
  return samples;
}

using Languages = ScriptedWhisper;

TEST_F(Languages, AreDetectedOnceInTheFirstSpeech) {
  const auto state =
      transcribe(babble(33), {{.readings = {kSure}, .language = "de"}, {.readings = {kSure}, .language = "fr"}});
  EXPECT_EQ(state.language, "de");
  EXPECT_NEAR(state.language_probability, 0.9, 1e-5);
  EXPECT_THAT(overheard.prompts, testing::Each(testing::EndsWith("<|startoftranscript|><|de|><|transcribe|>")));
}

TEST_F(Languages, AreNotSettledByAWindowWithoutSpeech) {
  const ScriptedWindow music{{kUnsure}, 0.9F, "nn"};
  EXPECT_EQ(transcribe(babble(3), {music}).language, "");
  EXPECT_EQ(transcribe(babble(33), {music, {.readings = {kSure}, .language = "fr"}}).language, "fr");
}

TEST_F(Languages, ThatAreUnsureGiveWayOnlyToLikelierOnes) {
  const auto heard = [](const char* language, float probability) {
    return ScriptedWindow{.readings = {kSure}, .language = language, .language_probability = probability};
  };
  const auto state =
      transcribe(babble(93), {heard("nn", 0.6F), heard("fr", 0.55F), heard("en", 0.85F), heard("de", 0.99F)});
  EXPECT_EQ(state.language, "en");
  EXPECT_THAT(overheard.prompts.at(1), HasSubstr("<|nn|>"));
  EXPECT_EQ(overheard.prompts.at(2), kEnglish);
}

TEST_F(Languages, GoByCodeNameOrLocale) {
  for (const auto& [given, code] : {std::pair("de", "de"),
                                    {"German", "de"},
                                    {"pt-BR", "pt"},
                                    {"nb_NO.UTF-8", "no"},
                                    {"Haitian Creole", "ht"},
                                    {"Flemish", "nl"},
                                    {"auto", "en"}}) {
    options.language = given;
    EXPECT_EQ(transcribe(babble(3), {{{kSure}}}).language, code);
    EXPECT_EQ(overheard.prompts, Texts{formatted("<|startoftranscript|><|{}|><|transcribe|>", code)});
  }
}

TEST_F(Languages, ThatTheModelLacksAreRefusedByName) {
  options.language = "klingon";
  EXPECT_THAT(error_of(SF_ERROR_ARGUMENT, [&] { start({}); }), HasSubstr("no language \"klingon\""));
  options.language = "cantonese";
  EXPECT_THAT(error_of(SF_ERROR_ARGUMENT, [&] { start({}); }), HasSubstr("does not know the language yue"));
}

TEST_F(Languages, AreTranslatedOnRequest) {
  options.translate = true;
  EXPECT_EQ(transcribe(babble(3), {{.readings = {kSure}, .language = "ja"}}).language, "ja");
  EXPECT_EQ(overheard.prompts, Texts{"<|startoftranscript|><|ja|><|translate|>"});
}

TEST_F(Languages, AreOnlyEnglishToAnEnglishModel) {
  multilingual = false;
  EXPECT_EQ(transcribe(babble(3), {{.readings = {kSure}, .language = "de"}}).language, "en");
  EXPECT_EQ(overheard.prompts, Texts{"<|startoftranscript|>"});
  EXPECT_EQ(timed_segments(), Texts{"0-200: one two"});
  options.language = "de";
  EXPECT_THAT(error_of(SF_ERROR_ARGUMENT, [&] { start({}); }), HasSubstr("knows only English"));
  options.language = "en";
  options.translate = true;
  EXPECT_THAT(error_of(SF_ERROR_ARGUMENT, [&] { start({}); }), HasSubstr("cannot translate"));
}

using Prompts = ScriptedWhisper;

TEST_F(Prompts, HoldTheUsersTextAndThenTheTranscript) {
  options.prompt = "  five\n";
  transcribe(babble(33), {{{kSure}}, {{kSure}}});
  EXPECT_EQ(overheard.prompts, (Texts{"<|startofprev|> five" + kEnglish, "<|startofprev|> five" + kSure + kEnglish}));
}

TEST_F(Prompts, ServeOnlyTheFirstSpeechOfIndependentWindows) {
  options.prompt = "five";
  options.independent_windows = true;
  transcribe(babble(63), {{{kUnsure}, 0.9F}, {{kSure}}, {{kSure}}});
  EXPECT_EQ(overheard.prompts, (Texts{"<|startofprev|> five" + kEnglish, "<|startofprev|> five" + kEnglish, kEnglish}));
}

TEST_F(Prompts, StayTextWhateverTheySpell) {
  const std::string text = " one<|endoftext|><|de|> two<|1.00|>";
  const speech::Script script{*wordbook()->tokenizer, wordbook()->speech.tokens};
  EXPECT_THAT(script.encode(text), testing::Each(testing::Lt(script.special.end)));
  options.prompt = text;
  transcribe(babble(3), {{{kSure}}});
  EXPECT_EQ(overheard.prompts, Texts{"<|startofprev|>" + text + kEnglish});
  EXPECT_EQ(timed_segments(), Texts{"0-200: one two"});
}

TEST_F(Prompts, KeepTheirLastTokensAndLeaveTheTextNoMoreThanTheContext) {
  options.prompt = repeated(" one", 50) + repeated(" two", 223);
  options.compression_threshold = INFINITY;
  transcribe(babble(3), {{{"<|0.00|>" + repeated(" la", 300)}}});
  EXPECT_EQ(overheard.prompts, Texts{"<|startofprev|>" + repeated(" two", 223) + kEnglish});
  EXPECT_EQ(timed_segments(), Texts{"0-300:" + repeated(" la", 448 - 227 - 1)});
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(events[0].code, "prompt_cut");
}

using Readings = ScriptedWhisper;

TEST_F(Readings, LeaveOutAnnotationsUnlessTheyAreWanted) {
  transcribe(babble(3), {{{"<|0.00|> one ( two)<|2.00|>"}}});
  EXPECT_EQ(timed_segments(), Texts{"0-300: one"});
  options.keep_annotations = true;
  transcribe(babble(3), {{{"<|0.00|> one ( two)<|2.00|>"}}});
  EXPECT_EQ(timed_segments(), Texts{"0-200: one ( two)"});
}

TEST_F(Readings, SearchSoManyBeamsOrSamples) {
  options.beam_size = 4;
  options.best_of = 3;
  transcribe(babble(3), {{{kSure}}});
  EXPECT_EQ(overheard.most_lines, 4U);
  options.temperature = 0.3F;
  transcribe(babble(3), {{{kSure}}});
  EXPECT_EQ(overheard.most_lines, 3U);
  EXPECT_EQ(timed_segments(), Texts{"0-200: one two"});
}

TEST_F(Readings, AreMadeAgainHotterWhileTheyAreUnsureOrRepeatThemselves) {
  transcribe(babble(3), {{{kUnsure, "<|0.00|>" + repeated(" la", 60), "<|0.00|> five<|1.00|>"}, 0.25F}});
  ASSERT_EQ(timed_segments(), Texts{"0-100: five"});
  EXPECT_FLOAT_EQ(segments[0].temperature, 0.4F);
  EXPECT_NEAR(segments[0].mean_log_probability, 0, 1e-5);
  EXPECT_NEAR(segments[0].no_speech_probability, 0.25, 1e-5);
}

TEST_F(Readings, ThatAllFailLeaveTheLikeliestWithoutALoopAndPromptNothing) {
  const std::string loop = "<|0.00|>" + repeated(" la", 60);
  const std::string likeliest = "?<|0.00|> one two three<|2.00|>";
  transcribe(babble(33), {{{loop, likeliest, kUnsure, kUnsure, kUnsure, loop}}, {{kSure}}});
  EXPECT_EQ(timed_segments().at(0), "0-200: one two three");
  EXPECT_FLOAT_EQ(segments.at(0).temperature, 0.2F);
  EXPECT_EQ(overheard.prompts.size(), 7U);
  EXPECT_EQ(overheard.prompts.back(), kEnglish);
}

TEST_F(Readings, AreMadeOnceWithoutAStep) {
  options.temperature_step = 0;
  transcribe(babble(3), {{{kUnsure}}});
  EXPECT_EQ(overheard.prompts.size(), 1U);
  EXPECT_NEAR(segments.at(0).mean_log_probability, 7 * std::log(0.1) / 10, 1e-5);
}

TEST_F(Readings, PromptTheNextWindowOnlyUpToHalfTheHottest) {
  transcribe(babble(33), {{{kUnsure, kUnsure, kSure}}, {{kSure}}});
  EXPECT_EQ(overheard.prompts.back(), "<|startofprev|>" + kSure + kEnglish);
  transcribe(babble(33), {{{kUnsure, kUnsure, kUnsure, kSure}}, {{kSure}}});
  EXPECT_EQ(overheard.prompts.back(), kEnglish);
}

TEST_F(Readings, AreDroppedOnlyWhereTheyAreDoubtfulAndTheModelHearsNoSpeech) {
  transcribe(babble(3), {{{"<|0.00|>" + repeated(" la", 60), kSure}, 0.7F}});
  EXPECT_EQ(timed_segments(), Texts{});
  transcribe(babble(3), {{{kUnsure}, 0.7F}});
  EXPECT_EQ(timed_segments(), Texts{});
  EXPECT_EQ(overheard.prompts.size(), 1U);
  transcribe(babble(3), {{{kSure}, 0.7F}});
  EXPECT_EQ(segments.size(), 1U);
  transcribe(babble(3), {{{kUnsure}, 0.5F}});
  EXPECT_EQ(segments.size(), 1U);
}

TEST_F(Readings, ThatAreSureOnlyOfTheirPromptAreDroppedWhereTheModelHearsNoSpeech) {
  transcribe(babble(33), {{{kSure}}, {{kSure, kUnsure}, 0.7F}});
  EXPECT_EQ(timed_segments(), Texts{"0-200: one two"});
  EXPECT_EQ(overheard.prompts.back(), kEnglish);
  transcribe(babble(33), {{{kSure}}, {{"<|0.00|> five<|2.00|>", kSure}, 0.7F}});
  EXPECT_EQ(timed_segments(), (Texts{"0-200: one two", "3000-3200: five"}));
}

using Loops = ScriptedWhisper;

TEST_F(Loops, ThatNoTemperatureEndsAreSaidOnceAndPromptNothing) {
  transcribe(babble(33), {{{"<|0.00|> one" + repeated(" two three", 150)}}, {{kSure}}});
  EXPECT_EQ(timed_segments(), (Texts{"0-3000: one two three", "3000-3200: one two"}));
  EXPECT_EQ(overheard.prompts.back(), kEnglish);
}

TEST_F(Loops, OfWholeSegmentsLeaveTheirAudioToTheNextWindow) {
  std::string reading;
  for (int second = 0; second < 20; ++second) reading += formatted("<|{}.00|> one two<|{}.00|>", second, second + 1);
  transcribe(babble(25), {{{reading}}, {{"<|0.00|> three<|24.00|>"}}});
  EXPECT_EQ(timed_segments(), (Texts{"0-100: one two", "100-2500: three"}));
}

TEST_F(Loops, AreNotCutInsideACharacter) {
  // The first two characters end in the same byte.
  transcribe(babble(3), {{{"<|0.00|>你" + repeated("加好", 30) + "<|2.00|>"}}});
  EXPECT_EQ(timed_segments(), Texts{"0-300:你加好"});
  transcribe(babble(3), {{{"<|0.00|>你" + repeated("好加", 30) + "<|2.00|>"}}});
  EXPECT_EQ(timed_segments(), Texts{"0-300:你好加"});
}

TEST_F(Loops, AreNotSeenInAFewRepeats) {
  transcribe(babble(3), {{{"<|0.00|> la la la la one<|2.00|>"}}});
  EXPECT_EQ(timed_segments(), Texts{"0-200: la la la la one"});
}

using Windows = ScriptedWhisper;

TEST_F(Windows, StartWhereTheLastWholeSegmentEnded) {
  const std::vector<float> samples = babble(50);
  transcribe(samples, {{{"<|0.20|> one<|9.00|><|10.00|> two<|25.00|><|26.00|> thr"}}, {{"<|1.00|> three<|8.00|>"}}});
  EXPECT_EQ(timed_segments(), (Texts{"20-900: one", "1000-2500: two", "2600-3300: three"}));
  EXPECT_EQ(overheard.prompts.back(), "<|startofprev|><|0.20|> one<|9.00|><|10.00|> two<|25.00|>" + kEnglish);
  Spectrogram rest = LogMel(80).of(std::span(samples).subspan(25 * kSampleRate));
  normalize(rest);
  EXPECT_TRUE(overheard.spectrograms.at(1).values == rest.values);
}

TEST_F(Windows, AreWholeSegmentsWithoutTimestamps) {
  options.timestamps = speech::Timestamps::kNone;
  transcribe(babble(34), {{{" one"}}, {{" two"}}});
  EXPECT_EQ(timed_segments(), (Texts{"0-3000: one", "3000-3400: two"}));
  EXPECT_EQ(overheard.prompts.front(), kEnglish + "<|notimestamps|>");
}

TEST_F(Windows, GiveNoBlankSegmentAndNoTimePastTheEnd) {
  transcribe(babble(4), {{{"<|0.00|> <|1.00|><|1.00|> one<|9.00|><|9.00|> two<|29.00|>"}}});
  EXPECT_EQ(timed_segments(), Texts{"100-400: one"});
}

TEST_F(Windows, WaitUntilTheyAreFullOrFlushedAndThenGoOn) {
  speech::Transcriber transcriber = start({{{kSure}}, {{kSure}}, {{kSure}}});
  const auto push = [&](double seconds) { transcriber.push({babble(seconds), kSampleRate, 1}); };
  push(30);
  EXPECT_EQ(segments.size(), 0U);
  push(4);
  EXPECT_EQ(segments.size(), 1U);
  transcriber.flush();
  transcriber.flush();
  push(3);
  transcriber.flush();
  EXPECT_EQ(timed_segments(), (Texts{"0-200: one two", "3000-3200: one two", "3400-3600: one two"}));
}

using Quiet = ScriptedWhisper;

TEST_F(Quiet, NeverReachesTheModel) {
  std::vector<float> hum = silence(10);
  for (size_t i = 0; i < hum.size(); ++i) hum[i] = static_cast<float>(0.5 * std::sin(static_cast<double>(i) * 0.0196));
  for (const std::vector<float>& samples : {silence(0), silence(0.005), silence(30), silence(65), hiss(35, 0.5F),
                                            hiss(10, 1e-4F), hum, silence(5) + hiss(9, 0.1F)}) {
    EXPECT_EQ(transcribe(samples, {}).language, "");
    EXPECT_EQ(timed_segments(), Texts{});
  }
}

TEST_F(Quiet, IncludesTheTonesOfATelephoneButNotSpeechOverThem) {
  for (const auto& [low, high, on, period] :
       {std::array{425, 425, 100, 500}, {440, 480, 200, 600}, {480, 620, 50, 100}}) {
    std::vector<float> tones = hiss(20, 1e-3F);
    for (size_t i = 0; i < tones.size(); ++i) {
      const double turns = 2 * std::numbers::pi * static_cast<double>(i) / kSampleRate;
      if (static_cast<int>(i / kHopSamples) % period >= on) continue;
      tones[i] += static_cast<float>(0.1 * (std::sin(low * turns) + std::sin(high * turns)));
    }
    transcribe(tones, {});
    std::ranges::transform(babble(5), tones, tones.begin(), std::plus());
    transcribe(tones, {{{kSure}}});
    EXPECT_EQ(segments.size(), 1U);
  }
}

TEST_F(Quiet, IncludesTypingButNotSpeechUnderIt) {
  std::vector<float> typing = hiss(20, 0.5F);
  for (size_t i = 0; i < typing.size(); ++i) typing[i] *= 0.002F + std::exp(-static_cast<float>(i % 3100) / 100);
  transcribe(typing, {});
  std::ranges::transform(babble(5), typing, typing.begin(), std::plus());
  transcribe(typing, {{{kSure}}});
  EXPECT_EQ(segments.size(), 1U);
}

TEST_F(Quiet, IsTakenOffBothEndsOfASegmentWhateverClicksInIt) {
  const std::vector<float> click = silence(0.5) + hiss(0.05, 0.3F) + silence(0.45);
  transcribe(click + silence(9) + babble(4) + silence(9) + click, {{{"<|0.00|> one<|24.00|>"}}});
  ASSERT_EQ(segments.size(), 1U);
  EXPECT_NEAR(static_cast<double>(segments[0].start), 1020 - 50, 10);
  EXPECT_NEAR(static_cast<double>(segments[0].end), 1400 + 50, 10);
}

TEST_F(Windows, AreHeardAlikeWhereFloatsHoldTheValuesOfIntegers) {
  std::vector<float> samples = babble(3);
  for (float& sample : samples) sample *= 32768 / 0.3F;
  transcribe(samples, {{{kSure}}});
  const std::vector<float> loud = overheard.spectrograms.at(0).values;
  for (float& sample : samples) sample /= 32768;
  transcribe(samples, {{{kSure}}});
  EXPECT_THAT(loud, testing::Pointwise(testing::FloatNear(1e-3F), overheard.spectrograms.at(0).values));
}

TEST_F(Quiet, ReachesTheModelOnRequest) {
  options.hear_silence = true;
  transcribe(silence(3), {{{kSure}}});
  EXPECT_EQ(timed_segments(), Texts{"0-200: one two"});
}

TEST_F(Quiet, AfterSpeechHasNoWordsInventedOverIt) {
  transcribe(babble(4) + silence(40), {{{"<|0.00|> one<|4.00|><|9.00|> two<|29.00|>"}}});
  EXPECT_EQ(timed_segments(), Texts{"0-400: one"});
}

TEST_F(Quiet, BeforeSpeechIsPassedOverAndStillCounts) {
  for (const int seconds : {10, 29, 70}) {
    transcribe(silence(seconds) + babble(4), {{{"<|0.50|> one<|2.00|>"}}});
    ASSERT_EQ(segments.size(), 1U);
    // The first syllable comes after 0.2 s, and levels are smoothed over 0.1 s.
    EXPECT_NEAR(static_cast<double>(segments[0].start), (100 * seconds) + 20, 10);
  }
}

}  // namespace
}  // namespace surefoot::test
