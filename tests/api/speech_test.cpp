#include "surefoot/speech.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <set>
#include <thread>

#include "api/chat_rig.h"
#include "api/toy_whisper.h"

namespace surefoot::test {
namespace {

// A tone that comes and goes as syllables do, the same in each channel.
std::vector<int16_t> beeps(double seconds, uint32_t rate = 16000, uint32_t channels = 1) {
  std::vector<int16_t> samples(std::lround(seconds * rate) * channels);
  for (size_t frame = 0; frame < samples.size() / channels; ++frame) {
    const double time = static_cast<double>(frame) / rate;
    const double level = std::fmod(time, 0.4) < 0.2 ? 0 : 9000 * std::sin(time * (1500 + (10 * time)));
    std::fill_n(&samples[frame * channels], channels, static_cast<int16_t>(level));
  }
  return samples;
}

template <typename Sample>
sf_audio audio_of(const std::vector<Sample>& samples, uint32_t rate = 16000, uint32_t channels = 1) {
  sf_audio audio = SF_AUDIO_INIT;
  audio.samples = samples.data();
  audio.frames = samples.size() / channels;
  audio.sample_rate = rate;
  audio.channels = channels;
  if (std::is_integral_v<Sample>) audio.format = sizeof(Sample) == 2 ? SF_SAMPLES_S16 : SF_SAMPLES_S32;
  return audio;
}

// A transcriber, and what it reports. Every segment is checked against what speech.h promises.
struct Listening {
  explicit Listening(sf_model* model, const std::function<void(sf_transcriber_options&)>& adjust = {}) {
    sf_transcriber_options options = SF_TRANSCRIBER_OPTIONS_INIT;
    options.temperature_step = 0;
    options.user_data = this;
    options.on_segment = [](void* self, const sf_segment* segment) { static_cast<Listening*>(self)->take(*segment); };
    options.on_progress = [](void* self, uint64_t done, uint64_t total) {
      static_cast<Listening*>(self)->progress.emplace_back(done, total);
    };
    options.on_event = [](void* self, const sf_event* event) {
      static_cast<Listening*>(self)->events.emplace_back(event->code);
    };
    if (adjust) adjust(options);
    created = sf_transcriber_create(model, &options, &transcriber);
  }

  ~Listening() { sf_transcriber_free(transcriber); }
  Listening(const Listening&) = delete;
  Listening& operator=(const Listening&) = delete;

  void take(const sf_segment& segment) {
    const auto pass = [&](double time) { EXPECT_LE(std::exchange(latest, time), time); };
    std::string joined;
    pass(segment.start);
    for (const sf_word* word : std::span(segment.words, segment.word_count)) {
      pass(word->start);
      pass(word->end);
      EXPECT_TRUE(word->probability > 0 && word->probability <= 1);
      joined += word->text;
    }
    pass(segment.end);
    EXPECT_LE(segment.end, info().audio_seconds);
    EXPECT_TRUE(segment.word_count == 0 || joined == segment.text);
    words += segment.word_count;
    segments.push_back(
        formatted("{} {} {} {}", segment.start, segment.end, segment.mean_log_probability, segment.text));
    if (after_segment) after_segment();
  }

  [[nodiscard]] sf_status push(const sf_audio& audio) const { return sf_transcriber_push(transcriber, &audio); }

  Strings transcribe(const sf_audio& audio) {
    EXPECT_OK(push(audio));
    EXPECT_OK(sf_transcriber_flush(transcriber));
    return segments;
  }

  [[nodiscard]] const sf_transcriber_info& info() const {
    const sf_transcriber_info* own = nullptr;
    if (sf_transcriber_get_info(transcriber, &own) != SF_OK) throw std::runtime_error(sf_last_error());
    return *own;
  }

  sf_transcriber* transcriber = nullptr;
  sf_status created;
  Strings segments;
  Strings events;
  size_t words = 0;
  double latest = 0;
  std::vector<std::pair<uint64_t, uint64_t>> progress;
  std::function<void()> after_segment;
};

class Speech : public ChatRig {
 protected:
  void SetUp() override {
    ASSERT_EQ(sf_model_load(to_utf8(write_toy_whisper(folder)).c_str(), &model_options, &model), SF_OK)
        << sf_last_error();
  }

