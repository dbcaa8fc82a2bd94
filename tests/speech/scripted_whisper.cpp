#include "speech/scripted_whisper.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/spelling.h"
#include "checkpoint/vocabulary_builder.h"
#include "checkpoint/whisper_config.h"

namespace surefoot::test {
namespace {

using speech::Line;

std::shared_ptr<const Model> make_wordbook(bool multilingual) {
  Vocabulary vocabulary;
  vocabulary.alphabet = Alphabet::kBytes;
  vocabulary.word_patterns = {{std::string(kGpt2Words)}};
  vocabulary.prefers_whole_words = true;
  std::vector<std::string>& pieces = vocabulary.pieces;
  const auto add = [&](std::string_view text) { append_spelled(Alphabet::kBytes, text, pieces.emplace_back()); };
  for (int byte = 0; byte < 256; ++byte) add(std::string(1, static_cast<char>(byte)));
  for (const char* word : {" one", " two", " three", " four", " five", " la", " (", " -", " ¿"}) add(word);

  const SpeechTokens special{static_cast<Token>(pieces.size()), 99};
  pieces.insert(pieces.end(), {"<|endoftext|>", "<|startoftranscript|>"});
  for (const Language& each : whisper_languages().first(99)) pieces.push_back(formatted("<|{}|>", each.code));
  pieces.insert(pieces.end(), {"<|translate|>", "<|transcribe|>", "<|startoflm|>", "<|startofprev|>", "<|nospeech|>",
                               "<|notimestamps|>"});
  for (int i = 0; i < SpeechTokens::kTimestamps; ++i) pieces.push_back(formatted("<|{:.2f}|>", i * 0.02));
  for (Token token = special.end; token < std::ssize(pieces); ++token) {
    vocabulary.added_tokens.push_back({token, token < special.first_timestamp()});
  }

  Model model{.name = "scripted", .hears = true};
  model.config.vocabulary = static_cast<uint32_t>(pieces.size());
  model.config.context = 448;
  model.speech = {.mels = 80, .multilingual = multilingual, .tokens = special};
  model.tokenizer = std::make_shared<const Tokenizer>(std::move(vocabulary));
  return std::make_shared<const Model>(std::move(model));
}

class ScriptedListener final : public speech::Listener {
 public:
  ScriptedListener(std::vector<ScriptedWindow> script, Overheard& overheard, bool multilingual)
      : script_(std::move(script)), overheard_(overheard), multilingual_(multilingual) {}

  void hear(const Spectrogram& spectrogram, bool will_align) override {
    window_ = &script_.at(overheard_.spectrograms.size());
    overheard_.spectrograms.push_back(spectrogram);
    will_align_ = will_align;
    has_opened_ = false;
    tries_ = 0;
  }

  void score(std::span<const Line> lines, size_t rows, const OnLogits& on_logits) override {
    EXPECT_EQ(rows, 1U);
    overheard_.most_lines = std::max(overheard_.most_lines, lines.size());
    for (size_t i = 0; i < lines.size(); ++i) {
      EXPECT_LE(lines[i].size(), wordbook()->config.context);
      const bool opens = lines[i].back() == special_.start() && (multilingual_ || !std::exchange(has_opened_, true));
      std::vector<float> logits = opens ? opening_logits() : next_logits(lines[i]);
      on_logits(i, 0, logits);
    }
  }

  // One head, in which each token looks at its own frames alone.
  std::span<const speech::AlignmentHead> align(const Line& line, const OnLogits& on_logits) override {
    EXPECT_TRUE(will_align_);
    const size_t rows = line.size();
    const size_t first = std::ranges::find(line, special_.no_timestamps()) - line.begin();
    std::vector<double> times = window_->token_times;
    while (times.size() < rows - 1 - first) times.push_back(0.4 * static_cast<double>(times.size()));
    times.push_back(30);
    head_ = {rows, std::vector<float>(rows * rows), std::vector<float>(rows * SpeechConfig::kFrames)};
    for (size_t row = 0; row + 1 < rows; ++row) {
      std::vector<float> logits = ruled_out();
      logits[line[row + 1]] = logits[0] = 0;
      on_logits(0, row, logits);
      if (row < first) continue;
      head_.queries[(row * rows) + row] = 100;
      float* keys = &head_.keys[row * SpeechConfig::kFrames];
      std::fill(keys + std::lround(times[row - first] * 50), keys + std::lround(times[row - first + 1] * 50), 1.0F);
    }
    return {&head_, 1};
  }

