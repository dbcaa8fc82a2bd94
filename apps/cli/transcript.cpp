#include "cli/transcript.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/json.h"

namespace surefoot::cli {
namespace {

constexpr std::string_view kVttHeader = "WEBVTT\n\n";
constexpr double kLoneCueSeconds = 1;  // For text that lasts no time, and has no cue to join.

std::string without_controls(std::string text) {
  for (char& letter : text) letter = static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  return text;
}

// With no line break, which would end a cue, and no blanks around it.
std::string on_one_line(const std::string& given) {
  std::string text = without_controls(given);
  text.erase(0, text.find_first_not_of(' '));
  return text.erase(text.find_last_not_of(' ') + 1);
}

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  for (size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + fresh.size())) {
    text.replace(at, old.size(), fresh);
  }
  return text;
}

std::string clock_text(double seconds, char point) {
  const int64_t time = std::llround(seconds * 1000);
  return fmt::format("{:02}:{:02}:{:02}{}{:03}", time / 3'600'000, time / 60'000 % 60, time / 1000 % 60, point,
                     time % 1000);
}

// SubRip has no escapes. An invisible word joiner keeps a player from reading an arrow or a tag.
std::string srt_text(std::string text) {
  for (const std::string_view mark : {"-->", "<", "{\\"}) {
    text = replaced(text, mark, fmt::format("{}\xE2\x81\xA0{}", mark.front(), mark.substr(1)));
  }
  return on_one_line(text);
}

// WebVTT wants a cue's inner times to rise, and to lie strictly within it.
std::string vtt_text(const Segment& segment) {
  const auto escaped = [](const std::string& text) {
    return replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
  };
  if (segment.words.empty()) return on_one_line(escaped(segment.text));
  std::string text;
  double latest = segment.start;
  for (const Word& word : segment.words) {
    if (!text.empty() && word.start > latest && word.start < segment.end) {
      text += fmt::format("<{}>", clock_text(latest = word.start, '.'));
    }
    text += escaped(word.text);
  }
  return on_one_line(text);
}

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

Json json_of(const Segment& segment) {
  Json entry = {{"start", segment.start},
                {"end", segment.end},
                {"text", on_one_line(segment.text)},
                {"mean_log_probability", rounded(segment.mean_log_probability)},
                {"no_speech_probability", rounded(segment.no_speech_probability)},
                {"temperature", rounded(segment.temperature)}};
  for (const Word& word : segment.words) {
    entry["words"].push_back({{"start", word.start},
                              {"end", word.end},
                              {"text", without_controls(word.text)},
                              {"probability", rounded(word.probability)}});
  }
  return entry;
}

Json json_of(const std::string& file, const std::vector<Segment>& segments, const sf_transcriber_info& info,
             const std::vector<Event>& events) {
  std::string text;
  for (const Segment& segment : segments) text += segment.text;
  Json object = {{"file", file},
                 {"text", on_one_line(text)},
                 {"language", info.language != nullptr ? Json(info.language) : Json()},
                 {"language_probability", info.language != nullptr ? Json(rounded(info.language_probability)) : Json()},
                 {"audio_seconds", info.audio_seconds},
                 {"segments", Json::array()},
                 {"device", info.device},
                 {"events", cli::json_of(events)},
                 {"windows", info.windows},
                 {"encoder_seconds", info.encoder_seconds},
                 {"decoder_seconds", info.decoder_seconds}};
  for (const Segment& segment : segments) object["segments"].push_back(json_of(segment));
  return object;
}

bool lasts(const Segment& segment) { return segment.end > segment.start; }

}  // namespace

void Transcript::add(const Segment& segment, double audio_seconds) {
  if (on_one_line(segment.text).empty()) return;
  if (format_ == "txt") {
    write_(on_one_line(segment.text) + '\n');
  } else if (format_ == "json") {
    segments_.push_back(segment);
  } else {
    add_to_cue(segment, audio_seconds);
  }
}

// A cue must last some time, so a segment that does not joins the next if that is near. After a cue that reaches the
// end of the audio there may be no time for another, so that one waits for such segments.
void Transcript::add_to_cue(const Segment& segment, double audio_seconds) {
  constexpr double kTick = 0.01;
  if (lasts(cue_) ? lasts(segment) : segment.start > cue_.start + kLoneCueSeconds) write_cue(audio_seconds);
  if (!lasts(cue_)) cue_.start = segment.start;
  cue_.end = segment.end;
  cue_.text += segment.text;
  cue_.words.insert(cue_.words.end(), segment.words.begin(), segment.words.end());
  if (lasts(cue_) && cue_.end + kTick < audio_seconds) write_cue(audio_seconds);
}

void Transcript::write_cue(double audio_seconds) {
  Segment cue = std::exchange(cue_, {});
  if (cue.text.empty()) return;
  if (!lasts(cue)) {
    cue.end = std::min(cue.start + kLoneCueSeconds, std::floor(audio_seconds * 1000) / 1000);
    cue.start = std::max(written_until_, cue.end - kLoneCueSeconds);
  }
  ++cues_;
  written_until_ = cue.end;
  if (format_ == "srt") {
    write_(fmt::format("{}\n{} --> {}\n{}\n\n", cues_, clock_text(cue.start, ','), clock_text(cue.end, ','),
                       srt_text(cue.text)));
  } else {
    write_(fmt::format("{}{} --> {}\n{}\n\n", cues_ == 1 ? kVttHeader : "", clock_text(cue.start, '.'),
                       clock_text(cue.end, '.'), vtt_text(cue)));
  }
}

void Transcript::finish(const std::string& file, const sf_transcriber_info& info, const std::vector<Event>& events) {
  if (format_ == "json") write_(line_of(json_of(file, segments_, info, events)));
  write_cue(info.audio_seconds);
  if (format_ == "vtt" && cues_ == 0) write_(kVttHeader);
}

std::string json_failure(const std::string& file, const std::string& message) {
  return line_of({{"file", file}, {"error", message}});
}

}  // namespace surefoot::cli
