// WAV, FLAC, MP3, Ogg and the like, through libsndfile. The source must be able to seek.

#include <sndfile.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <vector>

#include "decoders/stream.h"

namespace surefoot::decoder {
namespace {

class SndfileStream final : public sfa_stream {
 public:
  explicit SndfileStream(const sfa_source& source) : cursor_{source} {
    static std::mutex mutex;  // It keeps the cause of a failed open in a global.
    const std::scoped_lock lock(mutex);
    if (open()) return;
    hides_end_ = false;  // Some versions of libsndfile will not open an MP3 of unknown length.
    if (open()) return;
    if (sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT) fail(SF_ERROR_UNSUPPORTED, kNotAudio);
    fail(SF_ERROR_CORRUPT, "its header is cut, damaged or of a rare kind ({})", sf_strerror(nullptr));
  }

  sfa_block read() override {
    // A read that fails gives nothing, so once an MP3 has proved to be one, it is read by its shortest frames.
    const bool is_mp3 = (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
    const sf_count_t wanted =
        std::min<sf_count_t>(is_mp3 && frames_given_ > 0 ? 576 : 4096, info_.frames - frames_given_);
    samples_.resize(wanted * info_.channels);
    const sf_count_t frames = sf_readf_float(file_.get(), samples_.data(), wanted);
    frames_given_ += frames;
    // Any file that starts with eleven set bits opens as an MP3, and UTF-16 text does.
    if (is_mp3 && frames_given_ == 0) fail(SF_ERROR_UNSUPPORTED, kNotAudio);
    is_damaged_ = is_damaged_ || sf_error(file_.get()) != SF_ERR_NO_ERROR || (frames == 0 && has_stopped_early());
    const bool is_stated = info_.frames < SF_COUNT_MAX / 2;
    return {.samples = samples_.data(),
            .frames = static_cast<uint64_t>(frames),
            .rate = static_cast<uint32_t>(info_.samplerate),
            .channels = static_cast<uint32_t>(info_.channels),
            .stated_seconds = is_stated ? static_cast<double>(info_.frames) / info_.samplerate : 0,
            .is_guessed = is_mp3 && !hides_end_ ? 1U : 0U,
            .is_damaged = is_damaged_ ? 1U : 0U};
  }

 private:
  static SndfileStream& of(void* self) { return *static_cast<SndfileStream*>(self); }

  bool open() {
    SF_VIRTUAL_IO calls = {
        .get_filelen = [](void* self) -> sf_count_t { return of(self).cursor_.source.size; },
        .seek = [](sf_count_t offset, int whence, void* self) { return of(self).seek(offset, whence); },
        .read = [](void* into, sf_count_t bytes, void* self) { return of(self).read_bytes(into, bytes); },
        .tell = [](void* self) -> sf_count_t { return of(self).cursor_.position; }};
    cursor_.seek(0, SEEK_SET);
    info_ = {};
    file_.reset(sf_open_virtual(&calls, SFM_READ, &info_, this));
    return file_ != nullptr;
  }

  // libmpg123 alone seeks to the end, to guess from the first frame how long an MP3 is that does not say. libsndfile
  // would read no further than the guess.
  sf_count_t seek(sf_count_t offset, int whence) {
    return hides_end_ && whence == SEEK_END && offset == 0 ? -1 : cursor_.seek(offset, whence);
  }

  // A recorder that was stopped leaves a WAV with the lengths of an empty one. libsndfile reads on to the end of such a
  // file only if its outer length is 8, as in those that it writes itself.
  sf_count_t read_bytes(void* into, sf_count_t bytes) {
    const bool is_start = cursor_.position == 0;
    const int64_t count = cursor_.read(into, bytes);
    char* start = static_cast<char*>(into);
    if (is_start && count >= 8 && std::memcmp(start, "RIFF", 4) == 0) {
      constexpr uint32_t kLongestHeader = 4096;
      std::memcpy(&riff_length_, start + 4, sizeof riff_length_);
      if (riff_length_ <= kLongestHeader && riff_length_ + 8 < cursor_.source.size) riff_length_ = 8;
      std::memcpy(start + 4, &riff_length_, sizeof riff_length_);
    }
    return count;
  }

  // Of files that were joined, libsndfile reads the first.
  [[nodiscard]] bool has_stopped_early() const {
    return leaves_audio(cursor_.source, std::max<int64_t>(cursor_.position, riff_length_));
  }

  Cursor cursor_;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  std::vector<float> samples_;
  sf_count_t frames_given_ = 0;
  uint32_t riff_length_ = 0;
  bool hides_end_ = true;
  bool is_damaged_ = false;
};

}  // namespace

std::unique_ptr<sfa_stream> open_stream(const sfa_source& source) { return std::make_unique<SndfileStream>(source); }

}  // namespace surefoot::decoder
