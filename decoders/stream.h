// audio_plugin.h from a module's side, in C++. A module implements this; entry.cpp turns it into the C table.
#pragma once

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

std::unique_ptr<sfa_stream> open_stream(const sfa_source& source);

}  // namespace surefoot::decoder
