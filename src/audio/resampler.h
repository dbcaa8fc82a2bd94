// PCM of any rate and channel count, a piece at a time, to one channel at the rate that Whisper hears.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace surefoot {

inline constexpr uint32_t kSampleRate = 16000;
inline constexpr uint32_t kLeastSampleRate = 1000;
inline constexpr uint32_t kMostSampleRate = 768000;
inline constexpr uint32_t kMostChannels = 256;

// Interleaved samples, of which full scale is 1.
struct Pcm {
  std::span<const float> samples;
  uint32_t rate = 0;
  uint32_t channels = 0;

  [[nodiscard]] size_t frames() const { return samples.size() / channels; }
};

// Fails with SF_ERROR_LIMIT outside the limits above.
void check_pcm_format(uint32_t rate, uint32_t channels);

// The result has no delay, and does not depend on how the input is cut. The format may change from piece to piece.
class Resampler {
 public:
  // Appends what the samples so far settle. The channels are averaged, and a sample that is not finite counts as 0.
  void push(const Pcm& pcm, std::vector<float>& to);
  // Appends the rest, as if silence followed.
  void flush(std::vector<float>& to);

 private:
  void convert(std::span<const float> mono, std::vector<float>& to);

  std::shared_ptr<void> filter_;  // None at the wanted rate.
  uint32_t rate_ = kSampleRate;
  uint64_t taken_ = 0;  // Since the filter was made.
  uint64_t given_ = 0;
  std::vector<float> mono_;
};

}  // namespace surefoot
