// Transcribers and audio files.

#include "surefoot/speech.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "api/boundary.h"
#include "audio/audio_file.h"
#include "base/path.h"
#include "base/unicode.h"
#include "speech/device_listener.h"
#include "speech/transcriber.h"

using namespace surefoot;
using namespace surefoot::api;

static_assert(offsetof(sf_transcriber_options, user_data) + sizeof(void*) == sizeof(sf_transcriber_options));

struct sf_transcriber {
  std::shared_ptr<const Model> model;
  Control control;
  speech::Transcriber transcriber;
  bool is_broken = false;  // It stopped in the middle of some audio.
  // What the caller's pointers lead to.
  std::string device;
  sf_transcriber_info info;
  CurrentUser user;
};

struct sf_audio_file {
  AudioFile file;
  sf_audio block;
  CurrentUser user;
};

namespace {

double seconds_of(speech::Hops time) { return static_cast<double>(time) * kHopSamples / kSampleRate; }

void hand_over_segment(const speech::Segment& segment, sf_segment_callback callback, void* user_data) {
  std::vector<sf_word> words;
  std::vector<const sf_word*> pointers;
  words.reserve(segment.words.size());
  pointers.reserve(segment.words.size());
  for (const speech::Word& word : segment.words) {
    words.push_back(
        {sizeof(sf_word), seconds_of(word.start), seconds_of(word.end), word.text.c_str(), word.probability});
    pointers.push_back(&words.back());
  }
  const sf_segment own{.size = sizeof own,
                       .start = seconds_of(segment.start),
                       .end = seconds_of(segment.end),
                       .text = segment.text.c_str(),
                       .words = pointers.data(),
                       .word_count = pointers.size(),
                       .mean_log_probability = segment.mean_log_probability,
                       .no_speech_probability = segment.no_speech_probability,
                       .temperature = segment.temperature};
  callback(user_data, &own);
}

template <typename Number>
Number within(Number value, Number least, Number most, const char* name) {
  if (value >= least && value <= most) return value;
  fail(SF_ERROR_ARGUMENT, "{} must be from {} to {}, not {}", name, least, most, value);
}

speech::Options transcriber_options(const sf_transcriber_options* given) {
  const sf_transcriber_options options = read_options(given, sf_transcriber_options SF_TRANSCRIBER_OPTIONS_INIT);
  constexpr int32_t kMostBeams = speech::kMostBeams;
  speech::Options own;
  own.language = options.language != nullptr ? options.language : "";
  own.prompt = options.prompt != nullptr ? options.prompt : "";
  if (const std::optional<size_t> offset = find_invalid_utf8(own.prompt)) {
    fail(SF_ERROR_ARGUMENT, "the prompt is not valid UTF-8 at byte {}", *offset);
  }
  own.translate = options.translate != 0;
  own.timestamps =
      static_cast<speech::Timestamps>(within<int32_t>(options.timestamps, 0, SF_TIMESTAMPS_NONE, "timestamps"));
  own.beam_size = within(options.beam_size, 1, kMostBeams, "beam_size");
  own.best_of = within(options.best_of, 1, kMostBeams, "best_of");
  own.temperature = within(options.temperature, 0.0F, 1.0F, "temperature");
  own.temperature_step = options.temperature_step == 0
                             ? 0
                             : within(options.temperature_step, 0.05F, 1.0F, "a temperature step other than 0");
  own.compression_threshold = within(options.compression_threshold, 0.0F, INFINITY, "compression_threshold");
  own.log_probability_threshold =
      within(options.log_probability_threshold, -INFINITY, 0.0F, "log_probability_threshold");
  own.no_speech_threshold = within(options.no_speech_threshold, 0.0F, 1.0F, "no_speech_threshold");
  own.hear_silence = options.hear_silence != 0;
  own.independent_windows = options.independent_windows != 0;
  own.keep_annotations = options.keep_annotations != 0;
  own.max_segment_length = within(options.max_segment_length, 0, INT32_MAX, "max_segment_length");
  own.seed = seed_or_new(options.seed);
  own.control = control_of(options);
  own.control.events = {options.on_event, options.user_data};
  if (options.on_segment == nullptr) return own;
  own.on_segment = [callback = options.on_segment, user_data = options.user_data](const speech::Segment& segment) {
    hand_over_segment(segment, callback, user_data);
  };
  return own;
}

// Attempts `action` on the transcriber that the handle stands for, if that is sound.
template <typename Action>
sf_status with_transcriber(sf_transcriber* handle, const Action& action) {
  return attempt([&] {
    const HeldAlone self(handle, "transcriber");
    if (self->is_broken) fail(SF_ERROR_ARGUMENT, "the transcriber failed in the middle of some audio; make a new one");
    action(*self);
  });
}

template <typename Action>
void work_through_audio(sf_transcriber& transcriber, const Action& action) {
  transcriber.is_broken = true;
  action(transcriber.transcriber);
  transcriber.is_broken = false;
}

template <typename Sample>
void push_integers(speech::Transcriber& transcriber, const sf_audio& audio, float scale) {
  constexpr size_t kPieceFrames = 4096;
  std::span<const Sample> rest(static_cast<const Sample*>(audio.samples), audio.frames * audio.channels);
  std::vector<float> piece;
  for (; !rest.empty(); rest = rest.subspan(piece.size())) {
    piece.resize(std::min(rest.size(), kPieceFrames * audio.channels));
    std::ranges::transform(rest.first(piece.size()), piece.begin(),
                           [&](Sample each) { return static_cast<float>(each) * scale; });
    transcriber.push({piece, audio.sample_rate, audio.channels});
  }
}

}  // namespace

