// How much work goes in one submission.
//
// Windows resets a GPU that spends 2 s on one, and a desktop stutters long before that. GPUs differ a thousandfold in
// speed, so the size starts from a guess for the slowest of the device's kind, and then follows what is measured.
#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>

#include "surefoot/plugin.h"

namespace surefoot::gpu {

class Pace {
 public:
  static constexpr std::chrono::duration<double> kTarget{0.1};

  explicit Pace(sfp_device_kind kind) : multiplies_(uint64_t{1} << (kind == SFP_DEVICE_SOFTWARE ? 27 : 32)) {}

  // A power of two that changes seldom, since each change means recording again.
  [[nodiscard]] uint64_t multiplies() const { return multiplies_; }

  void observe(uint64_t multiplies, std::chrono::duration<double> time) {
    if (multiplies < multiplies_ / 4) return;  // Its time says little about multiplying.
    const double fitting = std::clamp(static_cast<double>(multiplies) * (kTarget / time), 0x1p24, 0x1p44);
    const auto current = static_cast<double>(multiplies_);
    if (fitting < current / 3 || fitting > current * 4) multiplies_ = std::bit_floor(static_cast<uint64_t>(fitting));
  }

 private:
  uint64_t multiplies_;
};

}  // namespace surefoot::gpu
