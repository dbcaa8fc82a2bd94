// The cosines and sines of a rope, which are the same for every op with the same frequencies.
#pragma once

#include <cmath>
#include <compare>
#include <cstdint>
#include <span>

#include "surefoot/plugin.h"

namespace surefoot::backend {

struct Rotation {
  uint32_t frequencies;
  uint32_t long_frequencies;
  uint32_t pairs;
  float magnitude;

  static Rotation of(const sfp_op& rope) { return {rope.frequencies, rope.long_frequencies, rope.pairs, rope.scale}; }

  auto operator<=>(const Rotation&) const = default;

  // Calls `use(pair, cosine, sine)` for each pair, with the magnitude in both.
  template <typename Use>
  void for_each_pair(std::span<const float> constants, size_t position, bool is_long, Use use) const {
    const std::span<const float> own = constants.subspan(is_long ? long_frequencies : frequencies, pairs);
    for (size_t pair = 0; pair < pairs; ++pair) {
      const float angle = static_cast<float>(position) * own[pair];
      use(pair, std::cos(angle) * magnitude, std::sin(angle) * magnitude);
    }
  }
};

}  // namespace surefoot::backend
