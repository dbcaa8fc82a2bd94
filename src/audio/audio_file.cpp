#include "audio/audio_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/library.h"
#include "base/path.h"
#include "surefoot/audio_plugin.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;

// A module stays loaded, since the libraries behind FFmpeg do not all survive being unloaded.
const sfa_decoder& decoder_in(const fs::path& folder, std::string_view name) {
  static std::mutex mutex;
  static auto& loaded = *new std::map<fs::path, Library>;
  const fs::path path = folder / module_file_name(name);
  const std::scoped_lock lock(mutex);
  const Library& library = loaded.try_emplace(path, path).first->second;
  const sfa_decoder& decoder = *reinterpret_cast<sfa_entry_point>(library.symbol("sfa_get_decoder"))();
  if (decoder.version != SFA_VERSION) fail(SF_ERROR_DEVICE, "{} is of another version of Surefoot", to_utf8(path));
  return decoder;
}

}  // namespace

// The bytes of a file or a pipe. The first few can be read again even from a pipe.
class AudioFile::Source {
 public:
  explicit Source(const fs::path& path) : name_(to_utf8(path)) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (status.type() == fs::file_type::not_found) fail(SF_ERROR_NOT_FOUND, "{}: no such file", name_);
    if (is_directory(status)) fail(SF_ERROR_IO, "{}: this is a folder, not an audio file", name_);
    file_.open(path, std::ios::binary);
    if (!file_) fail(SF_ERROR_IO, "{}: cannot open it: {}", name_, std::generic_category().message(errno));
    if (is_regular_file(status)) table.size = static_cast<int64_t>(file_size(path, error));
    std::array<char, 12> start{};
    start_.assign(start.data(), read_file(start.data(), start.size()));
    require_readable();
    if (start_.empty()) fail(SF_ERROR_CORRUPT, "{}: the file is empty (0 bytes)", name_);
  }

  [[nodiscard]] bool has_mark(std::string_view mark, size_t at = 0) const {
    return start_.size() >= at && std::string_view(start_).substr(at).starts_with(mark);
  }

  // A writer that cannot seek leaves the length at zero or near the largest.
  [[nodiscard]] bool is_cut_wav() const {
    uint32_t stated = 0;
    if (has_mark("WAVE", 8) && has_mark("RIFF")) std::memcpy(&stated, &start_[4], sizeof stated);
    constexpr int64_t kMiscounted = 64;  // Writers differ on whether the header counts.
    return table.size >= 0 && stated < 0x7FFF0000 && stated > table.size + kMiscounted;
  }

  // Copies a pipe to a file that has no name.
  void make_seekable() {
    if (table.size >= 0) return;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy(std::tmpfile(), std::fclose);
    std::vector<char> buffer(size_t{1} << 16);
    int64_t size = 0;
    while (const int64_t count = read(buffer.data(), std::ssize(buffer))) {
      if (!copy || std::fwrite(buffer.data(), count, 1, copy.get()) != 1) {
        fail(SF_ERROR_IO, "{}: cannot copy the pipe to a temporary file: {}", name_, std::generic_category().message(errno));
      }
      size += count;
    }
    copy_ = std::move(copy);
    table.size = size;
  }

  bool seek(int64_t position) {
    if (table.size < 0) return position == position_ || (position_ <= std::ssize(start_) && (position_ = position) == 0);
    if (position < 0) return false;
    position_ = position;
    position = std::max<int64_t>(position, std::ssize(start_));
    file_.clear();
    return copy_ ? std::fseek(copy_.get(), static_cast<long>(position), SEEK_SET) == 0 : file_.seekg(position).good();
  }

  void require_readable() const {
    if (file_.bad()) fail(SF_ERROR_IO, "{}: reading it failed", name_);
  }

  sfa_source table{
      this, -1,
      [](void* self, void* into, int64_t bytes) { return static_cast<Source*>(self)->read(static_cast<char*>(into), bytes); },
      [](void* self, int64_t position) { return static_cast<Source*>(self)->seek(position) ? 1 : 0; }};

 private:
  int64_t read(char* into, int64_t bytes) {
    const auto again = static_cast<int64_t>(position_ < std::ssize(start_) ? start_.copy(into, bytes, position_) : 0);
    const int64_t count = again + read_file(into + again, bytes - again);
    position_ += count;
    return count;
  }

  int64_t read_file(char* into, int64_t bytes) {
    return copy_ ? static_cast<int64_t>(std::fread(into, 1, bytes, copy_.get())) : file_.read(into, bytes).gcount();
  }

  std::string name_;
  std::ifstream file_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy_{nullptr, std::fclose};
  std::string start_;
  int64_t position_ = 0;
};

