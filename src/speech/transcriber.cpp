#include "speech/transcriber.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "checkpoint/bad_file.h"
#include "checkpoint/whisper_config.h"
#include "speech/odds.h"
#include "speech/words.h"

namespace surefoot::speech {
namespace {

using Clock = std::chrono::steady_clock;

// A longer silence at a window's start is passed over, since the first timestamp must come within a second.
constexpr Hops kLongestLead = 150;
constexpr Hops kMargin = 50;  // Around what is active.
// Speech at a window's very end does not count as active, as nothing follows it yet.
constexpr Hops kUnsureTail = 200;
// The text of a window that had to be read hotter than this is not trusted as a prompt.
constexpr float kHottestContext = 0.5F;
// Until a language is so likely, a later window may name a likelier one.
constexpr float kSureLanguage = 0.8F;

constexpr auto kOtherLanguageNames =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"nb", "no"},
                                                                  {"jv", "jw"},
                                                                  {"fil", "tl"},
                                                                  {"burmese", "my"},
                                                                  {"castilian", "es"},
                                                                  {"flemish", "nl"},
                                                                  {"haitian", "ht"},
                                                                  {"mandarin", "zh"},
                                                                  {"letzeburgesch", "lb"},
                                                                  {"moldavian", "ro"},
                                                                  {"moldovan", "ro"},
                                                                  {"panjabi", "pa"},
                                                                  {"pushto", "ps"},
                                                                  {"sinhalese", "si"},
                                                                  {"valencian", "ca"}});

// "en", "English" and a locale such as "en-GB" are all one language.
std::string plain_language(std::string_view given) {
  std::string name(given.substr(0, given.find_first_of("-_")));
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  for (const auto& [theirs, ours] : kOtherLanguageNames) {
    if (name == theirs) return std::string(ours);
  }
  return name;
}

// The model often lets a segment last through a pause, and a subtitle would then show long before its words.
void take_off_quiet_ends(Segment& segment, const Activity& activity) {
  const auto speech = activity.sustained_within(static_cast<size_t>(segment.start), static_cast<size_t>(segment.end));
  if (!speech) return;
  const auto first = static_cast<Hops>(speech->first);
  const auto end = static_cast<Hops>(speech->end);
  if (first > segment.start + kLongestLead) segment.start = first - kMargin;
  if (end + kLongestLead < segment.end) segment.end = end + kMargin;
}

}  // namespace

Transcriber::Transcriber(std::shared_ptr<const Model> model, std::unique_ptr<Listener> listener, Options options)
    : model_(std::move(model)), listener_(std::move(listener)), options_(std::move(options)), config_(model_->speech) {
  const Tokenizer& tokenizer = script_.tokenizer;
  rules_ = {config_.tokens, {}, tokenizer.encode({{" "}}), options_.timestamps != Timestamps::kNone};
  rules_.suppressed_at_first.push_back(config_.tokens.end);
  if (!options_.keep_annotations) rules_.suppressed = annotation_tokens(tokenizer);
  choose_language();

  if (trimmed(options_.prompt).empty()) return;
  context_ = script_.encode(' ' + std::string(trimmed(options_.prompt)));
  if (const size_t most = (model_->config.context / 2) - 1; context_.size() > most) {
    options_.control.events.emit(
        {EventKind::kNote, "prompt_cut",
         formatted("the prompt has {} tokens, of which only the last {} count", context_.size(), most)});
  }
}

void Transcriber::choose_language() {
  if (!config_.multilingual && options_.translate) {
    fail(SF_ERROR_ARGUMENT, "{} knows only English, and so cannot translate", model_->name);
  }
  std::string name = plain_language(options_.language);
  if (name.empty() || name == "auto") {
    if (config_.multilingual) return;
    name = "en";
  }
  const std::span<const Language> all = whisper_languages();
  const auto found =
      std::ranges::find_if(all, [&](const Language& each) { return each.code == name || each.name == name; });
  if (found == all.end()) {
    fail(SF_ERROR_ARGUMENT, "Whisper has no language {}; give a code such as de or a name such as German",
         in_quotes(options_.language));
  }
  set_language(static_cast<Token>(found - all.begin()), 1);
  if (language_ >= (config_.multilingual ? config_.tokens.languages : 1)) {
    fail(SF_ERROR_ARGUMENT, "{} does not know the language {}{}", model_->name, found->code,
         config_.multilingual ? "" : "; it knows only English");
  }
}

// A probability of 0 leaves it unknown.
void Transcriber::set_language(Token index, float probability) {
  language_ = index;
  state_.language = probability > 0 ? whisper_languages()[index].code : std::string_view();
  state_.language_probability = probability;
}

void Transcriber::expect(double seconds) {
  constexpr double kYear = 3e7;
  expected_samples_ = state_.samples + static_cast<uint64_t>(std::clamp(seconds, 0.0, kYear) * kSampleRate);
}

