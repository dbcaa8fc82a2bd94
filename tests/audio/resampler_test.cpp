#include "audio/resampler.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "support/support.h"

namespace surefoot {
namespace {

using Samples = std::vector<float>;

constexpr double kStopped = 1e-4;  // 80 dB.

Samples tone(double pitch, uint32_t rate, size_t count) {
  Samples samples(count);
  for (size_t i = 0; i < count; ++i) {
    samples[i] = static_cast<float>(std::sin(2 * std::numbers::pi * pitch * static_cast<double>(i) / rate));
  }
  return samples;
}

Samples resampled(const Samples& samples, uint32_t rate, uint32_t channels = 1) {
  Samples result;
  Resampler resampler;
  resampler.push({samples, rate, channels}, result);
  resampler.flush(result);
  return result;
}

// Away from the ends, where the filter meets silence.
double largest_difference(const Samples& left, const Samples& right) {
  constexpr size_t kEdge = 600;
  double largest = 0;
  for (size_t i = kEdge; i + kEdge < left.size(); ++i)
    largest = std::max<double>(largest, std::abs(left[i] - right.at(i)));
  return largest;
}

TEST(Resampler, ATonesPitchLevelAndPhaseStay) {
  for (const uint32_t rate : {1000, 1234, 8000, 11025, 15999, 16001, 22050, 44100, 44101, 48000, 192000, 768000}) {
    for (const double share : {0.03, 0.125, 0.4}) {
      const double pitch = share * std::min(rate, kSampleRate);
      const Samples result = resampled(tone(pitch, rate, rate), rate);
      ASSERT_EQ(result.size(), kSampleRate) << rate;
      // A thousandth is 0.01 dB. A delay of one sample would be two hundred times that.
      EXPECT_LT(largest_difference(result, tone(pitch, kSampleRate, kSampleRate)), 1e-3) << pitch << " Hz at " << rate;
    }
  }
}

TEST(Resampler, TonesThatWouldFoldBackAreStopped) {
  for (const uint32_t rate : {22050, 44100, 48000, 96000}) {
    for (const double pitch : {8500.0, 9000.0, 10500.0, rate * 0.49}) {
      const Samples result = resampled(tone(pitch, rate, rate / 4), rate);
      EXPECT_LT(largest_difference(result, Samples(result.size())), kStopped) << pitch << " Hz at " << rate;
    }
  }
}

TEST(Resampler, PiecesGiveWhatTheWholeDoes) {
  std::mt19937 random(1);
  Samples noise(40000);
  std::ranges::generate(noise, [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  for (const uint32_t rate : {1000, 8000, 16000, 16001, 44100, 767999}) {
    for (const size_t longest : {2, 500, 12000}) {
      Resampler resampler;
      Samples result;
      for (std::span<const float> rest = noise; !rest.empty();) {
        const size_t count = std::min<size_t>(2 * (random() % longest), rest.size());
        resampler.push({rest.first(count), rate, 2}, result);
        rest = rest.subspan(count);
      }
      resampler.flush(result);
      EXPECT_TRUE(result == resampled(noise, rate, 2)) << rate << " Hz in pieces under " << longest;
    }
  }
}

TEST(Resampler, TheLengthIsRoundedUp) {
  for (const uint32_t rate : {1000, 7999, 44100, 768000}) {
    for (const size_t count : {0, 1, 2, 47, 441, 8193}) {
      EXPECT_EQ(resampled(Samples(count), rate).size(), ((count * kSampleRate) + rate - 1) / rate)
          << count << ' ' << rate;
    }
  }
}

TEST(Resampler, TheEndIsAsIfSilenceFollowed) {
  for (const uint32_t rate : {1000, 8000, 44100, 768000}) {
    Samples samples = tone(300, rate, 999);
    const Samples alone = resampled(samples, rate);
    samples.resize(9999);
    EXPECT_TRUE(std::ranges::equal(alone, std::span<const float>(resampled(samples, rate)).first(alone.size())))
        << rate;
  }
}

TEST(Resampler, TheRateMayChange) {
  Resampler resampler;
  Samples result;
  Samples expected;
  for (const uint32_t rate : {44100, 16000, 8000, 48000}) {
    const Samples samples = tone(440, rate, rate / 10);
    resampler.push({samples, rate, 1}, result);
    std::ranges::copy(resampled(samples, rate), std::back_inserter(expected));
  }
  resampler.flush(result);
  EXPECT_TRUE(result == expected);
}

TEST(Resampler, ChannelsAreAveraged) {
  EXPECT_EQ(resampled({1, 0, 0.5F, -0.5F, 0.25F, 0.75F}, kSampleRate, 2), (Samples{0.5F, 0, 0.5F}));
  Samples many(size_t{2} * kMostChannels);
  many.back() = 1;
  EXPECT_EQ(resampled(many, kSampleRate, kMostChannels), (Samples{0, 1.0F / kMostChannels}));
}

TEST(Resampler, ASampleThatIsNotFiniteCountsAsZero) {
  using Limits = std::numeric_limits<float>;
  for (const float odd : {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()}) {
    Samples samples = tone(440, 44100, 2000);
    samples[1001] = 0;
    const Samples expected = resampled(samples, 44100, 2);
    samples[1001] = odd;
    EXPECT_TRUE(resampled(samples, 44100, 2) == expected) << odd;
  }
  for (const float sample : resampled(Samples(2000, Limits::max()), 44100, 2)) {
    ASSERT_TRUE(std::isfinite(sample * sample));
  }
}

TEST(Resampler, FormatsPastTheLimitsAreNamed) {
  const auto refusal = [](uint32_t rate, uint32_t channels) {
    return test::error_of(SF_ERROR_LIMIT, [&] { check_pcm_format(rate, channels); });
  };
  EXPECT_THAT(refusal(999, 1), testing::HasSubstr("999 Hz"));
  EXPECT_THAT(refusal(768001, 1), testing::HasSubstr("768001 Hz"));
  EXPECT_THAT(refusal(8000, 0), testing::HasSubstr("0 channels"));
  EXPECT_THAT(refusal(8000, 257), testing::HasSubstr("257 channels"));
}

}  // namespace
}  // namespace surefoot
