#include "speech/alignment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace surefoot::speech {
namespace {

struct Grid {
  size_t rows;
  size_t frames;
  std::vector<float> values = std::vector<float>(rows * frames);

  std::span<float> operator[](size_t row) { return std::span(values).subspan(row * frames, frames); }
};

Grid attention_of(const AlignmentHead& head, size_t frames) {
  Grid shares{head.queries.size() / head.size, frames};
  const float scale = 1 / std::sqrt(static_cast<float>(head.size));
  for (size_t row = 0; row < shares.rows; ++row) {
    const std::span<float> own = shares[row];
    for (size_t c = 0; c < head.size; ++c) {
      const float query = scale * head.queries[(row * head.size) + c];
      const float* keys = &head.keys[c * (head.keys.size() / head.size)];
      for (size_t frame = 0; frame < frames; ++frame) own[frame] += query * keys[frame];
    }
    const float largest = std::ranges::max(own);
    float total = 0;
    for (float& share : own) total += share = std::exp(share - largest);
    for (float& share : own) share /= total;
  }
  return shares;
}

// Gives each frame a mean of 0 and a deviation of 1 over the rows, so that a frame which all attend to favours none.
void standardize_frames(Grid& grid) {
  std::vector<double> means(grid.frames);
  std::vector<double> squares(grid.frames);
  const auto rows = static_cast<double>(grid.rows);
  for (size_t row = 0; row < grid.rows; ++row) {
    for (size_t frame = 0; frame < grid.frames; ++frame) {
      const double value = grid[row][frame];
      means[frame] += value / rows;
      squares[frame] += value * value / rows;
    }
  }
  for (size_t frame = 0; frame < grid.frames; ++frame) {
    squares[frame] = 1 / std::sqrt(std::max(squares[frame] - (means[frame] * means[frame]), 1e-60));
  }
  for (size_t row = 0; row < grid.rows; ++row) {
    for (size_t frame = 0; frame < grid.frames; ++frame) {
      grid[row][frame] = static_cast<float>((grid[row][frame] - means[frame]) * squares[frame]);
    }
  }
}

// Adds the median of each value and its three neighbours on either side. The row is mirrored at its ends.
void add_medians(std::span<const float> row, std::span<float> sums) {
  constexpr size_t kReach = 3;
  const size_t last = row.size() - 1;
  std::vector<float> padded;
  for (size_t i = kReach; i > 0; --i) padded.push_back(row[std::min(i, last)]);
  padded.insert(padded.end(), row.begin(), row.end());
  for (size_t i = 1; i <= kReach; ++i) padded.push_back(row[last - std::min(i, last)]);

  for (size_t frame = 0; frame < row.size(); ++frame) {
    // Four passes of a bubble sort, which has no branch.
    std::array<float, (2 * kReach) + 1> near{};
    std::copy_n(&padded[frame], near.size(), near.begin());
#pragma GCC unroll 4
    for (size_t end = near.size() - 1; end >= kReach; --end) {
#pragma GCC unroll 6
      for (size_t i = 0; i < end; ++i) {
        const float lower = std::min(near[i], near[i + 1]);
        near[i + 1] = std::max(near[i], near[i + 1]);
        near[i] = lower;
      }
    }
    sums[frame] += near[kReach];
  }
}

// Dynamic time warping: the path from the first cell to the last, never going back, that gathers the most.
std::vector<size_t> warp(Grid& gains) {
  enum class From : uint8_t { kBoth, kRowBefore, kFrameBefore };
  constexpr float kBarred = -std::numeric_limits<float>::infinity();
  std::vector<From> moves(gains.values.size());
  for (size_t row = 0; row < gains.rows; ++row) {
    for (size_t frame = row == 0 ? 1 : 0; frame < gains.frames; ++frame) {
      const float both = row > 0 && frame > 0 ? gains[row - 1][frame - 1] : kBarred;
      const float above = row > 0 ? gains[row - 1][frame] : kBarred;
      const float before = frame > 0 ? gains[row][frame - 1] : kBarred;
      From& move = moves[(row * gains.frames) + frame];
      move = frame == 0 || above > std::max(both, before) ? From::kRowBefore : From::kFrameBefore;
      if (both > std::max(above, before)) move = From::kBoth;
      gains[row][frame] += std::max({both, above, before});
    }
  }
  std::vector<size_t> starts(gains.rows);
  for (size_t row = gains.rows - 1, frame = gains.frames - 1; row > 0;) {
    starts[row] = frame;
    const From move = moves[(row * gains.frames) + frame];
    if (move != From::kFrameBefore) --row;
    if (move != From::kRowBefore) --frame;
  }
  return starts;
}

}  // namespace

std::vector<size_t> first_frames(std::span<const AlignmentHead> heads, size_t first_row, size_t frames) {
  Grid gains{(heads.front().queries.size() / heads.front().size) - 1 - first_row, frames};
  for (const AlignmentHead& head : heads) {
    Grid shares = attention_of(head, frames);
    standardize_frames(shares);
    for (size_t row = 0; row < gains.rows; ++row) add_medians(shares[first_row + row], gains[row]);
  }
  return warp(gains);
}

}  // namespace surefoot::speech
