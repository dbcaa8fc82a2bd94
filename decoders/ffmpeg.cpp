// The first or the default audio track of any common container, through FFmpeg's libraries.

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/parseutils.h>
#include <libswresample/swresample.h>
}

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "decoders/stream.h"

namespace surefoot::decoder {
namespace {

// Containers that hold their own audio. Playlists, which name other files or URLs, are not among them.
constexpr const char* kContainers =
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,loas,matroska,mov,mp3,mpeg,mpegts,mxf,nistsphere,ogg,"
    "tta,voc,w64,wav,wv";

template <typename Object, void (*kFree)(Object**)>
struct Freeing {
  void operator()(Object* object) const { kFree(&object); }
};

template <typename Object, void (*kFree)(Object**)>
using Owned = std::unique_ptr<Object, Freeing<Object, kFree>>;

void free_io(AVIOContext** io) {
  av_free((*io)->buffer);
  avio_context_free(io);
}

template <typename Object>
Object* allocated(Object* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

// Of a time in FFmpeg's own unit. One that is unknown gives 0.
double seconds_of(int64_t time) { return time == AV_NOPTS_VALUE ? 0 : static_cast<double>(time) / AV_TIME_BASE; }

std::string text_of(int error) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(error, text.data(), text.size());
  return text.data();
}

class FfmpegStream final : public sfa_stream {
 public:
  explicit FfmpegStream(const sfa_source& source) : cursor_{source} {
    av_log_set_level(AV_LOG_QUIET);
    open_container();
    const int index = av_find_best_stream(container_.get(), AVMEDIA_TYPE_AUDIO, -1, -1, nullptr, 0);
    if (index < 0) fail(SF_ERROR_CORRUPT, "it has no audio track that can be read");
    for (AVStream* stream : std::span(container_->streams, container_->nb_streams)) {
      if (stream->index != index) stream->discard = AVDISCARD_ALL;
    }
    track_ = container_->streams[index];
    clock_ = start_seconds();
    if (wide_sample_bytes() == 0) open_codec();
  }

  sfa_block read() override {
    sfa_block block = codec_ ? read_decoded() : read_wide_samples();
    block.samples = samples_.data();
    block.stated_seconds = track_seconds();
    if (block.stated_seconds <= 0)
      block.stated_seconds = std::max(seconds_of(container_->duration) - start_seconds(), 0.0);
    block.is_guessed = is_length_guessed() ? 1 : 0;
    block.is_damaged = is_damaged_ ? 1 : 0;
    return block;
  }

 private:
  void open_container() {
    constexpr int kBufferBytes = 4096;
    const auto read_bytes = [](void* self, uint8_t* into, int bytes) {
      const auto count = static_cast<int>(static_cast<Cursor*>(self)->read(into, bytes));
      return count > 0 ? count : AVERROR_EOF;
    };
    const auto seek = [](void* self, int64_t offset, int whence) {
      Cursor& cursor = *static_cast<Cursor*>(self);
      return (whence & AVSEEK_SIZE) != 0 ? cursor.source.size : cursor.seek(offset, whence & ~AVSEEK_FORCE);
    };
    io_.reset(allocated(avio_alloc_context(static_cast<uint8_t*>(allocated(av_malloc(kBufferBytes))), kBufferBytes, 0,
                                           &cursor_, read_bytes, nullptr, cursor_.source.size >= 0 ? +seek : nullptr)));

    const AVInputFormat* format = nullptr;
    if (av_probe_input_buffer2(io_.get(), &format, "", nullptr, 0, 0) <= AVPROBE_SCORE_RETRY / 2 ||
        av_match_list(format->name, kContainers, ',') <= 0) {
      fail(SF_ERROR_UNSUPPORTED, kNotAudio);
    }
    AVFormatContext* container = allocated(avformat_alloc_context());
    container->pb = io_.get();
    container->io_open = [](AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) {
      return AVERROR(EPERM);
    };
    int outcome = avformat_open_input(&container, "", format, nullptr);
    container_.reset(container);
    if (outcome >= 0) outcome = avformat_find_stream_info(container, nullptr);
    if (outcome < 0) fail(SF_ERROR_CORRUPT, "the {} file is cut or damaged ({})", format->long_name, text_of(outcome));
  }

