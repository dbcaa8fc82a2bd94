// The spectrogram that Whisper hears: 25 ms Hann windows every 10 ms, in Slaney's mel bands up to 8 kHz.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "audio/resampler.h"

namespace surefoot {

inline constexpr size_t kHopSamples = 160;
inline constexpr size_t kWindowHops = 3000;
inline constexpr size_t kWindowSamples = kWindowHops * kHopSamples;

struct Spectrogram {
  size_t bands = 0;
  std::vector<float> values;  // [hop][band]

  [[nodiscard]] std::span<const float> at(size_t hop) const { return std::span(values).subspan(hop * bands, bands); }
};

class LogMel {
 public:
  explicit LogMel(size_t bands);

  // The decimal logarithm of each band's power, for a window of up to kWindowSamples. Silence fills the rest.
  // Samples far past full scale, such as floats with the values of integers, are first brought down to it.
  [[nodiscard]] Spectrogram of(std::span<const float> samples) const;

 private:
  struct Band {
    size_t first_bin;
    std::vector<float> weights;
  };

  std::vector<Band> bands_;
};

// Brings a window's levels to the range that the model knows: nothing is more than 80 dB under the loudest.
void normalize(Spectrogram& spectrogram);

}  // namespace surefoot
