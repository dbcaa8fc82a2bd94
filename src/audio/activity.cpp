#include "audio/activity.h"

#include <algorithm>
#include <numeric>

namespace surefoot {
namespace {

constexpr size_t kRanges = 8;  // Of pitch.
constexpr size_t kSmoothedHops = 10;
constexpr size_t kHorizonHops = 150;
constexpr size_t kLeastActiveHops = 4;
// Levels are in bels. Averaged so, white noise stays within about 0.55 of its lowest.
constexpr float kRise = 0.7F;
constexpr float kInaudible = -8.5F;  // About the dither of 16-bit samples.

// The mean level of one range of pitch, over the hops from each on.
std::vector<float> smoothed_levels(const Spectrogram& spectrogram, size_t hops, size_t range) {
  const size_t first = range * spectrogram.bands / kRanges;
  const size_t count = std::max<size_t>(((range + 1) * spectrogram.bands / kRanges) - first, 1);
  std::vector<float> levels(hops);
  for (size_t hop = 0; hop < hops; ++hop) {
    for (const float level : spectrogram.at(hop).subspan(first, count)) levels[hop] += std::max(level, kInaudible);
  }
  for (size_t hop = 0; hop + kSmoothedHops <= hops; ++hop) {
    levels[hop] =
        std::accumulate(&levels[hop], &levels[hop] + kSmoothedHops, 0.0F) / static_cast<float>(kSmoothedHops * count);
  }
  levels.resize(hops + 1 - std::min(hops + 1, kSmoothedHops));
  return levels;
}

}  // namespace

// A hop is active if it stands above something both before and after it, so that a noise that starts or stops is not.
Activity::Activity(const Spectrogram& spectrogram, size_t hops) : active_(hops) {
  for (size_t range = 0; range < kRanges; ++range) {
    const std::vector<float> levels = smoothed_levels(spectrogram, hops, range);
    for (size_t hop = 0; hop < levels.size(); ++hop) {
      const size_t middle = hop + (kSmoothedHops / 2);
      if (active_[middle]) continue;
      const auto has_dip = [&](size_t first, size_t end) {
        return std::any_of(levels.data() + first, levels.data() + end,
                           [&](float level) { return level + kRise < levels[hop]; });
      };
      active_[middle] =
          has_dip(hop - std::min(hop, kHorizonHops), hop) && has_dip(hop, std::min(hop + kHorizonHops, levels.size()));
    }
  }
}

std::optional<Activity::Stretch> Activity::within(size_t first, size_t end) const {
  Stretch found{};
  size_t count = 0;
  for (size_t hop = first; hop < std::min(end, active_.size()); ++hop) {
    if (!active_[hop]) continue;
    if (count++ == 0) found.first = hop;
    found.end = hop + 1;
  }
  return count >= kLeastActiveHops ? std::optional(found) : std::nullopt;
}

}  // namespace surefoot