sf_status sf_transcriber_create(sf_model* model, const sf_transcriber_options* options, sf_transcriber** transcriber) {
  return attempt([&] {
    sf_transcriber*& result = output(transcriber, "transcriber");
    const std::shared_ptr<const Model> loaded = Held(model, "model")->model;
    if (!loaded->hears) {
      fail(SF_ERROR_UNSUPPORTED, "{} is a language model, and cannot transcribe; use a Whisper model", loaded->name);
    }
    const speech::Options own = transcriber_options(options);
    auto listener = std::make_unique<speech::DeviceListener>(loaded, own.control);
    result = handle_to(new sf_transcriber{loaded, own.control, speech::Transcriber(loaded, std::move(listener), own)});
  });
}

sf_status sf_transcriber_push(sf_transcriber* transcriber, const sf_audio* audio) {
  return with_transcriber(transcriber, [&](sf_transcriber& target) {
    const sf_audio given = read_options(required(audio, "audio"), sf_audio{});
    if (given.reserved != 0) fail(SF_ERROR_ARGUMENT, "the audio's `reserved` must be 0; start from SF_AUDIO_INIT");
    check_pcm_format(given.sample_rate, given.channels);
    within<int32_t>(given.format, SF_SAMPLES_F32, SF_SAMPLES_S32, "the format");
    within<size_t>(given.frames, 0, PTRDIFF_MAX / sizeof(float) / given.channels, "the number of frames");
    if (given.frames > 0) required(given.samples, "samples");
    work_through_audio(target, [&](speech::Transcriber& own) {
      own.expect(static_cast<double>(given.frames) / given.sample_rate);
      if (given.format == SF_SAMPLES_S16) return push_integers<int16_t>(own, given, 0x1p-15F);
      if (given.format == SF_SAMPLES_S32) return push_integers<int32_t>(own, given, 0x1p-31F);
      own.push({{static_cast<const float*>(given.samples), given.frames * given.channels},
                given.sample_rate,
                given.channels});
    });
  });
}

sf_status sf_transcriber_push_file(sf_transcriber* transcriber, const char* path) {
  return with_transcriber(transcriber, [&](sf_transcriber& target) {
    AudioFile file(to_path(required(path, "path")), own_folder(), target.control.cancel);
    work_through_audio(target, [&](speech::Transcriber& own) {
      own.expect(file.stated_seconds());
      while (const std::optional<Pcm> block = file.read()) own.push(*block);
    });
    if (const std::string damage = file.damage(); !damage.empty()) {
      target.control.events.emit({EventKind::kNote, "audio_damaged", damage});
    }
  });
}

sf_status sf_transcriber_flush(sf_transcriber* transcriber) {
  return with_transcriber(transcriber, [](sf_transcriber& target) {
    work_through_audio(target, [](speech::Transcriber& own) { own.flush(); });
  });
}

sf_status sf_transcriber_get_info(sf_transcriber* transcriber, const sf_transcriber_info** info) {
  return attempt([&] {
    const sf_transcriber_info*& result = output(info, "info");
    const HeldAlone self(transcriber, "transcriber", InCallbacks::kAllowed);
    const speech::Transcriber::State& state = self->transcriber.state();
    self->device = self->model->executor->device_id();
    self->info = {.size = sizeof(sf_transcriber_info),
                  .language = state.language.empty() ? nullptr : state.language.data(),
                  .language_probability = state.language_probability,
                  .device = self->device.c_str(),
                  .audio_seconds = static_cast<double>(state.samples) / kSampleRate,
                  .windows = state.windows,
                  .encoder_seconds = state.encoding.count(),
                  .decoder_seconds = state.decoding.count()};
    result = &self->info;
  });
}

sf_status sf_transcriber_evaluate(sf_transcriber* transcriber, const sf_token* tokens, size_t count, float* logits,
                                  size_t floats) {
  return with_transcriber(transcriber, [&](sf_transcriber& target) {
    const DecoderConfig& config = target.model->config;
    if (count > config.context) {
      fail(SF_ERROR_CONTEXT_FULL, "{} tokens are more than the model's context of {}", count, config.context);
    }
    const std::span<const Token> line = required_array(tokens, count, "tokens");
    for (const Token token : line) within(token, 0, static_cast<Token>(config.vocabulary) - 1, "a token");
    if (count > 0 && floats == 0) fail(SF_ERROR_ARGUMENT, "tokens need room for at least one row of logits");
    target.transcriber.evaluate({line.begin(), line.end()}, rows_of_logits(logits, floats, config.vocabulary, count));
  });
}

void sf_transcriber_free(sf_transcriber* transcriber) { free_handle(transcriber); }

sf_status sf_audio_file_open(const char* path, const sf_audio_file_options* options, sf_audio_file** file) {
  return attempt([&] {
    sf_audio_file*& result = output(file, "file");
    sf_cancel* cancel = read_options(options, sf_audio_file_options SF_AUDIO_FILE_OPTIONS_INIT).cancel;
    result = handle_to(new sf_audio_file{AudioFile(to_path(required(path, "path")), own_folder(), flag_of(cancel))});
  });
}

sf_status sf_audio_file_read(sf_audio_file* file, const sf_audio** audio) {
  return attempt([&] {
    const sf_audio*& result = output(audio, "audio");
    const HeldAlone self(file, "file");
    if (const std::optional<Pcm> block = self->file.read()) {
      self->block = {sizeof(sf_audio), block->samples.data(), block->frames(), block->rate, block->channels};
      result = &self->block;
    } else if (const std::string damage = self->file.damage(); !damage.empty()) {
      fail(SF_ERROR_CORRUPT, "{}", damage);
    }
  });
}

void sf_audio_file_free(sf_audio_file* file) { free_handle(file); }
