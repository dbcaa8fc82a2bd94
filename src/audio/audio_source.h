// The bytes of a file or a pipe, as the audio modules are given them. The first few can be read again even from a pipe.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>

#include "surefoot/audio_plugin.h"

namespace surefoot {

class AudioSource {
 public:
  // Fails, naming the file and the cause, unless it has a byte to read.
  explicit AudioSource(const std::filesystem::path& path);
  AudioSource(const AudioSource&) = delete;
  AudioSource& operator=(const AudioSource&) = delete;
  ~AudioSource() = default;

  [[nodiscard]] const sfa_source& table() const { return table_; }
  [[nodiscard]] bool can_seek() const { return table_.size >= 0; }
  // Whether these bytes are among the first few, at that place.
  [[nodiscard]] bool has_mark(std::string_view mark, size_t at = 0) const;
  // Whether it is a WAV that is shorter than it says, or an Ogg file that ends within a page: the libraries read both
  // without complaint. Of a pipe, only the former is known, and only at its end.
  [[nodiscard]] bool is_cut() const { return is_cut_ogg_ || is_cut_wav(); }

  // Copies a pipe, of which nothing has been read yet, to a file that has no name.
  void make_seekable();
  bool seek(int64_t position);
  // The table cannot tell a read that failed from the end. This fails if there has been one.
  void require_readable() const;

 private:
  using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  [[nodiscard]] bool is_cut_wav() const;
  bool ends_within_ogg_page();
  int64_t read(char* into, int64_t bytes);
  int64_t read_file(char* into, int64_t bytes);

  std::string name_;
  sfa_source table_;
  std::ifstream file_;
  Stream stream_{nullptr, std::fclose};  // In place of the file.
  std::string start_;
  int64_t position_ = 0;
  bool is_cut_ogg_ = false;
};

}  // namespace surefoot
