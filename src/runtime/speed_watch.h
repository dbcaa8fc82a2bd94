// Notices when a GPU's decode collapses. Many drivers page memory out to the host rather than fail, which is then
// slower than the CPU.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>

#include "runtime/plan.h"

namespace surefoot {

class SpeedWatch {
 public:
  static constexpr int kSlowSteps = 8;
  static constexpr int kSlowdown = 6;

  // A step is held against the best with as many `rows`, or against taking them one at a time if that was better.
  void observe(const Footprint& footprint, uint64_t depth, size_t rows, std::chrono::duration<double> time) {
    // Attention reads its bytes several times more slowly than a multiply does, on a bad day.
    const auto cache_bytes = static_cast<double>(depth * footprint.cache_bytes_per_token);
    const auto weight_bytes = static_cast<double>(footprint.weight_bytes);
    const double pace = time.count() / (weight_bytes + cache_bytes);
    std::optional<double>& record = records_.at(rows - 1);
    record = std::min(record.value_or(pace), pace);
    const double best = std::min(*record, static_cast<double>(rows) * records_.front().value_or(pace));
    const bool is_slow = time.count() > std::max(kSlowdown * best * (weight_bytes + (4 * cache_bytes)), kUnnoticed);
    slow_steps_ = is_slow ? slow_steps_ + 1 : 0;
  }

  [[nodiscard]] bool has_collapsed() const { return slow_steps_ >= kSlowSteps; }

 private:
  static constexpr double kUnnoticed = 0.1;  // Seconds. A reader does not keep up with faster tokens.

  std::array<std::optional<double>, kMaxDecodeRows> records_;  // Seconds a byte, by the rows of the step.
  int slow_steps_ = 0;
};

}  // namespace surefoot
