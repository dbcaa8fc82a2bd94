// The first or the default audio track of what Windows can play, through Media Foundation's source reader. The source
// must be able to seek. Every call here is open to UWP apps.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "decoders/samples.h"
#include "decoders/stream.h"
#include "decoders/windows/byte_stream.h"
#include "decoders/windows/container.h"
#include "decoders/windows/media_thread.h"

namespace surefoot::decoder {
namespace {

constexpr double kTicksInSecond = 1e7;

// All of its life is on a MediaThread.
class TrackReader {
 public:
  TrackReader(IMFByteStream* bytes, const Container& container) : container_(container) {
    open(bytes);
    choose_track();
    // The decoders of lossless formats give only integers.
    if (!ask_for(MFAudioFormat_Float) && !ask_for(MFAudioFormat_PCM)) {
      fail(SF_ERROR_UNSUPPORTED, "Windows has no decoder for the audio in this {} file; convert it to WAV or M4A",
           container.name);
    }
    read_format();
    PROPVARIANT duration = {};
    if (SUCCEEDED(reader_->GetPresentationAttribute(static_cast<DWORD>(MF_SOURCE_READER_MEDIASOURCE), MF_PD_DURATION,
                                                    &duration))) {
      seconds_ = static_cast<double>(duration.uhVal.QuadPart) / kTicksInSecond;
    }
  }

  sfa_block read() {
    while (!has_samples_ && !has_ended_) read_sample();
    sfa_block block = {.frames = std::min<uint64_t>(silent_frames_, 4096),
                       .rate = rate_,
                       .channels = channels_,
                       .stated_seconds = seconds_,
                       // The picture may go on after the sound.
                       .is_guessed = container_.states_length && track_count_ == 1 ? 0U : 1U};
    silent_frames_ -= block.frames;
    silence_.resize(block.frames * channels_);
    block.samples = silence_.data();
    if (block.frames == 0 && has_samples_) {
      block.samples = samples_.data();
      block.frames = samples_.size() / channels_;
      has_samples_ = false;
    }
    clock_ += static_cast<double>(block.frames) / rate_;
    return block;
  }

 private:
  void check(HRESULT code) const {
    if (SUCCEEDED(code)) return;
    if (code == E_OUTOFMEMORY) throw std::bad_alloc();
    if (code == MF_E_DRM_UNSUPPORTED) fail(SF_ERROR_UNSUPPORTED, "it is protected against copying");
    fail(SF_ERROR_CORRUPT, "the {} file is cut or damaged, or of a kind that this Windows does not read (error {:#x})",
         container_.name, static_cast<uint32_t>(code));
  }

  void open(IMFByteStream* bytes) {
    ComPtr<IMFSourceResolver> resolver;
    check(MFCreateSourceResolver(&resolver));
    MF_OBJECT_TYPE type = MF_OBJECT_INVALID;
    ComPtr<IUnknown> object;
    check(resolver->CreateObjectFromByteStream(
        bytes, container_.file_name, MF_RESOLUTION_MEDIASOURCE | MF_RESOLUTION_READ, nullptr, &type, &object));
    ComPtr<IMFMediaSource> source;
    check(object.As(&source));
    // The reader shuts the source down when it is released.
    const HRESULT code = MFCreateSourceReaderFromMediaSource(source.Get(), nullptr, &reader_);
    if (FAILED(code)) source->Shutdown();
    check(code);
  }

  // The reader would keep every sample of a track that is selected and never read.
  void choose_track() {
    std::optional<DWORD> first;
    std::optional<DWORD> preferred;
    for (BOOL is_default = FALSE; SUCCEEDED(reader_->GetStreamSelection(track_count_, &is_default)); ++track_count_) {
      ComPtr<IMFMediaType> type;
      GUID kind = {};
      if (SUCCEEDED(reader_->GetNativeMediaType(track_count_, 0, &type))) type->GetMajorType(&kind);
      if (kind == MFMediaType_Protected) check(MF_E_DRM_UNSUPPORTED);
      if (kind != MFMediaType_Audio) continue;
      if (!first) first = track_count_;
      if (!preferred && is_default) preferred = track_count_;
    }
    if (!first) fail(SF_ERROR_CORRUPT, "it has no audio track that can be read");
    track_ = preferred.value_or(*first);
    check(reader_->SetStreamSelection(static_cast<DWORD>(MF_SOURCE_READER_ALL_STREAMS), FALSE));
    check(reader_->SetStreamSelection(track_, TRUE));
  }

  // The rate and the channels are left to the decoder.
  bool ask_for(const GUID& samples) {
    ComPtr<IMFMediaType> type;
    check(MFCreateMediaType(&type));
    check(type->SetGUID(MF_MT_MAJOR_TYPE, MFMediaType_Audio));
    check(type->SetGUID(MF_MT_SUBTYPE, samples));
    return SUCCEEDED(reader_->SetCurrentMediaType(track_, nullptr, type.Get()));
  }