  void open_codec() {
    const AVCodecID id = track_->codecpar->codec_id;
    const AVCodec* codec = avcodec_find_decoder(id);
    if (codec == nullptr) fail(SF_ERROR_UNSUPPORTED, "FFmpeg has no decoder for its audio, {}", avcodec_get_name(id));
    codec_.reset(allocated(avcodec_alloc_context3(codec)));
    codec_->pkt_timebase = track_->time_base;
    int outcome = avcodec_parameters_to_context(codec_.get(), track_->codecpar);
    if (outcome >= 0) outcome = avcodec_open2(codec_.get(), codec, nullptr);
    if (outcome < 0) fail(SF_ERROR_CORRUPT, "its {} track is damaged ({})", codec->name, text_of(outcome));
  }

  [[nodiscard]] bool is(const char* containers) const {
    return av_match_list(container_->iformat->name, containers, ',') > 0;
  }

  [[nodiscard]] double start_seconds() const { return seconds_of(container_->start_time); }

  // The length that the track itself states, or 0. Matroska has it in a tag, as the time of its end.
  [[nodiscard]] double track_seconds() const {
    if (track_->duration > 0) return static_cast<double>(track_->duration) * av_q2d(track_->time_base);
    const AVDictionaryEntry* tag = av_dict_get(track_->metadata, "DURATION", nullptr, 0);
    int64_t end = 0;
    return tag != nullptr && av_parse_time(&end, tag->value, 1) >= 0 ? seconds_of(end) - start_seconds() : 0;
  }

  [[nodiscard]] bool is_length_guessed() const {
    // Ogg's is the time of its last page, and what was saved from a broadcast does not start at 0.
    if (container_->duration_estimation_method == AVFMT_DURATION_FROM_BITRATE || is("ogg")) return true;
    if (is("wav")) return cursor_.source.size < 0;
    // The picture may go on after the sound. ASF gives each track the length of the longest.
    return container_->nb_streams > 1 && (track_seconds() <= 0 || is("asf"));
  }

  // WAV allows integers of 5 to 7 bytes, for which FFmpeg has no decoder.
  [[nodiscard]] int wide_sample_bytes() const {
    const AVCodecParameters& audio = *track_->codecpar;
    const int bytes = audio.block_align / std::max(audio.ch_layout.nb_channels, 1);
    return is("wav") && audio.codec_tag == 1 && bytes >= 5 && bytes <= 7 ? bytes : 0;
  }

  bool read_packet() {
    for (;;) {
      av_packet_unref(packet_.get());
      const int outcome = av_read_frame(container_.get(), packet_.get());
      if (outcome < 0) {
        is_damaged_ = is_damaged_ || outcome != AVERROR_EOF;
        return false;
      }
      if (packet_->stream_index != track_->index) continue;
      // A WAV that does not state its length ends in a short packet.
      is_damaged_ = is_damaged_ || ((packet_->flags & AV_PKT_FLAG_CORRUPT) != 0 && !is("wav,w64"));
      return true;
    }
  }

  sfa_block read_wide_samples() {
    const int bytes = wide_sample_bytes();
    const auto channels = static_cast<uint32_t>(track_->codecpar->ch_layout.nb_channels);
    samples_.resize(read_packet() ? packet_->size / bytes : 0);
    for (size_t i = 0; i < samples_.size(); ++i) {
      int32_t top = 0;
      std::memcpy(&top, packet_->data + ((i + 1) * bytes) - sizeof top, sizeof top);
      samples_[i] = static_cast<float>(top) * 0x1p-31F;
    }
    return {.frames = samples_.size() / channels,
            .rate = static_cast<uint32_t>(track_->codecpar->sample_rate),
            .channels = channels};
  }

  sfa_block read_decoded() {
    if (frame_->nb_samples == 0) {
      if (!decode_frame()) return {};
      silent_frames_ = gap_before_frame();
    }
    const auto channels = static_cast<uint32_t>(frame_->ch_layout.nb_channels);
    sfa_block block{.frames = std::min<uint64_t>(silent_frames_, 4096),
                    .rate = static_cast<uint32_t>(frame_->sample_rate),
                    .channels = channels};
    silent_frames_ -= block.frames;
    samples_.assign(block.frames * channels, 0);
    if (block.frames == 0) {
      block.frames = frame_->nb_samples;
      convert_frame();
      av_frame_unref(frame_.get());
    }
    clock_ += static_cast<double>(block.frames) / std::max(block.rate, 1U);
    return block;
  }

