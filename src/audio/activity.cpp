#include "audio/activity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

namespace surefoot {
namespace {

constexpr size_t kRanges = 8;  // Of pitch.
constexpr size_t kSmoothedHops = 10;
constexpr size_t kHorizonHops = 150;
constexpr size_t kLeastActiveHops = 4;
constexpr size_t kMostClickHops = 20;
constexpr size_t kLeastToneHops = 24;
constexpr size_t kEdgeHops = kSmoothedHops + 5;  // How far smoothing and the spectrogram spread a click.
// Levels are in bels. Averaged so, white noise stays within about 0.55 of its lowest.
constexpr float kRise = 0.7F;
constexpr float kToneWaver = 0.03F;
constexpr float kLeak = 2.5F;
constexpr float kInaudible = -8.5F;  // About the dither of 16-bit samples.
constexpr float kSilent = kInaudible - 1;

// The mean of `of(level)` in one range of pitch, over the hops from each on.
std::vector<float> smoothed(const Spectrogram& spectrogram, size_t hops, size_t range, const auto& of) {
  const size_t first = range * spectrogram.bands / kRanges;
  const size_t count = std::max<size_t>(((range + 1) * spectrogram.bands / kRanges) - first, 1);
  std::vector<float> means(hops);
  for (size_t hop = 0; hop < hops; ++hop) {
    for (const float level : spectrogram.at(hop).subspan(first, count)) means[hop] += of(std::max(level, kInaudible));
  }
  for (size_t hop = 0; hop + kSmoothedHops <= hops; ++hop) {
    means[hop] =
        std::accumulate(&means[hop], &means[hop] + kSmoothedHops, 0.0F) / static_cast<float>(kSmoothedHops * count);
  }
  means.resize(hops + 1 - std::min(hops + 1, kSmoothedHops));
  return means;
}

// The level of a range's whole power. A tone holds this, while the levels of the bands beside it waver.
std::vector<float> loudness(const Spectrogram& spectrogram, size_t hops, size_t range) {
  std::vector<float> levels = smoothed(spectrogram, hops, range, [](float level) { return std::pow(10.0F, level); });
  for (float& level : levels) level = std::log10(level);
  return levels;
}

// Where a level is held above what comes before or after it.
std::vector<Activity::Stretch> tones_in(const std::vector<float>& levels) {
  std::vector<Activity::Stretch> tones;
  for (size_t first = 0; first < levels.size();) {
    size_t end = first;
    while (end < levels.size() && std::abs(levels[end] - levels[first]) < kToneWaver) ++end;
    if (end - first < kLeastToneHops) {
      ++first;
      continue;
    }
    const float around =
        std::min(levels[first - std::min(first, kEdgeHops)], levels[std::min(end + kEdgeHops, levels.size() - 1)]);
    if (around + kRise < levels[first]) tones.push_back({first, end});
    first = end;
  }
  return tones;
}

// A hop rises if it stands above something both before and after it, so that a noise that starts or stops does not.
bool rises_at(const std::vector<float>& levels, size_t hop) {
  const auto has_dip = [&](size_t first, size_t end) {
    return std::any_of(levels.data() + first, levels.data() + end,
                       [&](float level) { return level + kRise < levels[hop]; });
  };
  return has_dip(hop - std::min(hop, kHorizonHops), hop) && has_dip(hop, std::min(hop + kHorizonHops, levels.size()));
}

}  // namespace

// A tone hides what is in its own range of pitch, and what is far fainter in the others, into which it leaks. The
// clicks with which it starts and stops are in all.
Activity::Activity(const Spectrogram& spectrogram, size_t hops) : active_(hops) {
  constexpr size_t kMiddle = kSmoothedHops / 2;
  std::array<std::vector<float>, kRanges> heard;
  std::vector<float> hidden(hops, kSilent);
  std::vector<size_t> edges;
  for (size_t range = 0; range < kRanges; ++range) {
    heard[range] = loudness(spectrogram, hops, range);
    for (const auto& [first, end] : tones_in(heard[range])) {
      const float leak = heard[range][first] - kLeak;
      for (size_t hop = first; hop < end; ++hop) {
        hidden[hop] = std::max(hidden[hop], leak);
        heard[range][hop] = kSilent;
      }
      edges.insert(edges.end(), {first + kMiddle, end + kMiddle});
    }
  }
  for (size_t range = 0; range < kRanges; ++range) {
    const std::vector<float> levels = smoothed(spectrogram, hops, range, std::identity());
    for (size_t hop = 0; hop < levels.size(); ++hop) {
      if (!active_[hop + kMiddle] && heard[range][hop] > hidden[hop]) active_[hop + kMiddle] = rises_at(levels, hop);
    }
  }
  for (const size_t edge : edges) {
    for (size_t hop = edge - std::min(edge, kEdgeHops); hop < std::min(edge + kEdgeHops, hops); ++hop) {
      active_[hop] = false;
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

std::optional<Activity::Stretch> Activity::sustained_within(size_t first, size_t end) const {
  std::optional<Stretch> found;
  Stretch run{first, first};  // Of hops with no long pause between them.
  size_t count = 0;
  for (size_t hop = first; hop < std::min(end, active_.size()); ++hop) {
    if (!active_[hop]) continue;
    if (count == 0 || hop > run.end + kHorizonHops) {
      run.first = hop;
      count = 0;
    }
    run.end = hop + 1;
    if (++count > kMostClickHops) found = {found.value_or(run).first, run.end};
  }
  return found;
}

}  // namespace surefoot
