// A recording's segments as text, subtitles or JSON, written as they come wherever the format allows.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <surefoot/speech.hpp>
#include <vector>

namespace surefoot::cli {

class Transcript {
 public:
  // `format` is "txt", "srt", "vtt" or "json".
  Transcript(std::string format, std::function<void(std::string_view)> write)
      : format_(std::move(format)), write_(std::move(write)) {}

  // `audio_seconds` is how much of the recording has been read.
  void add(const Segment& segment, double audio_seconds);
  void finish(const std::string& file, const sf_transcriber_info& info, const std::vector<Event>& events);

 private:
  void add_to_cue(const Segment& segment, double audio_seconds);
  void write_cue(double audio_seconds);

  std::string format_;
  std::function<void(std::string_view)> write_;
  std::vector<Segment> segments_;  // For JSON.
  Segment cue_;                    // The next one.
  size_t cues_ = 0;
  double written_until_ = 0;
};

// What JSON has in place of a transcript that failed.
std::string json_failure(const std::string& file, const std::string& message);

}  // namespace surefoot::cli
