#include "audio/log_mel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace surefoot {
namespace {

constexpr size_t kSide = 20;
constexpr size_t kLength = kSide * kSide;
constexpr size_t kBins = (kLength / 2) + 1;
constexpr size_t kBinRows = (kBins + kSide - 1) / kSide;
constexpr float kSilence = -10;

// The transform of 400 samples, as 20 by 20: bin 20h + j is the sum over b of W^(b (20h + j)) Y[b][j], where Y[b] is
// the transform of every twentieth sample from b on. Both inner loops run along j, in vectors.
class PowerSpectrum {
 public:
  using Row = std::array<float, kSide>;

  PowerSpectrum() {
    const auto angle = [](size_t steps) { return -2 * std::numbers::pi * static_cast<double>(steps % kLength) / kLength; };
    for (size_t i = 0; i < kLength; ++i) hann_[i] = static_cast<float>((1 - std::cos(angle(i))) / 2);
    for (size_t i = 0; i < kSide; ++i) {
      for (size_t j = 0; j < kSide; ++j) {
        inner_[i].set(j, angle(kSide * i * j));
        for (size_t h = 0; h < kBinRows; ++h) outer_[h][i].set(j, angle(i * ((kSide * h) + j)));
      }
    }
  }

  void of(const float* samples, std::span<float, kBinRows * kSide> powers) const {
    std::array<Complex, kSide> parts;
    for (size_t b = 0; b < kSide; ++b) {
      Complex sum;
      for (size_t a = 0; a < kSide; ++a) {
        const float sample = samples[(kSide * a) + b] * hann_[(kSide * a) + b];
#pragma GCC unroll 20
        for (size_t j = 0; j < kSide; ++j) {
          sum.real[j] += sample * inner_[a].real[j];
          sum.imaginary[j] += sample * inner_[a].imaginary[j];
        }
      }
      parts[b] = sum;
    }
    for (size_t h = 0; h < kBinRows; ++h) {
      Complex sum;
      for (size_t b = 0; b < kSide; ++b) {
        const Complex& turn = outer_[h][b];
        for (size_t j = 0; j < kSide; ++j) {
          sum.real[j] += (turn.real[j] * parts[b].real[j]) - (turn.imaginary[j] * parts[b].imaginary[j]);
          sum.imaginary[j] += (turn.real[j] * parts[b].imaginary[j]) + (turn.imaginary[j] * parts[b].real[j]);
        }
      }
      for (size_t j = 0; j < kSide; ++j) {
        powers[(kSide * h) + j] = (sum.real[j] * sum.real[j]) + (sum.imaginary[j] * sum.imaginary[j]);
      }
    }
  }

 private:
  struct Complex {
    Row real{};
    Row imaginary{};

    void set(size_t index, double angle) {
      real[index] = static_cast<float>(std::cos(angle));
      imaginary[index] = static_cast<float>(std::sin(angle));
    }
  };

  std::array<float, kLength> hann_{};
  std::array<Complex, kSide> inner_;
  std::array<std::array<Complex, kSide>, kBinRows> outer_;
};

// Slaney's scale is linear up to 1 kHz, which is 15 mels, and then takes 27 mels to grow 6.4 times.
double hertz_of(double mels) { return mels < 15 ? mels * 200 / 3 : 1000 * std::pow(6.4, (mels - 15) / 27); }

}  // namespace

// Triangles of equal area, each from the centre before it to the centre after.
LogMel::LogMel(size_t bands) {
  const double top = 15 + (27 * std::log(kSampleRate / 2000.0) / std::log(6.4));
  const auto edge = [&](size_t i) { return hertz_of(top * static_cast<double>(i) / static_cast<double>(bands + 1)); };
  constexpr double kBinHertz = double{kSampleRate} / kLength;
  for (size_t i = 0; i < bands; ++i) {
    const double low = edge(i);
    const double centre = edge(i + 1);
    const double high = edge(i + 2);
    Band& band = bands_.emplace_back(Band{static_cast<size_t>(low / kBinHertz) + 1});
    for (size_t bin = band.first_bin; bin < kBins && static_cast<double>(bin) * kBinHertz < high; ++bin) {
      const double hertz = static_cast<double>(bin) * kBinHertz;
      const double height = std::min((hertz - low) / (centre - low), (high - hertz) / (high - centre));
      band.weights.push_back(static_cast<float>(height * 2 / (high - low)));
    }
  }
}

Spectrogram LogMel::of(std::span<const float> samples) const {
  // A hop is the middle of its samples, and the window is mirrored at both ends.
  constexpr size_t kHalf = kLength / 2;
  std::vector<float> padded(kWindowSamples + kLength);
  std::ranges::copy(samples, padded.begin() + kHalf);
  for (size_t i = 1; i <= kHalf; ++i) {
    padded[kHalf - i] = padded[kHalf + i];
    padded[kHalf + kWindowSamples - 1 + i] = padded[kHalf + kWindowSamples - 1 - i];
  }

  static const PowerSpectrum spectrum;
  Spectrogram result{bands_.size(), std::vector<float>(kWindowHops * bands_.size(), kSilence)};
  std::array<float, kBinRows * kSide> powers{};
  float* level = result.values.data();
  for (size_t hop = 0; hop < kWindowHops && hop * kHopSamples < samples.size() + kHalf; ++hop) {
    spectrum.of(&padded[hop * kHopSamples], powers);
    for (const Band& band : bands_) {
      const float power = std::inner_product(band.weights.begin(), band.weights.end(), &powers[band.first_bin], 0.0F);
      *level++ = std::log(std::max(power, 1e-10F)) * std::numbers::log10e_v<float>;
    }
  }
  return result;
}

void normalize(Spectrogram& spectrogram) {
  const float floor = std::ranges::max(spectrogram.values) - 8;
  for (float& level : spectrogram.values) level = (std::max(level, floor) + 4) / 4;
}

}  // namespace surefoot
