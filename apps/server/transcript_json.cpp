#include "server/transcript_json.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "server/words.h"

namespace surefoot::server {
namespace {

// As Whisper measures how much a window repeats itself.
double compression_ratio_of(const std::string& text) {
  uLongf size = compressBound(static_cast<uLong>(text.size()));
  std::vector<Bytef> packed(size);
  compress(packed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), static_cast<uLong>(text.size()));
  return static_cast<double>(text.size()) / static_cast<double>(size);
}

// The first segments, as far as they come from one window. They show that by having its figures.
std::span<const Segment> first_window_of(std::span<const Segment> segments) {
  const Segment& first = segments.front();
  const auto end = std::ranges::find_if(segments.begin() + 1, segments.end(), [&](const Segment& segment) {
    return segment.mean_log_probability != first.mean_log_probability ||
           segment.no_speech_probability != first.no_speech_probability;
  });
  return {segments.begin(), end};
}

}  // namespace

std::string text_of(std::span<const Segment> segments) {
  std::string text;
  for (const Segment& segment : segments) text += segment.text;
  return std::string(trimmed(text));
}

Json segments_json(std::span<const Segment> segments, const Tokenizer& tokenizer) {
  Json list = Json::array();
  while (!segments.empty()) {
    const std::span<const Segment> window = first_window_of(segments);
    const double compression_ratio = compression_ratio_of(text_of(window));
    for (const Segment& segment : window) {
      Json entry = member("id", list.size());
      entry["seek"] = static_cast<int64_t>(std::llround(window.front().start * 100));
      entry["start"] = segment.start;
      entry["end"] = segment.end;
      entry["text"] = segment.text;
      entry["tokens"] = tokenizer.encode(segment.text);
      entry["temperature"] = segment.temperature;
      entry["avg_logprob"] = segment.mean_log_probability;
      entry["compression_ratio"] = compression_ratio;
      entry["no_speech_prob"] = segment.no_speech_probability;
      list.push_back(std::move(entry));
    }
    segments = segments.subspan(window.size());
  }
  return list;
}

Json words_json(std::span<const Segment> segments) {
  Json list = Json::array();
  for (const Segment& segment : segments) {
    for (const Word& word : segment.words) {
      Json& entry = list.emplace_back(member("word", std::string(trimmed(word.text))));
      entry["start"] = word.start;
      entry["end"] = word.end;
    }
  }
  return list;
}

}  // namespace surefoot::server