// One module's reading of a source, which has its first block.
class AudioFile::Decoding {
 public:
  Decoding(const sfa_decoder& decoder, Source& source) : decoder_(decoder), stream_(nullptr, decoder.close) {
    source.seek(0);
    sfa_stream* opened = nullptr;
    check(decoder.open(&source.table, &opened, &reason_));
    stream_.reset(opened);
    advance();
    if (block.frames > 0) return;
    fail(SF_ERROR_CORRUPT, "{}",
         block.is_damaged != 0 || source.is_cut_wav() ? "the file is cut or damaged before any audio" : "it holds no audio");
  }

  void advance() {
    check(decoder_.read(stream_.get(), &block, &reason_));
    if (block.frames > 0) check_pcm_format(block.rate, block.channels);
  }

  sfa_block block = {};

 private:
  void check(sf_status status) const {
    if (status != SF_OK) fail(status, "{}", std::string_view(reason_.text));
  }

  const sfa_decoder& decoder_;
  std::unique_ptr<sfa_stream, void (*)(sfa_stream*)> stream_;
  sfp_reason reason_ = {};
};

AudioFile::AudioFile(const fs::path& path, const fs::path& module_folder)
    : name_(to_utf8(path)), source_(std::make_unique<Source>(path)) {
  // FFmpeg takes a tenth of a second and 30 MB to load, which a plain file can do without. Only FFmpeg reads a pipe as
  // it comes, and even it cannot where an MP4's index lies at the end.
  const bool is_plain = source_->table.size >= 0 && (source_->has_mark("WAVE", 8) || source_->has_mark("fLaC"));
  if (source_->has_mark("ftyp", 4)) source_->make_seekable();

  std::optional<Error> refusal;
  std::string absence;
  for (const std::string_view module : {is_plain ? "sndfile" : "ffmpeg", is_plain ? "ffmpeg" : "sndfile"}) {
    if (decoding_ || (refusal && (!is_plain || refusal->status() == SF_ERROR_LIMIT))) break;
    try {
      const sfa_decoder& decoder = decoder_in(module_folder, module);
      if (module == "sndfile") source_->make_seekable();
      decoding_ = std::make_unique<Decoding>(decoder, *source_);
    } catch (const Error& error) {
      if (error.status() == SF_ERROR_DEVICE) absence = error.what();
      if (error.status() != SF_ERROR_DEVICE && !refusal) refusal = error;
    }
  }
  source_->require_readable();
  if (decoding_) {
    stated_seconds_ = decoding_->block.stated_seconds;
    return;
  }
  if (!refusal) fail(SF_ERROR_UNSUPPORTED, "{}: no module that decodes audio could be loaded: {}", name_, absence);
  if (absence.empty() || refusal->status() != SF_ERROR_UNSUPPORTED) fail(refusal->status(), "{}: {}", name_, refusal->what());
  fail(SF_ERROR_UNSUPPORTED, "{}: {}. Formats other than WAV, FLAC, MP3 and Ogg need the FFmpeg module: {}", name_,
       refusal->what(), absence);
}

AudioFile::~AudioFile() = default;

std::optional<Pcm> AudioFile::read() {
  const sfa_block& block = decoding_->block;
  try {
    if (!std::exchange(has_unread_block_, false) && block.frames > 0) decoding_->advance();
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", name_, error.what());
  }
  source_->require_readable();
  if (block.frames == 0) return std::nullopt;
  seconds_ += static_cast<double>(block.frames) / block.rate;
  return Pcm{{block.samples, block.frames * block.channels}, block.rate, block.channels};
}

std::string AudioFile::damage() const {
  constexpr double kPadding = 0.25;  // A codec's own delay may count in the stated length.
  const sfa_block& block = decoding_->block;
  if (block.is_guessed == 0 && seconds_ + kPadding < stated_seconds_) {
    return formatted("{} is cut or damaged: {:.1f} of its {:.1f} seconds could be read", name_, seconds_, stated_seconds_);
  }
  if (block.is_damaged == 0 && !source_->is_cut_wav()) return "";
  return formatted("{} is cut or damaged: {:.1f} seconds of it could be read", name_, seconds_);
}

}  // namespace surefoot
