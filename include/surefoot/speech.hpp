// Speech to text for C++20: header-only classes over speech.h, which says what each call and option means. The rules
// at the top of surefoot.hpp hold here too.
#ifndef SUREFOOT_SPEECH_HPP
#define SUREFOOT_SPEECH_HPP

#include "speech.h"
#include "surefoot.hpp"

namespace surefoot::inline v1 {

struct Word {
  double start = 0;
  double end = 0;
  std::string text;
  double probability = 0;
};

struct Segment {
  double start = 0;
  double end = 0;
  std::string text;
  std::vector<Word> words;
  double mean_log_probability = 0;
  double no_speech_probability = 0;
  double temperature = 0;
};

using SegmentCallback = std::function<void(const Segment&)>;

enum class Timestamps : int32_t {
  kSegments = SF_TIMESTAMPS_SEGMENTS,
  kWords = SF_TIMESTAMPS_WORDS,
  kNone = SF_TIMESTAMPS_NONE
};

// What is left unset takes the library's default.
struct TranscriberOptions {
  std::optional<std::string> language{};
  std::optional<std::string> prompt{};
  bool translate = false;
  Timestamps timestamps = Timestamps::kSegments;
  std::optional<int32_t> beam_size{};
  std::optional<int32_t> best_of{};
  std::optional<float> temperature{};
  std::optional<float> temperature_step{};
  std::optional<float> compression_threshold{};
  std::optional<float> log_probability_threshold{};
  std::optional<float> no_speech_threshold{};
  bool hear_silence = false;
  bool independent_windows = false;
  bool keep_annotations = false;
  int32_t max_segment_length = 0;
  int64_t seed = 0;
  Cancel* cancel = nullptr;
  SegmentCallback on_segment{};
  ProgressCallback on_progress{};
  EventCallback on_event{};
};

class Transcriber {
 public:
  explicit Transcriber(const Model& model, const TranscriberOptions& options = {}) {
    callbacks_->on_segment = options.on_segment;
    callbacks_->on_progress = options.on_progress;
    callbacks_->on_event = options.on_event;
    sf_transcriber_options raw = SF_TRANSCRIBER_OPTIONS_INIT;
    raw.language = detail::c_string(options.language);
    raw.prompt = detail::c_string(options.prompt);
    raw.translate = options.translate ? 1 : 0;
    raw.timestamps = static_cast<int32_t>(options.timestamps);
    raw.beam_size = options.beam_size.value_or(raw.beam_size);
    raw.best_of = options.best_of.value_or(raw.best_of);
    raw.temperature = options.temperature.value_or(raw.temperature);
    raw.temperature_step = options.temperature_step.value_or(raw.temperature_step);
    raw.compression_threshold = options.compression_threshold.value_or(raw.compression_threshold);
    raw.log_probability_threshold = options.log_probability_threshold.value_or(raw.log_probability_threshold);
    raw.no_speech_threshold = options.no_speech_threshold.value_or(raw.no_speech_threshold);
    raw.hear_silence = options.hear_silence ? 1 : 0;
    raw.independent_windows = options.independent_windows ? 1 : 0;
    raw.keep_annotations = options.keep_annotations ? 1 : 0;
    raw.max_segment_length = options.max_segment_length;
    raw.seed = options.seed;
    raw.cancel = options.cancel ? options.cancel->get() : nullptr;
    raw.on_segment = Callbacks::segment;
    raw.on_progress = Callbacks::progress;
    raw.on_event = Callbacks::event;
    raw.user_data = static_cast<detail::Callbacks*>(callbacks_.get());
    sf_transcriber* transcriber = nullptr;
    const sf_status status = sf_transcriber_create(model.get(), &raw, &transcriber);
    handle_.reset(transcriber);
    callbacks_->finish(status);
  }

  // Interleaved samples, a whole number of frames of them.
  void push(std::span<const float> samples, uint32_t sample_rate, uint32_t channels = 1) {
    push(samples.data(), samples.size(), sample_rate, channels, SF_SAMPLES_F32);
  }
  void push(std::span<const int16_t> samples, uint32_t sample_rate, uint32_t channels = 1) {
    push(samples.data(), samples.size(), sample_rate, channels, SF_SAMPLES_S16);
  }
  void push(std::span<const int32_t> samples, uint32_t sample_rate, uint32_t channels = 1) {
    push(samples.data(), samples.size(), sample_rate, channels, SF_SAMPLES_S32);
  }

  void push_file(const std::string& path) {
    callbacks_->finish(sf_transcriber_push_file(get(), detail::c_string(path)));
  }

  void flush() { callbacks_->finish(sf_transcriber_flush(get())); }

  // Valid until this is called again.
  [[nodiscard]] const sf_transcriber_info& info() const {
    const sf_transcriber_info* info = nullptr;
    detail::check(sf_transcriber_get_info(get(), &info));
    return *info;
  }

  // Fills `logits`, a whole number of rows of the model's logit_count, from the last positions of `tokens`.
  void evaluate(std::span<const Token> tokens, std::span<float> logits) {
    callbacks_->finish(sf_transcriber_evaluate(get(), tokens.data(), tokens.size(), logits.data(), logits.size()));
  }

  [[nodiscard]] sf_transcriber* get() const noexcept { return handle_.get(); }

 private:
  struct Callbacks : detail::Callbacks {
    SegmentCallback on_segment;

    static void segment(void* user_data, const sf_segment* raw) noexcept {
      auto& self = static_cast<Callbacks&>(*static_cast<detail::Callbacks*>(user_data));
      if (!self.on_segment) return;
      self.guard([&] {
        Segment copy{raw->start,      raw->end, raw->text, {}, raw->mean_log_probability, raw->no_speech_probability,
                     raw->temperature};
        for (const sf_word* word : std::span(raw->words, raw->word_count)) {
          copy.words.push_back({word->start, word->end, word->text, word->probability});
        }
        self.on_segment(copy);
      });
    }
  };

  void push(const void* samples, size_t count, uint32_t sample_rate, uint32_t channels, int32_t format) {
    if (channels == 0 || count % channels != 0)
      throw Error(SF_ERROR_ARGUMENT, "the samples are no whole number of frames");
    const sf_audio audio{sizeof audio, samples, count / channels, sample_rate, channels, format, 0};
    callbacks_->finish(sf_transcriber_push(get(), &audio));
  }

  // On the heap, so that the library's pointer to it outlasts a move of the transcriber.
  std::unique_ptr<Callbacks> callbacks_ = std::make_unique<Callbacks>();
  detail::Owned<sf_transcriber, sf_transcriber_free> handle_;
};

// All the segments of a file. They go to the options' callback too, as they come. Only `on_event` hears of a file
// that is partly readable.
[[nodiscard]] inline std::vector<Segment> transcribe(const Model& model, const std::string& path,
                                                     TranscriberOptions options = {}) {
  std::vector<Segment> segments;
  options.on_segment = [&segments, theirs = options.on_segment](const Segment& segment) {
    segments.push_back(segment);
    if (theirs) theirs(segment);
  };
  Transcriber transcriber(model, options);
  transcriber.push_file(path);
  transcriber.flush();
  return segments;
}

}  // namespace surefoot::inline v1

#endif  // SUREFOOT_SPEECH_HPP