  void read_format() {
    ComPtr<IMFMediaType> type;
    check(reader_->GetCurrentMediaType(track_, &type));
    GUID samples = {};
    UINT32 bits = 0;
    check(type->GetGUID(MF_MT_SUBTYPE, &samples));
    check(type->GetUINT32(MF_MT_AUDIO_BITS_PER_SAMPLE, &bits));
    check(type->GetUINT32(MF_MT_AUDIO_SAMPLES_PER_SECOND, &rate_));
    check(type->GetUINT32(MF_MT_AUDIO_NUM_CHANNELS, &channels_));
    const bool is_float = samples == MFAudioFormat_Float;
    format_ = {is_float ? SampleFormat::kFloat : SampleFormat::kInteger, (bits + 7) / 8};
    const bool is_plain = (is_float || samples == MFAudioFormat_PCM) && format_.is_known();
    if (!is_plain || rate_ == 0 || channels_ == 0) check(MF_E_INVALIDMEDIATYPE);
  }

  // It may bring only news: of a gap, which the next timestamp shows as well, or of the end.
  void read_sample() {
    DWORD flags = 0;
    LONGLONG time = 0;
    ComPtr<IMFSample> sample;
    check(reader_->ReadSample(track_, 0, nullptr, &flags, &time, &sample));
    if ((flags & MF_SOURCE_READERF_ERROR) != 0) check(E_FAIL);
    has_ended_ = (flags & MF_SOURCE_READERF_ENDOFSTREAM) != 0;
    // HE-AAC may state half its rate and one channel of two, and is put right with its first sample.
    if ((flags & (MF_SOURCE_READERF_CURRENTMEDIATYPECHANGED | MF_SOURCE_READERF_NATIVEMEDIATYPECHANGED)) != 0) {
      read_format();
    }
    if ((flags & MF_SOURCE_READERF_NEWSTREAM) != 0) {
      for (DWORD other = track_count_; SUCCEEDED(reader_->SetStreamSelection(other, FALSE));) track_count_ = ++other;
    }
    DWORD length = 0;
    if (sample.Get() != nullptr) check(sample->GetTotalLength(&length));
    if (length == 0) return;

    ComPtr<IMFMediaBuffer> buffer;
    check(sample->ConvertToContiguousBuffer(&buffer));
    BYTE* bytes = nullptr;
    check(buffer->Lock(&bytes, nullptr, &length));
    const std::unique_ptr<IMFMediaBuffer, void (*)(IMFMediaBuffer*)> lock(buffer.Get(),
                                                                          [](IMFMediaBuffer* held) { held->Unlock(); });
    convert_samples(format_, {bytes, length}, samples_);
    has_samples_ = samples_.size() >= channels_;
    if (has_samples_)
      silent_frames_ = frames_of_gap(clock_, static_cast<double>(time) / kTicksInSecond, container_.longest_gap, rate_);
  }

  Container container_;
  ComPtr<IMFSourceReader> reader_;
  DWORD track_ = 0;
  DWORD track_count_ = 0;
  SampleFormat format_;
  UINT32 rate_ = 0;
  UINT32 channels_ = 0;
  double seconds_ = 0;
  double clock_ = 0;  // The container's time at the end of what has been given.
  std::vector<float> samples_;
  std::vector<float> silence_;
  uint64_t silent_frames_ = 0;  // Still to be given before the samples.
  bool has_samples_ = false;
  bool has_ended_ = false;
};

// Media Foundation runs whatever readers and decoders are installed, and cannot be interrupted. One that hangs is left
// behind, with its thread.
class MediaFoundationStream final : public sfa_stream {
 public:
  MediaFoundationStream(const sfa_source& source, const Container& container) {
    work_->bytes = new ByteStream(source, container.start);
    work_->container = container;
  }

  ~MediaFoundationStream() override {
    if (work_ && run([](Work& work) { work.reader.reset(); })) work_->bytes->detach();
  }

  void open() {
    if (!run([](Work& work) { work.reader.emplace(work.bytes.Get(), work.container); })) fail_for_hang();
  }

  sfa_block read() override {
    if (!work_ || !run([](Work& work) { work.block = work.reader->read(); })) fail_for_hang();
    return work_->block;
  }

 private:
  static constexpr int kMostIdleSeconds = 20;

  struct Work {
    MediaThread thread;
    ComPtr<ByteStream> bytes;
    Container container = {};
    std::optional<TrackReader> reader;
    sfa_block block = {};
  };

  [[noreturn]] static void fail_for_hang() {
    fail(SF_ERROR_CORRUPT, "the file is cut or damaged: Media Foundation got no further in {} seconds",
         kMostIdleSeconds);
  }

  bool run(void (*step)(Work&)) {
    uint64_t bytes = 0;
    int idle_seconds = 0;
    const auto is_alive = [&] {
      const uint64_t before = std::exchange(bytes, work_->bytes->bytes_read());
      idle_seconds = bytes == before ? idle_seconds + 1 : 0;
      return idle_seconds < kMostIdleSeconds;
    };
    if (work_->thread.run([step, work = work_.get()] { step(*work); }, is_alive)) return true;
    work_.release()->bytes->detach();
    return false;
  }

  std::unique_ptr<Work> work_ = std::make_unique<Work>();
};

}  // namespace

std::unique_ptr<sfa_stream> open_stream(const sfa_source& source) {
  const std::optional<Container> container = recognise_container(source);
  if (!container) fail(SF_ERROR_UNSUPPORTED, "{} on Windows", kNotAudio);
  auto stream = std::make_unique<MediaFoundationStream>(source, *container);
  stream->open();
  return stream;
}

}  // namespace surefoot::decoder
