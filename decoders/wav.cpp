// WAV files whose samples need no codec, with no library. It reads in one pass, so a pipe is decoded as it comes.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "decoders/samples.h"
#include "decoders/stream.h"

namespace surefoot::decoder {
namespace {

class WavStream final : public sfa_stream {
 public:
  explicit WavStream(const sfa_source& source) : cursor_{source} {
    const std::string form = read_name();
    format_.is_big_endian = form == "RIFX";
    riff_end_ = read_number(4) + 8;
    if ((form != "RIFF" && form != "RIFX" && form != "RF64" && form != "BW64") || read_name() != "WAVE") {
      fail(SF_ERROR_UNSUPPORTED, kNotAudio);
    }
    std::optional<uint64_t> long_length;  // Of the samples, in RF64.
    for (;;) {
      const std::string name = read_name();
      const uint64_t length = read_number(4);
      const uint64_t end = position() + length + (length % 2);
      if (name == "data") {
        if (channels_ == 0) fail(SF_ERROR_CORRUPT, "its header is damaged: it does not say what its samples are");
        stated_bytes_ = trusted_length(long_length.value_or(length), long_length.has_value());
        return;
      }
      if (name == "fmt " && length >= 16) read_format(length);
      if (name == "ds64" && length >= 16) {
        riff_end_ = read_number(8) + 8;
        long_length = read_number(8);
      }
      skip_to(end);
    }
  }

  sfa_block read() override {
    const uint64_t frame_bytes = uint64_t{channels_} * format_.bytes;
    const uint64_t block_bytes = std::max<uint64_t>(kBlockBytes / frame_bytes, 1) * frame_bytes;
    const auto bytes = read_bytes(std::min(block_bytes, stated_bytes_.value_or(UINT64_MAX) - given_bytes_));
    given_bytes_ += bytes.size();
    convert_samples(format_, bytes, samples_);
    const uint64_t frames = bytes.size() / frame_bytes;
    const bool is_file = cursor_.source.size >= 0;
    const uint64_t all_frames =
        stated_bytes_.value_or(is_file ? given_bytes_ + bytes_after(position()) : 0) / frame_bytes;
    return {.samples = samples_.data(),
            .frames = frames,
            .rate = rate_,
            .channels = channels_,
            .stated_seconds = static_cast<double>(all_frames) / std::max(rate_, 1U),
            // A recorder that writes to a pipe may state the longest that it would go on for.
            .is_guessed = stated_bytes_ && is_file ? 0U : 1U,
            .is_damaged = frames == 0 && leaves_audio(cursor_.source, std::max(position(), riff_end_)) ? 1U : 0U};
  }

 private:
  static constexpr uint64_t kBlockBytes = 8192;

  [[nodiscard]] uint64_t position() const { return static_cast<uint64_t>(cursor_.position); }

  [[nodiscard]] uint64_t bytes_after(uint64_t place) const {
    const auto size = static_cast<uint64_t>(std::max<int64_t>(cursor_.source.size, 0));
    return size - std::min(size, place);
  }

  // Fewer at the end of the source.
  std::span<const uint8_t> read_bytes(uint64_t count) {
    bytes_.resize(count);
    return std::span(bytes_).first(cursor_.read(bytes_.data(), std::ssize(bytes_)));
  }

  std::span<const uint8_t> read_header(uint64_t count) {
    if (read_bytes(count).size() < count) fail(SF_ERROR_CORRUPT, "the file is cut or damaged before any audio");
    return bytes_;
  }

  uint64_t read_number(uint64_t bytes) { return unsigned_of(read_header(bytes), format_.is_big_endian); }

  std::string read_name() {
    const auto name = read_header(4);
    return {name.begin(), name.end()};
  }

  void skip_to(uint64_t end) {
    while (position() < end) read_header(std::min(end - position(), kBlockBytes));
  }

  void read_format(uint64_t length) {
    constexpr uint64_t kExtensible = 0xFFFE;
    uint64_t codec = read_number(2);
    channels_ = static_cast<uint32_t>(read_number(2));
    rate_ = static_cast<uint32_t>(read_number(4));
    read_header(4);  // Bytes a second.
    const auto frame_bytes = static_cast<uint32_t>(read_number(2));
    const auto bits = static_cast<uint32_t>(read_number(2));
    if (codec == kExtensible && length >= 40) {
      read_header(8);  // The bits in use, and where the speakers are.
      codec = read_number(4);
    }
    // A sample lies at the top of its bytes, which may be more than its bits need.
    format_.bytes = std::max((bits + 7) / 8, frame_bytes / std::max(channels_, 1U));
    constexpr std::array<std::pair<uint64_t, SampleFormat::Kind>, 4> kCodecs{
        {{1, SampleFormat::kInteger}, {3, SampleFormat::kFloat}, {6, SampleFormat::kALaw}, {7, SampleFormat::kMuLaw}}};
    const auto known = std::ranges::find(kCodecs, codec, [](const auto& entry) { return entry.first; });
    if (known == kCodecs.end()) {
      fail(SF_ERROR_UNSUPPORTED, "its samples are compressed (WAV format {:#06x}){}", codec,
           cursor_.source.size < 0 ? ", which can be read only from a file" : "");
    }
    format_.kind = known->second;
    if (!format_.is_known()) fail(SF_ERROR_CORRUPT, "its header is damaged: it gives a sample {} bytes", format_.bytes);
  }

  // Nothing where the samples go on to the end of the source.
  [[nodiscard]] std::optional<uint64_t> trusted_length(uint64_t length, bool is_long) const {
    // A recorder that was stopped leaves the lengths of an empty file.
    if (length == 0 && (riff_end_ <= position() || riff_end_ > position() + bytes_after(position()))) return {};
    // One that cannot seek leaves them near the largest, and one that knows no RF64 lets them wrap around.
    if (length >= (is_long ? uint64_t{1} << 62 : 0x7FFF0000) && riff_end_ != position() + bytes_after(position())) {
      return {};
    }
    if (!is_long && cursor_.source.size > int64_t{UINT32_MAX} + 8) return {};
    return length;
  }

  Cursor cursor_;
  SampleFormat format_;
  uint32_t rate_ = 0;
  uint32_t channels_ = 0;
  uint64_t riff_end_ = 0;
  std::optional<uint64_t> stated_bytes_;
  uint64_t given_bytes_ = 0;
  std::vector<uint8_t> bytes_;
  std::vector<float> samples_;
};

}  // namespace

std::unique_ptr<sfa_stream> open_stream(const sfa_source& source) { return std::make_unique<WavStream>(source); }

}  // namespace surefoot::decoder