  uint64_t gap_before_frame() {
    const double longest = (container_->iformat->flags & AVFMT_TS_DISCONT) != 0 ? 10 : 600;
    if (frame_->best_effort_timestamp == AV_NOPTS_VALUE) return 0;
    // Ogg counts samples, and FFmpeg keeps the first rate for a stream that is chained on at another.
    if (is("ogg") && frame_->sample_rate != track_->time_base.den) return 0;
    const double time = static_cast<double>(frame_->best_effort_timestamp) * av_q2d(track_->time_base);
    is_damaged_ = is_damaged_ || (time - clock_ > kJitter && is("flac,ogg"));  // These have no pauses.
    return frames_of_gap(clock_, time, longest, std::max(frame_->sample_rate, 0));
  }

  // A packet that cannot be decoded is passed over. At the end of an MP3 or a FLAC file it is likely a tag.
  bool decode_frame() {
    for (bool has_failed = false;;) {
      const int outcome = avcodec_receive_frame(codec_.get(), frame_.get());
      const bool has_frame = outcome >= 0 && frame_->nb_samples > 0;
      if (has_frame || outcome == AVERROR_EOF || (outcome < 0 && has_ended_)) {
        is_damaged_ = is_damaged_ || (has_failed && (has_frame || !is("mp3,flac")));
        return has_frame;
      }
      if (outcome == AVERROR(EAGAIN)) {
        has_ended_ = !read_packet();
        if (avcodec_send_packet(codec_.get(), has_ended_ ? nullptr : packet_.get()) < 0) has_failed = true;
      } else if (outcome < 0) {
        has_failed = true;
      }
    }
  }

  // To interleaved floats, at its own rate.
  void convert_frame() {
    const int channels = frame_->ch_layout.nb_channels;
    if (const std::pair shape(frame_->format, channels); std::exchange(shape_, shape) != shape) {
      AVChannelLayout layout{.order = AV_CHANNEL_ORDER_UNSPEC, .nb_channels = channels};
      SwrContext* converter = nullptr;
      swr_alloc_set_opts2(&converter, &layout, AV_SAMPLE_FMT_FLT, 1, &layout,
                          static_cast<AVSampleFormat>(frame_->format), 1, 0, nullptr);
      converter_.reset(converter);
      if (converter == nullptr || swr_init(converter) < 0) {
        fail(SF_ERROR_LIMIT, "FFmpeg cannot convert audio of {} channels", channels);
      }
    }
    samples_.resize(static_cast<size_t>(frame_->nb_samples) * channels);
    auto* into = reinterpret_cast<uint8_t*>(samples_.data());
    const int converted = swr_convert(converter_.get(), &into, frame_->nb_samples,
                                      const_cast<const uint8_t**>(frame_->extended_data), frame_->nb_samples);
    is_damaged_ = is_damaged_ || converted != frame_->nb_samples;
  }

  Cursor cursor_;
  Owned<AVIOContext, free_io> io_;
  Owned<AVFormatContext, avformat_close_input> container_;
  const AVStream* track_ = nullptr;
  Owned<AVCodecContext, avcodec_free_context> codec_;
  Owned<AVPacket, av_packet_free> packet_{allocated(av_packet_alloc())};
  Owned<AVFrame, av_frame_free> frame_{allocated(av_frame_alloc())};
  Owned<SwrContext, swr_free> converter_;
  std::pair<int, int> shape_;  // The sample format and the channels that it converts.
  std::vector<float> samples_;
  double clock_ = 0;            // The container's time at the end of what has been given.
  uint64_t silent_frames_ = 0;  // Still to be given before the frame.
  bool has_ended_ = false;
  bool is_damaged_ = false;
};

}  // namespace

std::unique_ptr<sfa_stream> open_stream(const sfa_source& source) { return std::make_unique<FfmpegStream>(source); }

}  // namespace surefoot::decoder
