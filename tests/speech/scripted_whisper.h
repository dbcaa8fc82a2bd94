// A transcriber whose listener has no network, and says what a test's script tells it to.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "speech/transcriber.h"

namespace surefoot::test {

using Texts = std::vector<std::string>;

// Its tokens are the bytes, a few words, and Whisper's special tokens as Hugging Face's files have them. It has no
// executor.
const std::shared_ptr<const Model>& wordbook(bool multilingual = true);

// Special tokens may be spelled, as in "<|0.00|> one two<|1.00|>".
speech::Line tokens_of(const std::string& spelling);
std::string spelling_of(std::span<const Token> tokens);

// At 16 kHz. A tone that comes and goes as syllables do.
std::vector<float> babble(double seconds);
std::vector<float> silence(double seconds);
std::vector<float> operator+(std::vector<float> first, const std::vector<float>& second);

struct ScriptedWindow {
  Texts
      readings;  // One for each try, and the last for all that follow. A "?" before one makes each word a tenth likely.
  float no_speech = 0;
  std::string language = "en";
  // When each text token starts, in seconds, and then when the last ends. Empty gives each 0.4 s.
  std::vector<double> token_times;
  float language_probability = 0.9F;  // Above a half.
};

struct Overheard {
  std::vector<Spectrogram> spectrograms;
  Texts prompts;  // Of each try.
  size_t most_lines = 0;
};

class ScriptedWhisper : public testing::Test {
 protected:
  ScriptedWhisper() {
    options.on_segment = [this](const speech::Segment& segment) { segments.push_back(segment); };
    options.control.events = Events::into(events);
  }

  // The script must have a window for each that is heard.
  speech::Transcriber start(std::vector<ScriptedWindow> script);
  speech::Transcriber::State transcribe(const std::vector<float>& samples, std::vector<ScriptedWindow> script);

  // Each as "START-END:TEXT", in hundredths of a second.
  [[nodiscard]] Texts timed_segments() const;
  [[nodiscard]] Texts timed_words() const;

  bool multilingual = true;
  speech::Options options;
  std::vector<speech::Segment> segments;
  std::vector<Event> events;
  Overheard overheard;
};

}  // namespace surefoot::test
