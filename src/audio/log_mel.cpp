#include "audio/log_mel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "audio/lanes.h"

namespace surefoot {
namespace {

constexpr size_t kSide = 20;
constexpr size_t kLength = kSide * kSide;
constexpr size_t kBins = (kLength / 2) + 1;
constexpr size_t kHalfSide = kSide / 2;
constexpr float kSilence = -10;
constexpr float kLoudestUnscaled = 8;

// Each hop has a lane of its own.
static_assert(kWindowHops % kLanes == 0);

// The transform of 400 samples, as 20 by 20: bin 20h + j is term h of the transform over b of W^(bj) Y[b][j], where
// Y[b] is the transform of every twentieth sample from b on. The samples are real, so j need only go up to 10.
class PowerSpectrum {
 public:
  PowerSpectrum() {
    const auto turn = [](size_t steps) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(steps) / kLength;
      return Complex{Lanes{} + static_cast<float>(std::cos(angle)), Lanes{} + static_cast<float>(std::sin(angle))};
    };
    for (size_t i = 0; i < kLength; ++i) {
      hann_[i] = static_cast<float>(std::pow(std::sin(std::numbers::pi * static_cast<double>(i) / kLength), 2));
    }
    for (size_t j = 0; j <= kHalfSide; ++j) {
      for (size_t i = 0; i <= kHalfSide; ++i) inner_[j][i] = turn(kSide * i * j);
      for (size_t b = 0; b < kSide; ++b) outer_[j][b] = turn(b * j);
    }
  }

  // Of the hop that starts at `samples`, and of those after it.
  void of(const float* samples, std::array<Lanes, kBins>& powers) const {
    std::array<Terms, kSide> parts;
    Row real;
    Row imaginary;
    for (size_t b = 0; b < kSide; ++b) {
      for (size_t a = 0; a < kSide; ++a) {
        const float* at = samples + (kSide * a) + b;
        real[a] = Lanes{at[0], at[kHopSamples], at[2 * kHopSamples], at[3 * kHopSamples]} * hann_[(kSide * a) + b];
      }
      parts[b] = transform(real);
    }
    const auto set = [&](size_t bin, Lanes x, Lanes y) {
      powers[bin < kBins ? bin : kLength - bin] = (x * x) + (y * y);
    };
    for (size_t j = 0; j <= kHalfSide; ++j) {
      for (size_t b = 0; b < kSide; ++b) {
        const Complex& turn = outer_[j][b];
        real[b] = (turn.real * parts[b][j].real) - (turn.imaginary * parts[b][j].imaginary);
        imaginary[b] = (turn.real * parts[b][j].imaginary) + (turn.imaginary * parts[b][j].real);
      }
      const Terms p = transform(real);
      const Terms q = transform(imaginary);
      for (size_t h = 0; h <= kHalfSide; ++h) {
        set((kSide * h) + j, p[h].real - q[h].imaginary, q[h].real + p[h].imaginary);
        if (h > 0) set((kSide * (kSide - h)) + j, p[h].real + q[h].imaginary, q[h].real - p[h].imaginary);
      }
    }
  }

 private:
  struct Complex {
    Lanes real;
    Lanes imaginary;
  };
  using Row = std::array<Lanes, kSide>;
  using Terms = std::array<Complex, kHalfSide + 1>;

  // Terms 0 to 10 of 20 real values. Values i and 20 - i share their factors, and so do terms j and 10 - j, but for
  // their signs.
  [[nodiscard]] Terms transform(const Row& values) const {
    Terms folded;
    for (size_t i = 1; i < kHalfSide; ++i) folded[i] = {values[i] + values[kSide - i], values[i] - values[kSide - i]};
    Terms terms;
    for (size_t j = 0; j <= kHalfSide / 2; ++j) {
      Complex even{values[0] + (values[kHalfSide] * inner_[j][kHalfSide].real), Lanes{}};
      Complex odd{};
#pragma GCC unroll 9
      for (size_t i = 1; i < kHalfSide; ++i) {
        Complex& sum = i % 2 == 0 ? even : odd;
        sum.real += folded[i].real * inner_[j][i].real;
        sum.imaginary += folded[i].imaginary * inner_[j][i].imaginary;
      }
      terms[kHalfSide - j] = {even.real - odd.real, odd.imaginary - even.imaginary};
      terms[j] = {even.real + odd.real, odd.imaginary + even.imaginary};
    }
    return terms;
  }

  std::array<float, kLength> hann_{};
  std::array<Terms, kHalfSide + 1> inner_{};
  std::array<std::array<Complex, kSide>, kHalfSide + 1> outer_{};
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
  float peak = 0;
  for (const float sample : samples) peak = std::max(peak, std::abs(sample));
  const float gain = peak > kLoudestUnscaled ? 1 / peak : 1;
  std::ranges::transform(samples, padded.begin() + kHalf, [&](float sample) { return sample * gain; });
  for (size_t i = 1; i <= kHalf; ++i) {
    padded[kHalf - i] = padded[kHalf + i];
    padded[kHalf + kWindowSamples - 1 + i] = padded[kHalf + kWindowSamples - 1 - i];
  }

  static const PowerSpectrum spectrum;
  Spectrogram result{bands_.size(), std::vector<float>(kWindowHops * bands_.size(), kSilence)};
  std::array<Lanes, kBins> powers{};
  for (size_t hop = 0; hop < kWindowHops && hop * kHopSamples < samples.size() + kHalf; hop += kLanes) {
    spectrum.of(&padded[hop * kHopSamples], powers);
    for (size_t i = 0; i < bands_.size(); ++i) {
      Lanes power{};
      for (size_t bin = bands_[i].first_bin; const float weight : bands_[i].weights) power += powers[bin++] * weight;
      for (size_t lane = 0; lane < kLanes; ++lane) {
        if (power[lane] <= 1e-10F) continue;
        result.values[((hop + lane) * bands_.size()) + i] = std::log(power[lane]) * std::numbers::log10e_v<float>;
      }
    }
  }
  return result;
}

void normalize(Spectrogram& spectrogram) {
  const float floor = std::ranges::max(spectrogram.values) - 8;
  for (float& level : spectrogram.values) level = (std::max(level, floor) + 4) / 4;
}

}  // namespace surefoot