  std::vector<int16_t> brief = beeps(3);
};

#define EXPECT_REFUSED(call, status, part) \
  EXPECT_EQ(call, status);                 \
  EXPECT_TRUE(last_error_has(part)) << sf_last_error()

TEST_F(Speech, IsTheSameInEverySampleFormatAndChannelCount) {
  const Strings expected = Listening(model).transcribe(audio_of(brief));
  ASSERT_FALSE(expected.empty());
  std::vector<float> floats;
  std::vector<int32_t> wide;
  for (const int16_t sample : brief) {
    floats.push_back(static_cast<float>(sample) / 32768);
    wide.insert(wide.end(), {0, sample * 2 * 65536});
  }
  EXPECT_EQ(Listening(model).transcribe(audio_of(floats)), expected);
  EXPECT_EQ(Listening(model).transcribe(audio_of(wide, 16000, 2)), expected);
  EXPECT_EQ(Listening(model).transcribe(audio_of(beeps(3, 16000, 256), 16000, 256)), expected);
}

TEST_F(Speech, TakesAnyRateAndOneThatChanges) {
  Listening listening(model);
  for (const uint32_t rate : {1000, 8000, 11025, 44100, 768000})
    EXPECT_OK(listening.push(audio_of(beeps(2, rate), rate)));
  EXPECT_FALSE(listening.transcribe(audio_of(brief)).empty());
  EXPECT_EQ(listening.info().audio_seconds, 13);
}

TEST_F(Speech, DoesNotDependOnHowTheAudioIsCut) {
  const std::vector<int16_t> samples = beeps(64, 22050, 2);
  const auto with_words = [](sf_transcriber_options& own) { own.timestamps = SF_TIMESTAMPS_WORDS; };
  Listening pieces(model, with_words);
  sf_audio piece = audio_of(samples, 22050, 2);
  for (size_t first = 0, size = 0; first < samples.size() / 2; first += size, size = ((size * 7) + 1) % 40009) {
    piece.samples = &samples[2 * first];
    piece.frames = std::min(size, (samples.size() / 2) - first);
    EXPECT_OK(pieces.push(piece));
  }
  EXPECT_FALSE(pieces.segments.empty());
  EXPECT_OK(sf_transcriber_flush(pieces.transcriber));
  EXPECT_EQ(pieces.segments, Listening(model, with_words).transcribe(audio_of(samples, 22050, 2)));
  EXPECT_GE(pieces.words, pieces.segments.size());
}

TEST_F(Speech, KeepsItsPromisesWhateverTheModelSamples) {
  const std::vector<int16_t> samples = beeps(33);
  std::set<Strings> transcripts;
  for (const uint64_t seed : {0, 1, 2, 3, 0}) {
    transcripts.insert(Listening(model, [&](sf_transcriber_options& own) {
                         own.timestamps = SF_TIMESTAMPS_WORDS;
                         own.temperature = 1;
                         own.max_segment_length = 3;
                         own.seed = seed;
                       }).transcribe(audio_of(samples)));
  }
  EXPECT_EQ(transcripts.size(), 4U);
}

TEST_F(Speech, SurvivesSamplesThatAreHugeOrNoNumbers) {
  std::vector<float> samples(brief.begin(), brief.end());
  samples[5000] = NAN;
  samples[6000] = INFINITY;
  samples[7000] = 3e38F;
  EXPECT_FALSE(Listening(model).transcribe(audio_of(samples)).empty());
}

TEST_F(Speech, ReportsProgressThatRisesToTheLength) {
  Listening listening(model);
  listening.transcribe(audio_of(beeps(61.005)));
  ASSERT_GE(listening.progress.size(), 4U);
  EXPECT_THAT(listening.progress.front(), testing::Pair(0, 61005));
  EXPECT_THAT(listening.progress.back(), testing::Pair(61005, 61005));
  listening.transcribe(audio_of(brief));
  EXPECT_TRUE(std::ranges::is_sorted(listening.progress));
  EXPECT_THAT(listening.progress.back(), testing::Pair(64005, 64005));
}

TEST_F(Speech, DescribesItselfAndOutlivesItsModel) {
  const std::string prompt(100, 'x');
  Listening listening(model, [&](sf_transcriber_options& own) { own.prompt = prompt.c_str(); });
  EXPECT_EQ(listening.events, Strings{"prompt_cut"});
  EXPECT_EQ(listening.info().language, nullptr);
  close();
  listening.transcribe(audio_of(brief));
  const sf_transcriber_info& info = listening.info();
  ASSERT_NE(info.language, nullptr);
  EXPECT_THAT(info.language, testing::MatchesRegex("[a-z][a-z][a-z]?"));
  EXPECT_THAT(info.device, testing::StartsWith("cpu:"));
  EXPECT_TRUE(info.windows > 0 && info.encoder_seconds > 0 && info.decoder_seconds > 0);
}

TEST_F(Speech, StopsWhenCancelledAndLeavesTheModelSound) {
  const std::vector<int16_t> samples = beeps(95);
  const Strings whole = Listening(model).transcribe(audio_of(samples));
  sf_cancel* cancel = nullptr;
  EXPECT_OK(sf_cancel_create(&cancel));
  Listening listening(model, [&](sf_transcriber_options& own) { own.cancel = cancel; });
  listening.after_segment = [&] { sf_cancel_raise(cancel); };
  EXPECT_EQ(listening.push(audio_of(samples)), SF_CANCELLED);
  ASSERT_LT(listening.segments.size(), whole.size());
  EXPECT_TRUE(std::equal(listening.segments.begin(), listening.segments.end(), whole.begin()));
  sf_cancel_reset(cancel);
  sf_cancel_free(cancel);
  EXPECT_REFUSED(sf_transcriber_flush(listening.transcriber), SF_ERROR_ARGUMENT, "make a new one");
  EXPECT_EQ(Listening(model).transcribe(audio_of(samples)), whole);
}

TEST_F(Speech, RefusesAudioFromItsOwnCallback) {
  Listening listening(model);
  listening.after_segment = [&] { EXPECT_EQ(listening.push(audio_of(brief)), SF_ERROR_ARGUMENT); };
  EXPECT_EQ(listening.transcribe(audio_of(brief)), Listening(model).transcribe(audio_of(brief)));
  EXPECT_FALSE(listening.segments.empty());
}

TEST_F(Speech, SharesAModelBetweenThreads) {
  const auto run = [&](double seconds) {
    return Listening(model, [](sf_transcriber_options& own) { own.beam_size = 3; })
        .transcribe(audio_of(beeps(seconds)));
  };
  const std::array alone = {run(3), run(9)};
  std::jthread other([&] { EXPECT_EQ(run(3), alone[0]); });
  EXPECT_EQ(run(9), alone[1]);
}

TEST_F(Speech, EvaluatesWithoutTranscribing) {
  Listening listening(model);
  EXPECT_OK(listening.push(audio_of(brief)));
  const Tokens tokens(49, 7);
  std::vector<float> logits(2 * kToyVocabulary, NAN);
  const auto evaluate = [&](const sf_token* first, size_t count, size_t rows) {
    return sf_transcriber_evaluate(listening.transcriber, first, count, logits.data(), rows * kToyVocabulary);
  };
  EXPECT_OK(evaluate(nullptr, 0, 0));
  EXPECT_OK(evaluate(tokens.data(), 48, 2));
  EXPECT_TRUE(std::ranges::all_of(logits, [](float each) { return std::isfinite(each); }));
  EXPECT_REFUSED(evaluate(tokens.data(), 49, 1), SF_ERROR_CONTEXT_FULL, "context of 48");
  EXPECT_REFUSED(evaluate(tokens.data(), 1, 2), SF_ERROR_ARGUMENT, "rows");
  EXPECT_REFUSED(evaluate(tokens.data(), 1, 0), SF_ERROR_ARGUMENT, "one row");
  const sf_token unknown = kToyVocabulary;
  EXPECT_REFUSED(evaluate(&unknown, 1, 1), SF_ERROR_ARGUMENT, "a token");
  EXPECT_EQ(listening.transcribe(audio_of(std::vector<float>())), Listening(model).transcribe(audio_of(brief)));
}

TEST_F(Speech, NamesTheOptionThatIsWrong) {
  using Options = sf_transcriber_options;
  const auto expect_refused = [&](auto Options::* field, auto value, const char* part) {
    const Listening listening(model, [&](Options& own) { own.*field = value; });
    EXPECT_REFUSED(listening.created, SF_ERROR_ARGUMENT, part);
    EXPECT_EQ(listening.transcriber, nullptr);
  };
  expect_refused(&Options::size, 0U, "_INIT");
  expect_refused(&Options::language, "elvish", "elvish");
  expect_refused(&Options::prompt, "ab\xFF", "UTF-8 at byte 2");
  expect_refused(&Options::seed, -2, "seed");
  expect_refused(&Options::timestamps, 3, "timestamps");
  expect_refused(&Options::beam_size, 0, "beam_size must be from 1 to 16");
  expect_refused(&Options::best_of, 17, "best_of");
  expect_refused(&Options::max_segment_length, -1, "max_segment_length");
  expect_refused(&Options::temperature, NAN, "temperature");
  expect_refused(&Options::temperature_step, 1e-9F, "temperature step");
  expect_refused(&Options::compression_threshold, -1.0F, "compression_threshold");
  expect_refused(&Options::log_probability_threshold, 1.0F, "log_probability_threshold");
  expect_refused(&Options::no_speech_threshold, 2.0F, "no_speech_threshold");
}

TEST_F(Speech, NamesWhatIsWrongWithAudioAndThenGoesOn) {
  Listening listening(model);
  const auto expect_refused = [&](auto sf_audio::* field, auto value, sf_status status, const char* part) {
    sf_audio audio = audio_of(brief);
    audio.*field = value;
    EXPECT_REFUSED(listening.push(audio), status, part);
  };
  expect_refused(&sf_audio::size, 0U, SF_ERROR_ARGUMENT, "size");
  expect_refused(&sf_audio::samples, nullptr, SF_ERROR_ARGUMENT, "samples");
  expect_refused(&sf_audio::frames, SIZE_MAX, SF_ERROR_ARGUMENT, "frames");
  expect_refused(&sf_audio::sample_rate, 0U, SF_ERROR_LIMIT, "0 Hz");
  expect_refused(&sf_audio::channels, 0U, SF_ERROR_LIMIT, "0 channels");
  expect_refused(&sf_audio::format, 3, SF_ERROR_ARGUMENT, "format");
  expect_refused(&sf_audio::reserved, 1, SF_ERROR_ARGUMENT, "reserved");
  EXPECT_REFUSED(sf_transcriber_push(listening.transcriber, nullptr), SF_ERROR_ARGUMENT, "`audio` is NULL");
  EXPECT_REFUSED(sf_transcriber_flush(nullptr), SF_ERROR_ARGUMENT, "`transcriber` is NULL");
  EXPECT_REFUSED(sf_transcriber_push_file(listening.transcriber, nullptr), SF_ERROR_ARGUMENT, "`path` is NULL");
  EXPECT_NE(sf_transcriber_push_file(listening.transcriber, to_utf8(folder.write("notes.wav", "no audio")).c_str()),
            SF_OK);
  EXPECT_TRUE(last_error_has("notes.wav"));
  EXPECT_EQ(listening.transcribe(audio_of(brief)), Listening(model).transcribe(audio_of(brief)));
}

TEST_F(Speech, FromAFileIsAsFromItsSamplesAndSaysIfItIsCut) {
  const auto bytes = static_cast<uint32_t>(2 * brief.size());
  std::string wav = "RIFF" + bytes_of(bytes + 36) + "WAVEfmt ";
  for (const uint32_t word : {16, 0x10001, 16000, 32000, 0x100002}) wav += bytes_of(word);
  wav += "data" + bytes_of(bytes) + std::string(reinterpret_cast<const char*>(brief.data()), bytes);
  for (const bool is_cut : {false, true}) {
    if (is_cut) brief.resize(brief.size() / 2);
    const std::string file = to_utf8(folder.write("é.wav", wav.substr(0, 44 + (2 * brief.size()))));
    Listening listening(model);
    EXPECT_OK(sf_transcriber_push_file(listening.transcriber, file.c_str()));
    EXPECT_OK(sf_transcriber_flush(listening.transcriber));
    EXPECT_EQ(listening.segments, Listening(model).transcribe(audio_of(brief)));
    EXPECT_EQ(listening.events, Strings(is_cut ? 1 : 0, "audio_damaged"));

    sf_audio_file* reader = nullptr;
    EXPECT_OK(sf_audio_file_open(file.c_str(), nullptr, &reader));
    size_t frames = 0;
    sf_status status = SF_OK;
    for (const sf_audio* block = nullptr; (status = sf_audio_file_read(reader, &block)) == SF_OK && block != nullptr;) {
      frames += block->frames;
    }
    sf_audio_file_free(reader);
    EXPECT_EQ(frames, brief.size());
    EXPECT_EQ(status, is_cut ? SF_ERROR_CORRUPT : SF_OK);

    sf_audio_file_options opening = SF_AUDIO_FILE_OPTIONS_INIT;
    EXPECT_OK(sf_cancel_create(&opening.cancel));
    sf_cancel_raise(opening.cancel);
    EXPECT_EQ(sf_audio_file_open(file.c_str(), &opening, &reader), SF_CANCELLED);
    sf_cancel_free(opening.cancel);
  }
}

TEST_F(Speech, AndChatEachRefuseTheOthersModel) {
  const auto transcribes = [&] {
    const sf_model_info* info = nullptr;
    return sf_model_get_info(model, &info) == SF_OK ? info->transcribes : -1;
  };
  EXPECT_EQ(transcribes(), 1);
  EXPECT_REFUSED(sf_session_create(model, nullptr, &session), SF_ERROR_UNSUPPORTED, "cannot chat");
  open(random_model());
  EXPECT_EQ(transcribes(), 0);
  EXPECT_REFUSED(Listening(model).created, SF_ERROR_UNSUPPORTED, "cannot transcribe");
}

}  // namespace
}  // namespace surefoot::test
