// audio_plugin.h from a module's side, in C++. A module implements this; entry.cpp turns it into the C table.
#pragma once

#include <algorithm>
#include <cstdio>
#include <memory>

#include "base/error.h"
#include "surefoot/audio_plugin.h"

struct sfa_stream {
  sfa_stream() = default;
  sfa_stream(const sfa_stream&) = delete;
  sfa_stream& operator=(const sfa_stream&) = delete;
  virtual ~sfa_stream() = default;

  virtual sfa_block read() = 0;
};

namespace surefoot::decoder {

inline constexpr const char* kNotAudio = "this is not an audio file in any format that Surefoot reads";

// A source with the position that libraries ask for.
struct Cursor {
  const sfa_source& source;
  int64_t position = 0;

  int64_t read(void* into, int64_t bytes) {
    const int64_t count = source.read(source.self, into, bytes);
    position += count;
    return count;
  }

  // As fseek, but it gives the new position, or -1.
  int64_t seek(int64_t offset, int whence) {
    const int64_t from = whence == SEEK_END ? source.size : position;
    const auto target = static_cast<int64_t>(static_cast<uint64_t>(offset) + (whence == SEEK_SET ? 0 : from));
    return source.seek(source.self, target) != 0 ? position = target : -1;
  }
};

// Whether more of a file lies after `end` than tags would be.
inline bool leaves_audio(const sfa_source& source, uint64_t end) {
  const int64_t most_tag_bytes = std::clamp<int64_t>(source.size / 8, int64_t{8} << 10, int64_t{4} << 20);
  return source.size > most_tag_bytes && end < static_cast<uint64_t>(source.size - most_tag_bytes);
}

// Timestamps are this far out, in seconds, with nothing lost.
inline constexpr double kJitter = 0.1;

// Where a track starts late, pauses or has lost packets, silence keeps its subtitles in step with the picture. This is
// how much goes before a block at `time`, when `clock` is the time at the end of what has been given. A longer jump
// than `longest`, or one back, is a clock that was set anew, as it often is in a broadcast, and `clock` follows it.
inline uint64_t frames_of_gap(double& clock, double time, double longest, uint32_t rate) {
  const double gap = time - clock;
  if (gap < -kJitter || gap > longest) clock = time;
  return gap > kJitter && gap <= longest ? static_cast<uint64_t>(gap * rate) : 0;
}

std::unique_ptr<sfa_stream> open_stream(const sfa_source& source);

}  // namespace surefoot::decoder
