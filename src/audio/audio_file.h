// An audio file or a pipe, decoded a block at a time by whichever of the audio modules suits it.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "audio/resampler.h"

namespace surefoot {

class AudioSource;

class AudioFile {
 public:
  // Fails, naming the file and the cause, unless it holds some audio that can be decoded.
  AudioFile(const std::filesystem::path& path, const std::filesystem::path& module_folder,
            const std::shared_ptr<const std::atomic<bool>>& cancel = {});
  ~AudioFile();
  AudioFile(const AudioFile&) = delete;
  AudioFile& operator=(const AudioFile&) = delete;

  // The next block, valid until the next call. Nothing at the end, or where the rest cannot be read.
  std::optional<Pcm> read();

  // What its header says, or 0.
  [[nodiscard]] double stated_seconds() const { return stated_seconds_; }
  // Once it has been read to its end: what is missing from it, or nothing.
  [[nodiscard]] std::string damage() const;

 private:
  class Decoding;

  void start_decoding(const std::filesystem::path& module_folder);

  std::string name_;
  std::unique_ptr<AudioSource> source_;
  std::unique_ptr<Decoding> decoding_;
  std::string failure_;  // That ended the reading.
  bool has_unread_block_ = true;
  double stated_seconds_ = 0;
  double seconds_ = 0;
};

}  // namespace surefoot
