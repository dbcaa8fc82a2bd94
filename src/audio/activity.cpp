#include "audio/activity.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

namespace surefoot {
namespace {

constexpr size_t kRanges = 8;  // Of pitch.
constexpr size_t kSmoothedHops = 10;
constexpr size_t kHorizonHops = 150;
constexpr size_t kLeastActiveHops = 4;
constexpr size_t kLeastVowelHops = 6;
constexpr size_t kMostClickHops = 20;
constexpr size_t kLeastToneHops = 24;
constexpr size_t kEdgeHops = kSmoothedHops + 5;  // How far smoothing and the spectrogram spread a click.
// Levels are in bels. Averaged so, white noise stays within about 0.55 of its lowest.
constexpr float kRise = 0.7F;
constexpr float kVowelFall = 1;
constexpr float kToneWaver = 0.03F;
constexpr float kLeak = 2.5F;
constexpr float kInaudible = -8.5F;  // About the dither of 16-bit samples.
constexpr float kSilent = kInaudible - 1;

// The mean of `of(level)` in one range of pitch, at each hop.
std::vector<float> means_in(const Spectrogram& spectrogram, size_t hops, size_t range, const auto& of) {
  const size_t first = range * spectrogram.bands / kRanges;
  const size_t count = std::max<size_t>(((range + 1) * spectrogram.bands / kRanges) - first, 1);
  std::vector<float> means(hops);
  for (size_t hop = 0; hop < hops; ++hop) {
    for (const float level : spectrogram.at(hop).subspan(first, count)) means[hop] += of(std::max(level, kInaudible));
    means[hop] /= static_cast<float>(count);
  }
  return means;
}

// The mean over the hops from each on.
std::vector<float> smoothed(std::vector<float> values) {
  const size_t count = values.size() + 1 - std::min(values.size() + 1, kSmoothedHops);
  for (size_t hop = 0; hop < count; ++hop) {
    values[hop] = std::accumulate(&values[hop], &values[hop] + kSmoothedHops, 0.0F) / kSmoothedHops;
  }
  values.resize(count);
  return values;
}

std::vector<float> levels_of(std::vector<float> powers) {
  for (float& power : powers) power = std::log10(power);
  return powers;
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

// A level rises if it stands above something both before and after its hop, so that a noise that starts or stops does
// not.
bool rises_at(const std::vector<float>& levels, size_t hop, float level) {
  const auto has_dip = [&](size_t first, size_t end) {
    return std::any_of(levels.data() + first, levels.data() + end, [&](float other) { return other + kRise < level; });
  };
  return has_dip(hop - std::min(hop, kHorizonHops), hop) && has_dip(hop, std::min(hop + kHorizonHops, levels.size()));
}

// The level that a sound keeps from a hop on, as a vowel does, unless it is dying away, as a knock does.
float held_level(std::span<const float> levels, size_t hop) {
  const size_t before = std::min(hop, kMostClickHops);
  const float held = std::ranges::min(levels.subspan(hop, kLeastVowelHops));
  return held + kVowelFall > std::ranges::max(levels.subspan(hop - before, before + kLeastVowelHops)) ? held : kSilent;
}

struct Range {
  std::vector<float> levels;  // The mean of its bands' levels, smoothed. A voice's overtones lift this.
  // The level of its whole power. A tone or a vowel holds this, while the levels of the bands beside it waver.
  std::vector<float> loudness;
  std::vector<float> smoothed_loudness;
  std::vector<bool> is_tone;

  Range(const Spectrogram& spectrogram, size_t hops, size_t index)
      : levels(smoothed(means_in(spectrogram, hops, index, std::identity()))), is_tone(hops) {
    const std::vector<float> powers =
        means_in(spectrogram, hops, index, [](float level) { return std::pow(10.0F, level); });
    loudness = levels_of(powers);
    smoothed_loudness = levels_of(smoothed(powers));
  }
};

}  // namespace

// A tone hides what is in its own range of pitch, and what is far fainter in the others, into which it leaks. The
// clicks with which it starts and stops are in all.
Activity::Activity(const Spectrogram& spectrogram, size_t hops) : active_(hops) {
  constexpr size_t kMiddle = kSmoothedHops / 2;
  std::vector<Range> ranges;
  std::vector<float> leaks(hops, kSilent);
  std::vector<size_t> edges;
  for (size_t index = 0; index < kRanges; ++index) {
    Range& range = ranges.emplace_back(spectrogram, hops, index);
    for (const auto& [first, end] : tones_in(range.smoothed_loudness)) {
      for (size_t hop = first; hop < end; ++hop) {
        leaks[hop] = std::max(leaks[hop], range.smoothed_loudness[first] - kLeak);
        range.is_tone[hop] = true;
      }
      edges.insert(edges.end(), {first + kMiddle, end + kMiddle});
    }
  }
  for (const Range& range : ranges) {
    for (size_t hop = 0; hop < range.levels.size(); ++hop) {
      if (range.is_tone[hop] || range.smoothed_loudness[hop] <= leaks[hop]) continue;
      if (!active_[hop + kMiddle]) active_[hop + kMiddle] = rises_at(range.levels, hop, range.levels[hop]);
      if (!has_vowel_) has_vowel_ = rises_at(range.smoothed_loudness, hop, held_level(range.loudness, hop));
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
  return has_vowel_ && count >= kLeastActiveHops ? std::optional(found) : std::nullopt;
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
