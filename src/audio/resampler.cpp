#include "audio/resampler.h"

#include <speex/speex_resampler.h>

#include <algorithm>
#include <cmath>
#include <new>

#include "base/error.h"

namespace surefoot {
namespace {

// It passes up to about 7 kHz, and stops 80 dB of what would fold back.
constexpr int kQuality = 4;

// Float files may go past full scale, and some hold the values of 16-bit ones. No square of this overflows.
constexpr float kLoudest = 65536;

SpeexResamplerState* state_of(const std::shared_ptr<void>& filter) {
  return static_cast<SpeexResamplerState*>(filter.get());
}

}  // namespace

void check_pcm_format(uint32_t rate, uint32_t channels) {
  if (rate < kLeastSampleRate || rate > kMostSampleRate) {
    fail(SF_ERROR_LIMIT, "a sample rate of {} Hz is outside the limits of {} to {}", rate, kLeastSampleRate,
         kMostSampleRate);
  }
  if (channels < 1 || channels > kMostChannels) {
    fail(SF_ERROR_LIMIT, "{} channels are outside the limits of 1 to {}", channels, kMostChannels);
  }
}

void Resampler::push(const Pcm& pcm, std::vector<float>& to) {
  if (pcm.rate != rate_) flush(to);
  if (pcm.rate != kSampleRate && !filter_) {
    SpeexResamplerState* state = speex_resampler_init(1, pcm.rate, kSampleRate, kQuality, nullptr);
    if (state == nullptr) throw std::bad_alloc();
    filter_ = std::shared_ptr<SpeexResamplerState>(state, speex_resampler_destroy);
    speex_resampler_skip_zeros(state);
  }
  rate_ = pcm.rate;

  mono_.resize(pcm.frames());
  const float* sample = pcm.samples.data();
  for (float& mean : mono_) {
    float sum = 0;
    for (uint32_t channel = 0; channel < pcm.channels; ++channel, ++sample) {
      sum += std::isfinite(*sample) ? std::clamp(*sample, -kLoudest, kLoudest) : 0;
    }
    mean = sum / static_cast<float>(pcm.channels);
  }
  if (filter_) {
    taken_ += mono_.size();
    convert(mono_, to);
  } else {
    to.insert(to.end(), mono_.begin(), mono_.end());
  }
}

void Resampler::flush(std::vector<float>& to) {
  if (!filter_) return;
  const size_t end = to.size() + (((taken_ * kSampleRate) + rate_ - 1) / rate_) - given_;
  convert(std::vector<float>(speex_resampler_get_input_latency(state_of(filter_)) + 1), to);
  to.resize(end);
  *this = {};
}

void Resampler::convert(std::span<const float> mono, std::vector<float>& to) {
  constexpr size_t kPiece = 8192;
  while (!mono.empty()) {
    auto taken = static_cast<spx_uint32_t>(std::min(mono.size(), kPiece));
    spx_uint32_t given = (taken * kSampleRate / rate_) + 2;
    const size_t start = to.size();
    to.resize(start + given);
    speex_resampler_process_float(state_of(filter_), 0, mono.data(), &taken, &to[start], &given);
    to.resize(start + given);
    given_ += given;
    mono = mono.subspan(taken);
  }
}

}  // namespace surefoot