void Transcriber::push(const Pcm& pcm) {
  expected_samples_ = std::max(expected_samples_, state_.samples + (pcm.frames() * kSampleRate / pcm.rate));
  const size_t second = size_t{pcm.rate} * pcm.channels;
  for (std::span<const float> rest = pcm.samples; !rest.empty(); rest = rest.subspan(std::min(second, rest.size()))) {
    options_.control.stop_if_cancelled();
    has_heard_waiting_ = false;
    state_.samples -= waiting_.size();
    resampler_.push({rest.first(std::min(second, rest.size())), pcm.rate, pcm.channels}, waiting_);
    state_.samples += waiting_.size();
    // One sample more shows that the window is not the last, so the result does not depend on how the audio is cut.
    while (waiting_.size() > kWindowSamples) advance(false);
  }
}

void Transcriber::flush() {
  state_.samples -= waiting_.size();
  resampler_.flush(waiting_);
  state_.samples += waiting_.size();
  expected_samples_ = state_.samples;
  while (waiting_.size() >= kHopSamples) advance(true);
  report_progress(state_.samples);
}

void Transcriber::evaluate(const Line& tokens, std::span<float> logits) {
  if (!has_heard_waiting_) {
    Spectrogram spectrogram = log_mel_.of(window());
    normalize(spectrogram);
    listener_->hear(spectrogram, false);
    has_heard_waiting_ = true;
  }
  if (tokens.empty()) return;
  listener_->score(
      {&tokens, 1}, logits.size() / model_->config.vocabulary,
      [&](size_t, size_t row, std::span<float> own) { std::ranges::copy(own, &logits[row * own.size()]); });
}

std::span<const float> Transcriber::window() const {
  return std::span(waiting_).first(std::min(waiting_.size(), kWindowSamples));
}

// Passes over silence, or transcribes a window, and lets go of the audio that is done with.
void Transcriber::advance(bool is_flushing) {
  options_.control.stop_if_cancelled();
  report_progress(static_cast<uint64_t>(state_.done) * kHopSamples);
  has_heard_waiting_ = false;
  const bool is_last = is_flushing && waiting_.size() <= kWindowSamples;
  const auto length = static_cast<Hops>(window().size() / kHopSamples);
  Spectrogram spectrogram = log_mel_.of(window());
  std::optional<Activity::Stretch> speech = Activity::Stretch{0, window().size() / kHopSamples};
  std::optional<Activity> activity;
  if (!options_.hear_silence) speech = activity.emplace(spectrogram, speech->end).within(0, speech->end);

  Hops done = is_last ? length : length - kUnsureTail;
  if (speech && static_cast<Hops>(speech->first) > kLongestLead) {
    done = static_cast<Hops>(speech->first) - kMargin;
  } else if (speech) {
    const Hops end = static_cast<Hops>(speech->end) + kMargin;
    done = transcribe_window(std::move(spectrogram), length, end < done ? end : length, activity);
  }
  state_.done += done;
  waiting_.erase(waiting_.begin(), waiting_.begin() + (done * static_cast<Hops>(kHopSamples)));
}

// Gives how much of it is done with.
Hops Transcriber::transcribe_window(Spectrogram spectrogram, Hops length, Hops speech_end,
                                    const std::optional<Activity>& activity) {
  const bool needs_words = options_.timestamps == Timestamps::kWords || options_.max_segment_length > 0;
  const Clock::time_point start = Clock::now();
  normalize(spectrogram);
  listener_->hear(spectrogram, needs_words);
  const Clock::time_point heard = Clock::now();
  state_.encoding += heard - start;
  ++state_.windows;
  const Token earlier_language = language_;
  const float earlier_probability = state_.language_probability;
  if (earlier_probability < kSureLanguage) detect_language();
  if (has_delivered_ && language_ != earlier_language) context_.clear();

  const size_t most_context = (model_->config.context / 2) - 1;
  context_.erase(context_.begin(), context_.end() - static_cast<ptrdiff_t>(std::min(context_.size(), most_context)));
  Reading reading = read_window();
  const auto confidence = static_cast<float>(reading.said.mean_log_probability());
  if (reading.loops) cut_off_loop(reading.said.tokens, script_);

  Cut cut{.heard = length};
  if (!reading.is_silence) cut = cut_at_timestamps(reading.said.tokens, length, script_);
  std::erase_if(cut.segments,
                [&](const Segment& each) { return trimmed(each.text).empty() || each.start >= speech_end; });
  if (activity) {
    for (Segment& segment : cut.segments) take_off_quiet_ends(segment, *activity);
  }
  if (needs_words && !cut.segments.empty()) {
    add_words(cut.segments, *listener_, task_tokens(), options_.translate ? "en" : state_.language, cut.heard, script_);
  }
  state_.decoding += Clock::now() - heard;
  // Music before the first word must not settle the language, nor use up the user's prompt.
  if (cut.segments.empty()) set_language(earlier_language, earlier_probability);
  if (cut.segments.empty() && !has_delivered_) return cut.heard;
  has_delivered_ = true;

  for (Segment& segment : cut.segments) {
    context_.insert(context_.end(), segment.tokens.begin(), segment.tokens.end());
    segment.end = std::min(segment.end, speech_end);
    segment.mean_log_probability = confidence;
    segment.no_speech_probability = reading.no_speech;
    segment.temperature = reading.temperature;
    deliver(std::move(segment));
  }
  if (options_.independent_windows || !reading.may_prompt) context_.clear();
  return cut.heard;
}

