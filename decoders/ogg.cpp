// Opus and Vorbis in Ogg, through opusfile and vorbisfile. They read in one pass, and on through joined files.

#define OV_EXCLUDE_STATIC_CALLBACKS
#include <opusfile.h>
#include <vorbis/vorbisfile.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <string_view>
#include <vector>

#include "decoders/stream.h"

namespace surefoot::decoder {
namespace {

Cursor& cursor_of(void* self) { return *static_cast<Cursor*>(self); }

int seek_cursor(void* self, int64_t offset, int whence) { return cursor_of(self).seek(offset, whence) < 0 ? -1 : 0; }

[[noreturn]] void fail_in_header(const char* codec, int code) {
  fail(SF_ERROR_CORRUPT, "the Ogg {} file is cut or damaged (error {})", codec, code);
}

// What the two libraries have in common. Where pages are lost, silence keeps what follows at its time.
class OggStream : public sfa_stream {
 public:
  sfa_block read() final {
    if (decoded_.frames == 0) decode_next();
    sfa_block block = decoded_;
    if (silent_frames_ > 0) {
      block.frames = std::min<int64_t>(silent_frames_, kBlockFrames);
      silent_frames_ -= static_cast<int64_t>(block.frames);
      silence_.resize(block.frames * block.channels);
      block.samples = silence_.data();
    } else {
      decoded_.frames = 0;
    }
    block.stated_seconds = std::max(seconds_, 0.0);
    block.is_guessed = 1;  // It is the time of the last page that is there.
    block.is_damaged = is_damaged_ ? 1 : 0;
    return block;
  }

 protected:
  static constexpr int kBlockFrames = 5760;  // Opus's longest packet.

  explicit OggStream(const Cursor& after_start) : cursor_(after_start) {}

  // Into samples_. It gives the frames, 0 at the end, or the library's error, and sets the rate and the channels.
  virtual int64_t decode(sfa_block& block) = 0;
  // In frames, by the pages' own count.
  virtual int64_t place() = 0;
  virtual int64_t serial_number() = 0;

  Cursor cursor_;
  std::vector<float> samples_;
  double seconds_ = 0;

 private:
  void decode_next() {
    const int64_t before = place();
    const int64_t serial_before = serial_number();
    int64_t frames = decode(decoded_);
    bool has_hole = false;
    for (; frames == OP_HOLE; frames = decode(decoded_)) has_hole = true;  // OV_HOLE is the same.
    // From a pipe, vorbisfile sees a hole wherever two files were joined.
    is_damaged_ = is_damaged_ || frames < 0 || (has_hole && serial_number() == serial_before);
    decoded_.samples = samples_.data();
    decoded_.frames = std::max<int64_t>(frames, 0);
    // The count may jump only at the end of the page after the hole.
    if (!is_damaged_ || frames <= 0 || before < 0 || place() < before) return;
    constexpr int64_t kLongestGap = 10;  // In seconds.
    if (const int64_t gap = place() - before - frames; gap <= kLongestGap * decoded_.rate) silent_frames_ = gap;
  }

  sfa_block decoded_ = {};
  std::vector<float> silence_;
  int64_t silent_frames_ = 0;
  bool is_damaged_ = false;
};

class OpusStream final : public OggStream {
 public:
  OpusStream(const Cursor& after_start, std::string_view start) : OggStream(after_start) {
    const OpusFileCallbacks calls = {
        .read = [](void* self, unsigned char* into,
                   int bytes) { return static_cast<int>(cursor_of(self).read(into, bytes)); },
        .seek = cursor_.source.size >= 0 ? seek_cursor : nullptr,
        .tell = [](void* self) -> opus_int64 { return cursor_of(self).position; }};
    int code = 0;
    file_.reset(
        op_open_callbacks(&cursor_, &calls, reinterpret_cast<const unsigned char*>(start.data()), start.size(), &code));
    if (!file_) fail_in_header("Opus", code);
    seconds_ = static_cast<double>(op_pcm_total(file_.get(), -1)) / kRate;
    samples_.resize(size_t{kBlockFrames} * 8);
  }

 private:
  static constexpr uint32_t kRate = 48000;

  int64_t decode(sfa_block& block) override {
    const int frames = op_read_float(file_.get(), samples_.data(), static_cast<int>(samples_.size()), nullptr);
    block.rate = kRate;
    block.channels = static_cast<uint32_t>(op_channel_count(file_.get(), -1));
    return frames;
  }

  int64_t place() override { return op_pcm_tell(file_.get()); }
  int64_t serial_number() override { return op_serialno(file_.get(), -1); }

  std::unique_ptr<OggOpusFile, void (*)(OggOpusFile*)> file_{nullptr, op_free};
};

class VorbisStream final : public OggStream {
 public:
  VorbisStream(const Cursor& after_start, std::string_view start) : OggStream(after_start) {
    // It takes its place as a `long`, which on Windows has 32 bits.
    const bool can_seek = cursor_.source.size >= 0 && cursor_.source.size <= INT32_MAX;
    const ov_callbacks calls = {
        .read_func =
            [](void* into, size_t /*one*/, size_t bytes, void* self) {
              errno = 0;  // Or it would take the end for a failure.
              return static_cast<size_t>(cursor_of(self).read(into, static_cast<int64_t>(bytes)));
            },
        .seek_func = can_seek ? seek_cursor : nullptr,
        .tell_func = [](void* self) { return static_cast<long>(cursor_of(self).position); }};
    const int code = ov_open_callbacks(&cursor_, &file_, start.data(), static_cast<long>(start.size()), calls);
    if (code != 0) fail_in_header("Vorbis", code);
    seconds_ = ov_time_total(&file_, -1);
  }

  ~VorbisStream() override { ov_clear(&file_); }

 private:
  int64_t decode(sfa_block& block) override {
    float** planes = nullptr;
    const long frames = ov_read_float(&file_, &planes, kBlockFrames, nullptr);
    if (frames <= 0) return frames;
    const vorbis_info& info = *ov_info(&file_, -1);
    block.rate = static_cast<uint32_t>(info.rate);
    block.channels = static_cast<uint32_t>(info.channels);
    samples_.resize(static_cast<size_t>(frames) * block.channels);
    for (size_t i = 0; i < samples_.size(); ++i) samples_[i] = planes[i % block.channels][i / block.channels];
    return frames;
  }

  int64_t place() override { return ov_pcm_tell(&file_); }
  int64_t serial_number() override { return ov_serialnumber(&file_, -1); }

  OggVorbis_File file_ = {};
};

}  // namespace

// The first page has a header of 28 bytes, and then one short packet that names the codec.
std::unique_ptr<sfa_stream> open_stream(const sfa_source& source) {
  Cursor cursor{source};
  std::string start(36, '\0');
  start.resize(cursor.read(start.data(), std::ssize(start)));
  if (start.ends_with("OpusHead")) return std::make_unique<OpusStream>(cursor, start);
  if (start.find("\1vorbis") != std::string::npos) return std::make_unique<VorbisStream>(cursor, start);
  fail(SF_ERROR_UNSUPPORTED, "this Ogg file starts with neither Opus nor Vorbis");
}

}  // namespace surefoot::decoder