 private:
  static std::vector<float> ruled_out() { return std::vector<float>(wordbook()->config.vocabulary, -100); }

  [[nodiscard]] std::vector<float> opening_logits() const {
    std::vector<float> logits = ruled_out();
    logits[special_.no_speech()] = std::log(window_->no_speech + 1e-30F);
    logits[tokens_of("<|" + window_->language + "|>").at(0)] =
        std::log(window_->language_probability * (1 - window_->no_speech));
    logits[tokens_of("<|su|>").at(0)] = std::log((1 - window_->language_probability) * (1 - window_->no_speech));
    return logits;
  }

  std::vector<float> next_logits(const Line& line) {
    const auto is_task = [&](Token token) { return token > special_.end && token < special_.first_timestamp(); };
    const size_t said = std::find_if(line.rbegin(), line.rend(), is_task) - line.rbegin();
    if (said == 0) {
      overheard_.prompts.push_back(spelling_of(line));
      const std::string& reading = window_->readings[std::min(tries_++, window_->readings.size() - 1)];
      is_unsure_ = reading.starts_with('?');
      reading_ = tokens_of(reading.substr(is_unsure_ ? 1 : 0));
    }
    std::vector<float> logits = ruled_out();
    const Token next = said < reading_.size() ? reading_[said] : special_.end;
    if (is_unsure_ && next < special_.end) {
      for (char letter = 'A'; letter <= 'Z'; ++letter) logits[letter] = logits[letter + 32] = std::log(9.0F / 52);
    }
    logits[special_.end] = -50;
    logits[next] = 0;
    return logits;
  }

  std::vector<ScriptedWindow> script_;
  Overheard& overheard_;
  bool multilingual_;
  SpeechTokens special_ = wordbook()->speech.tokens;
  const ScriptedWindow* window_ = nullptr;
  bool will_align_ = false;
  bool has_opened_ = false;
  size_t tries_ = 0;
  Line reading_;
  bool is_unsure_ = false;
  speech::AlignmentHead head_;
};

}  // namespace

const std::shared_ptr<const Model>& wordbook(bool multilingual) {
  static const std::array models = {make_wordbook(false), make_wordbook(true)};
  return models.at(multilingual ? 1 : 0);
}

Line tokens_of(const std::string& spelling) { return wordbook()->tokenizer->encode({{spelling, true}}); }

std::string spelling_of(std::span<const Token> tokens) { return wordbook()->tokenizer->decode(tokens); }

std::vector<float> babble(double seconds) {
  std::vector<float> samples = silence(seconds);
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto time = static_cast<double>(i);
    if (i % 6400 >= 3200) samples[i] = static_cast<float>(0.3 * std::sin(time * (0.1 + (time * 1e-7))));
  }
  return samples;
}

std::vector<float> silence(double seconds) { return std::vector<float>(std::lround(seconds * kSampleRate)); }

std::vector<float> operator+(std::vector<float> first, const std::vector<float>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

speech::Transcriber ScriptedWhisper::start(std::vector<ScriptedWindow> script) {
  segments.clear();
  overheard = {};
  return {wordbook(multilingual), std::make_unique<ScriptedListener>(std::move(script), overheard, multilingual),
          options};
}

speech::Transcriber::State ScriptedWhisper::transcribe(const std::vector<float>& samples,
                                                       std::vector<ScriptedWindow> script) {
  const size_t windows = script.size();
  speech::Transcriber transcriber = start(std::move(script));
  transcriber.push({samples, kSampleRate, 1});
  transcriber.flush();
  EXPECT_EQ(transcriber.state().windows, windows);
  return transcriber.state();
}

Texts ScriptedWhisper::timed_segments() const {
  Texts texts;
  for (const speech::Segment& each : segments) texts.push_back(formatted("{}-{}:{}", each.start, each.end, each.text));
  return texts;
}

Texts ScriptedWhisper::timed_words() const {
  Texts texts;
  for (const speech::Segment& segment : segments) {
    for (const speech::Word& each : segment.words)
      texts.push_back(formatted("{}-{}:{}", each.start, each.end, each.text));
  }
  return texts;
}

}  // namespace surefoot::test
