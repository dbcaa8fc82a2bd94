#include "audio/audio_source.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "audio/containers.h"
#include "base/error.h"
#include "base/file_system.h"

namespace surefoot {

AudioSource::AudioSource(const std::filesystem::path& path, std::shared_ptr<const std::atomic<bool>> cancel)
    : table_{this, -1,
             [](void* self, void* into, int64_t bytes) {
               return static_cast<AudioSource*>(self)->read(static_cast<char*>(into), bytes);
             },
             [](void* self, int64_t position) { return static_cast<AudioSource*>(self)->seek(position) ? 1 : 0; }},
      cancel_(std::move(cancel)) {
  const FolderEntry entry = entry_at(path);
  if (path == "/dev/stdin" && entry.kind != FolderEntry::kFile) {
    // It cannot be opened again if it is a socket, as Node.js gives its children, or another user's pipe.
    stream_ = open_standard_input();
  } else {
    if (entry.kind == FolderEntry::kAbsent) fail(SF_ERROR_NOT_FOUND, "no such file");
    if (entry.kind == FolderEntry::kFolder) fail(SF_ERROR_IO, "this is a folder, not an audio file");
    file_.open(system_path(path), std::ios::binary);
  }
  if (!stream_ && !file_.is_open()) fail(SF_ERROR_IO, "cannot open it: {}", std::generic_category().message(errno));
  if (entry.kind == FolderEntry::kFile) table_.size = static_cast<int64_t>(entry.size);
  std::array<char, kContainerStartBytes> start{};
  start_.assign(start.data(), read_file(start.data(), start.size()));
  require_readable();
  if (start_.empty()) fail(SF_ERROR_CORRUPT, "the file is empty (0 bytes)");
  is_cut_ogg_ = can_seek() && is_ogg(start_) && ends_within_ogg_page(read_end(kMostOggPageBytes));
}

bool AudioSource::is_cut() const {
  if (can_seek()) return is_cut_ogg_ || is_cut_wav(start_, table_.size);
  const bool has_ended = stream_ ? std::feof(stream_.get()) != 0 : file_.eof();
  return has_ended && is_cut_wav(start_, position_);
}

std::string AudioSource::read_end(int64_t most_bytes) {
  std::string end(std::min(table_.size, most_bytes), '\0');
  seek(table_.size - std::ssize(end));
  end.resize(read(end.data(), std::ssize(end)));
  return end;
}

void AudioSource::make_seekable() {
  if (can_seek()) return;
  Stream copy = open_temporary_file();
  std::vector<char> buffer(size_t{1} << 16);
  int64_t size = 0;
  while (const int64_t count = read(buffer.data(), std::ssize(buffer))) {
    if (!copy || std::fwrite(buffer.data(), count, 1, copy.get()) != 1 || std::fflush(copy.get()) != 0) {
      fail(SF_ERROR_IO, "cannot copy the pipe to a temporary file: {}", std::generic_category().message(errno));
    }
    size += count;
  }
  require_readable();
  stream_ = std::move(copy);
  table_.size = size;
}

bool AudioSource::seek(int64_t position) {
  const std::scoped_lock lock(mutex_);
  if (position < 0 || (!can_seek() && std::max(position, position_) > std::ssize(start_))) return position == position_;
  position_ = position;
  if (!can_seek()) return true;
  // The system may refuse a place far past the end, which is no failure to read.
  position = std::max<int64_t>(std::min(position, table_.size), std::ssize(start_));
  file_.clear(file_.rdstate() & std::ios::badbit);
  return stream_ ? seek_stream(stream_.get(), position) : file_.seekg(position).good();
}

void AudioSource::require_readable() const {
  const std::scoped_lock lock(mutex_);
  if (cancel_ && *cancel_) fail(SF_CANCELLED, "cancelled");
  if (stream_ ? std::ferror(stream_.get()) != 0 : file_.bad()) fail(SF_ERROR_IO, "reading it failed");
}

int64_t AudioSource::read(char* into, int64_t bytes) {
  if (bytes <= 0) return 0;
  const std::scoped_lock lock(mutex_);
  const auto again = static_cast<int64_t>(position_ < std::ssize(start_) ? start_.copy(into, bytes, position_) : 0);
  const int64_t count = again + read_file(into + again, bytes - again);
  position_ += count;
  return count;
}

int64_t AudioSource::read_file(char* into, int64_t bytes) {
  if (cancel_ && *cancel_) return 0;
  return stream_ ? static_cast<int64_t>(std::fread(into, 1, bytes, stream_.get())) : file_.read(into, bytes).gcount();
}

}  // namespace surefoot
