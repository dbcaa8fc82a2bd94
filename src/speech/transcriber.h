// One recording's transcription, by sliding windows of 30 seconds. It holds no more audio than a window and a piece.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "audio/activity.h"
#include "speech/search.h"
#include "speech/segments.h"
#include "tasks/model.h"

namespace surefoot::speech {

inline constexpr size_t kMostBeams = 16;

enum class Timestamps { kSegments, kWords, kNone };

// speech.h says what each means.
struct Options {
  std::string language;  // Empty to detect it.
  std::string prompt;
  bool translate = false;
  Timestamps timestamps = Timestamps::kSegments;
  size_t beam_size = 1;
  size_t best_of = 5;
  float temperature = 0;
  float temperature_step = 0.2F;
  float compression_threshold = 2.4F;
  float log_probability_threshold = -1;
  float no_speech_threshold = 0.6F;
  bool hear_silence = false;
  bool independent_windows = false;
  bool keep_annotations = false;
  size_t max_segment_length = 0;
  uint64_t seed = 0;
  Control control;  // Its progress is in milliseconds.
  std::function<void(const Segment&)> on_segment;
};

class Transcriber {
 public:
  using Seconds = std::chrono::duration<double>;

  struct State {
    std::string_view language;  // Its code, which ends in a NUL and lives for ever. Empty until it is known.
    float language_probability = 0;
    uint64_t samples = 0;  // That have been pushed, once resampled.
    Hops done = 0;
    uint64_t windows = 0;  // That the model has heard.
    Seconds encoding{};
    Seconds decoding{};
  };

  // The model must have `speech`. Fails for options that do not suit it.
  Transcriber(std::shared_ptr<const Model> model, std::unique_ptr<Listener> listener, Options options);

  // For the progress reports: so much more is about to be pushed.
  void expect(double seconds);
  // Transcribes each window that this fills.
  void push(const Pcm& pcm);
  // Transcribes all that waits. More may be pushed afterwards.
  void flush();

  // The logits of the last `logits.size() / vocabulary` tokens, given the audio that waits. It transcribes nothing.
  void evaluate(const Line& tokens, std::span<float> logits);

  [[nodiscard]] const State& state() const { return state_; }

 private:
  struct Reading {
    Hypothesis said;
    float temperature = 0;
    float no_speech = 0;
    bool loops = false;
    bool is_silence = false;
    bool may_prompt = false;  // The next window.
  };

  void choose_language();
  [[nodiscard]] std::span<const float> window() const;
  void advance(bool is_flushing);
  Hops transcribe_window(Spectrogram spectrogram, Hops length, Hops speech_end,
                         const std::optional<Activity>& activity);
  void detect_language();
  void set_language(Token index, float probability);
  [[nodiscard]] Line task_tokens() const;
  [[nodiscard]] Line prompt_after(Line context) const;
  float no_speech_after(const Line& prompt);
  Reading read_window();
  Reading read_with_fallback(const Line& prompt, float no_speech);
  void deliver(Segment segment);
  void report_progress(uint64_t samples);

  std::shared_ptr<const Model> model_;
  std::unique_ptr<Listener> listener_;
  Options options_;
  const SpeechConfig& config_;
  Script script_{*model_->tokenizer, config_.tokens};
  Rules rules_;
  LogMel log_mel_{config_.mels};
  Resampler resampler_;
  std::mt19937_64 random_{options_.seed};

  State state_;
  Token language_ = 0;          // Its index.
  std::vector<float> waiting_;  // From `state_.done` on.
  bool has_heard_waiting_ = false;
  Line context_;  // The latest tokens, which prompt the next window.
  bool has_delivered_ = false;
  Hops delivered_ = 0;
  uint64_t expected_samples_ = 0;
  uint64_t reported_samples_ = 0;
};

}  // namespace surefoot::speech
