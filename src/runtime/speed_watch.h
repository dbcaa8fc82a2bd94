// Notices when a GPU's decode collapses. Many drivers page memory out to the host rather than fail, which is then
// slower than the CPU.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>

#include "runtime/plan.h"

namespace surefoot {

class SpeedWatch {
 public:
  static constexpr int kSlowSteps = 8;
  static constexpr int kSlowdown = 6;

  void observe(const Footprint& footprint, uint64_t depth, std::chrono::duration<double> time) {
    // Attention reads its bytes several times more slowly than a multiply does, on a bad day.
    const auto cache_bytes = static_cast<double>(depth * footprint.cache_bytes_per_token);
    const auto weight_bytes = static_cast<double>(footprint.weight_bytes);
    best_ = std::min(best_, time.count() / (weight_bytes + cache_bytes));
    const bool is_slow = time.count() > std::max(kSlowdown * best_ * (weight_bytes + (4 * cache_bytes)), kUnnoticed);
    slow_steps_ = is_slow ? slow_steps_ + 1 : 0;
  }

  [[nodiscard]] bool has_collapsed() const { return slow_steps_ >= kSlowSteps; }

 private:
  static constexpr double kUnnoticed = 0.1;  // Seconds. A reader does not keep up with faster tokens.

  double best_ = std::numeric_limits<double>::infinity();  // Seconds a byte.
  int slow_steps_ = 0;
};

}  // namespace surefoot
