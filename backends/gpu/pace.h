// How much work goes in one submission.
//
// Windows resets a GPU that spends 2 s on one, as some Linux drivers do, and a desktop stutters long before that. GPUs
// differ a thousandfold in speed, so the size starts from a guess for the slowest of the device's kind, and then
// follows what is measured.
#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>

#include "surefoot/plugin.h"

namespace surefoot::gpu {

// Each kernel counts what bounds its speed.
struct Work {
  uint64_t multiplies = 0;  // By a tiled kernel. A slower one counts each several times.
  uint64_t bytes = 0;       // Read by a kernel of few rows.

  bool operator==(const Work&) const = default;
};

class Pace {
 public:
  using Seconds = std::chrono::duration<double>;

  explicit Pace(const sfp_device_info& device)
      : most_{.multiplies = uint64_t{1} << (device.kind == SFP_DEVICE_SOFTWARE ? 27 : 32),
              .bytes = first_bytes(device)},
        has_watchdog_(device.kind != SFP_DEVICE_SOFTWARE) {}

  // Powers of two that change seldom, since each change means recording again.
  [[nodiscard]] Work most() const { return most_; }

  void observe(Work done, Seconds time) {
    if (done.multiplies > 0) {
      follow(most_.multiplies, done.multiplies, Seconds(0.1) / time, 0x1p24, 4);
    } else if (has_watchdog_) {
      follow(most_.bytes, done.bytes, Seconds(0.25) / time, 0x1p27, 2);  // A token stays whole while that is safe.
    }
  }

 private:
  // Half a second's worth, if the slowest integrated GPU decodes 1 GiB of weights a second, the slowest card of up to
  // 4 GiB decodes 4, and the slowest larger one 32. Arithmetic bounds those, far below the speed of their memory.
  static uint64_t first_bytes(const sfp_device_info& device) {
    constexpr uint64_t kGiB = uint64_t{1} << 30;
    if (device.kind == SFP_DEVICE_INTEGRATED) return kGiB / 2;
    return device.kind == SFP_DEVICE_DISCRETE && device.total_bytes <= 4 * kGiB ? 2 * kGiB : 16 * kGiB;
  }

  // `spare` is the time that a submission should take, over the time that this one took. The size grows only by
  // more than `least_growth` times.
  static void follow(uint64_t& most, uint64_t done, double spare, double least, double least_growth) {
    const bool was_slow = spare < 1.0 / 3;
    if (done < most / (was_slow ? 64 : 4)) return;  // Its time says little about this kind of work.
    const double fitting = std::clamp(static_cast<double>(done) * spare, least, 0x1p44);
    if (was_slow || fitting > static_cast<double>(most) * least_growth) {
      most = std::bit_floor(static_cast<uint64_t>(fitting));
    }
  }

  Work most_;
  bool has_watchdog_;
};

}  // namespace surefoot::gpu
