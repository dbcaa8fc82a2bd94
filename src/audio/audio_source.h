// The bytes of a file or a pipe, as the audio modules are given them. Its failures leave it to the caller to name the
// file.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "audio/streams.h"
#include "surefoot/audio_plugin.h"

namespace surefoot {

class AudioSource {
 public:
  // Fails unless it has a byte to read. On every system, "/dev/stdin" is standard input.
  AudioSource(const std::filesystem::path& path, std::shared_ptr<const std::atomic<bool>> cancel);
  AudioSource(const AudioSource&) = delete;
  AudioSource& operator=(const AudioSource&) = delete;
  ~AudioSource() = default;

  [[nodiscard]] const sfa_source& table() const { return table_; }
  [[nodiscard]] bool can_seek() const { return table_.size >= 0; }
  // The first kContainerStartBytes, which can be read again even from a pipe.
  [[nodiscard]] std::string_view start() const { return start_; }
  // As far as containers.h can tell. Of a pipe, that is only for a WAV, and only at its end.
  [[nodiscard]] bool is_cut() const;

  // Copies a pipe, of which nothing has been read yet, to a file that has no name.
  void make_seekable();
  bool seek(int64_t position);
  // The table cannot tell a read that failed, or was cancelled, from the end. This fails if there has been one.
  void require_readable() const;

 private:
  std::string read_end(int64_t most_bytes);
  int64_t read(char* into, int64_t bytes);
  int64_t read_file(char* into, int64_t bytes);

  mutable std::mutex mutex_;  // A module may read ahead, on a thread of its own.
  sfa_source table_;
  std::shared_ptr<const std::atomic<bool>> cancel_;
  std::ifstream file_;
  Stream stream_{nullptr, std::fclose};  // In place of the file: standard input, or a copy.
  std::string start_;
  int64_t position_ = 0;
  bool is_cut_ogg_ = false;
};

}  // namespace surefoot