void Transcriber::detect_language() {
  const Line start = {config_.tokens.start()};
  listener_->score({&start, 1}, 1, [&](size_t, size_t, std::span<float> logits) {
    const std::span<const float> languages = logits.subspan(config_.tokens.language(0), config_.tokens.languages);
    const auto index = static_cast<Token>(std::ranges::max_element(languages) - languages.begin());
    const float probability = std::exp(languages[index] - log_total(languages));
    if (probability > state_.language_probability) set_language(index, probability);
  });
}

Line Transcriber::task_tokens() const {
  const SpeechTokens& special = config_.tokens;
  if (!config_.multilingual) return {special.start()};
  return {special.start(), special.language(language_),
          options_.translate ? special.translate() : special.transcribe()};
}

Line Transcriber::prompt_after(Line context) const {
  if (!context.empty()) context.insert(context.begin(), config_.tokens.previous());
  std::ranges::copy(task_tokens(), std::back_inserter(context));
  if (!rules_.timestamps) context.push_back(config_.tokens.no_timestamps());
  return context;
}

// The model says at the start token whether there is speech.
float Transcriber::no_speech_after(const Line& prompt) {
  float no_speech = 0;
  const Line opening(prompt.begin(), std::ranges::find(prompt, config_.tokens.start()) + 1);
  listener_->score({&opening, 1}, 1, [&](size_t, size_t, std::span<float> logits) {
    no_speech = std::exp(logits[config_.tokens.no_speech()] - log_total(logits));
  });
  return no_speech;
}

// Where the model hears no speech it copies its context, and is sure of that. So a reading without one decides.
Transcriber::Reading Transcriber::read_window() {
  const Line prompt = prompt_after(context_);
  const float no_speech = no_speech_after(prompt);
  Reading reading = read_with_fallback(prompt, no_speech);
  if (reading.is_silence || context_.empty() || no_speech <= options_.no_speech_threshold) return reading;
  Reading unprompted = read_with_fallback(prompt_after({}), no_speech);
  return unprompted.is_silence ? unprompted : reading;
}

// A reading that repeats itself, or that the model is unsure of, is made again at a higher temperature. If none
// passes, the likeliest that does not repeat itself stands, since the hottest is often nonsense.
Transcriber::Reading Transcriber::read_with_fallback(const Line& prompt, float no_speech) {
  const size_t context = model_->config.context;
  const Search search{*listener_, rules_, prompt, std::min(context / 2, context - prompt.size())};
  const auto merit = [](const Reading& each) { return std::pair(!each.loops, each.said.mean_log_probability()); };
  Reading best;
  for (size_t tries = 0;; ++tries) {
    Reading reading{.temperature = options_.temperature + (static_cast<float>(tries) * options_.temperature_step),
                    .no_speech = no_speech};
    reading.said = reading.temperature > 0 ? search.by_sampling(options_.best_of, reading.temperature, random_)
                                           : search.by_beam(options_.beam_size);
    reading.loops = compression_ratio(trimmed(script_.text(reading.said.tokens))) > options_.compression_threshold;
    const bool is_doubtful = reading.loops || reading.said.mean_log_probability() < options_.log_probability_threshold;
    reading.is_silence = is_doubtful && no_speech > options_.no_speech_threshold;
    const bool is_hottest = options_.temperature_step == 0 || reading.temperature + options_.temperature_step > 1.001F;
    const bool stands = !is_doubtful || reading.is_silence;
    if (stands || tries == 0 || merit(reading) > merit(best)) best = reading;
    best.may_prompt = !best.loops && reading.temperature <= kHottestContext;
    if (stands || is_hottest) return best;
  }
}

// From a window's times to the recording's, which never run backwards.
void Transcriber::deliver(Segment segment) {
  const Hops end = std::max(state_.done + segment.end, delivered_);
  const auto place = [&](Hops& time) { time = delivered_ = std::clamp(state_.done + time, delivered_, end); };
  place(segment.start);
  for (Word& word : segment.words) {
    place(word.start);
    place(word.end);
  }
  place(segment.end);
  std::vector<Segment> parts = {segment};
  if (options_.max_segment_length > 0) parts = split_by_length(segment, options_.max_segment_length);
  for (Segment& part : parts) {
    if (options_.timestamps != Timestamps::kWords) part.words.clear();
    if (options_.on_segment) options_.on_segment(part);
  }
}

void Transcriber::report_progress(uint64_t samples) {
  reported_samples_ = std::max(reported_samples_, samples);
  options_.control.report(reported_samples_ * 1000 / kSampleRate,
                          std::max(expected_samples_, state_.samples) * 1000 / kSampleRate);
}

}  // namespace surefoot::speech
