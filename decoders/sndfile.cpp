// WAV, FLAC, MP3, Ogg and the like, through libsndfile. The source must be able to seek.

#include <sndfile.h>

#include <cstring>
#include <mutex>
#include <vector>

#include "decoders/stream.h"

namespace surefoot::decoder {
namespace {

// A recorder that was stopped leaves a WAV with the lengths of an empty one. libsndfile reads on to the end of such a
// file only if its outer length is 8, as in those that it writes itself.
sf_count_t read_bytes(void* into, sf_count_t bytes, void* self) {
  Cursor& cursor = *static_cast<Cursor*>(self);
  const bool is_start = cursor.position == 0;
  const int64_t count = cursor.read(into, bytes);
  char* start = static_cast<char*>(into);
  if (is_start && count >= 8 && std::memcmp(start, "RIFF", 4) == 0) {
    constexpr uint32_t kLongestHeader = 4096;
    uint32_t length = 0;
    std::memcpy(&length, start + 4, sizeof length);
    if (length <= kLongestHeader && length + 8 < cursor.source.size) length = 8;
    std::memcpy(start + 4, &length, sizeof length);
  }
  return count;
}

class SndfileStream final : public sfa_stream {
 public:
  explicit SndfileStream(const sfa_source& source) : cursor_{source} {
    SF_VIRTUAL_IO calls = {
        .get_filelen = [](void* self) -> sf_count_t { return static_cast<Cursor*>(self)->source.size; },
        .seek = [](sf_count_t offset, int whence,
                   void* self) -> sf_count_t { return static_cast<Cursor*>(self)->seek(offset, whence); },
        .read = read_bytes,
        .tell = [](void* self) -> sf_count_t { return static_cast<Cursor*>(self)->position; }};
    static std::mutex mutex;  // It keeps the cause of a failed open in a global.
    const std::scoped_lock lock(mutex);
    file_.reset(sf_open_virtual(&calls, SFM_READ, &info_, &cursor_));
    if (file_) return;
    if (sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT) fail(SF_ERROR_UNSUPPORTED, kNotAudio);
    fail(SF_ERROR_CORRUPT, "its header is cut, damaged or of a rare kind ({})", sf_strerror(nullptr));
  }

  sfa_block read() override {
    constexpr sf_count_t kFrames = 4096;
    samples_.resize(kFrames * info_.channels);
    const sf_count_t frames = sf_readf_float(file_.get(), samples_.data(), kFrames);
    is_damaged_ = is_damaged_ || sf_error(file_.get()) != SF_ERR_NO_ERROR;
    const bool is_stated = info_.frames < SF_COUNT_MAX / 2;
    return {.samples = samples_.data(),
            .frames = static_cast<uint64_t>(frames),
            .rate = static_cast<uint32_t>(info_.samplerate),
            .channels = static_cast<uint32_t>(info_.channels),
            .stated_seconds = is_stated ? static_cast<double>(info_.frames) / info_.samplerate : 0,
            .is_guessed = (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG ? 1U : 0U,
            .is_damaged = is_damaged_ ? 1U : 0U};
  }

 private:
  Cursor cursor_;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  std::vector<float> samples_;
  bool is_damaged_ = false;
};

}  // namespace

std::unique_ptr<sfa_stream> open_stream(const sfa_source& source) { return std::make_unique<SndfileStream>(source); }

}  // namespace surefoot::decoder
