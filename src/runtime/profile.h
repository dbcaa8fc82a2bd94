// Where the time of timed steps went. Its memory is bounded: totals cover every step, and the trace only the first.
#pragma once

#include <array>
#include <chrono>
#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "devices/device.h"

namespace surefoot {

class Profile {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kMaxSlices = size_t{1} << 16;

  // A step is decode if it has one row for each sequence. An encoder's frames count as tokens of prefill.
  enum Phase : uint8_t { kPrefill, kDecode };

  struct Label {
    Phase phase;
    std::string device;  // Empty for a whole step, as the host saw it.
    std::string ops;     // With "+" between those that one kernel computed.
    std::string kernel;

    auto operator<=>(const Label&) const = default;
  };

  struct Total {
    uint64_t calls = 0;
    uint64_t nanoseconds = 0;
  };

  struct Steps {
    Total total;
    uint64_t tokens = 0;
  };

  struct Slice {
    uint32_t label;
    uint64_t start_ns;  // From when the profile was made.
    uint64_t duration_ns;
  };

  // A step that checks guesses at the next tokens is decode too.
  static Phase phase_of(const Batch& batch);

  // The kernels of one segment, which the host started at `start`.
  void add_kernels(const Batch& batch, const std::string& device, const Graph& graph,
                   std::span<const sfp_timing> timings, Clock::time_point start);
  void add_step(const Batch& batch, Clock::time_point start, Clock::time_point end);

  // Over all layers: an op goes by its role.
  [[nodiscard]] const std::map<Label, Total>& totals() const { return totals_; }
  [[nodiscard]] const Steps& steps(Phase phase) const { return steps_.at(phase); }
  [[nodiscard]] std::span<const Slice> slices() const { return slices_; }
  [[nodiscard]] const Label& label(const Slice& slice) const { return labels_.at(slice.label); }
  [[nodiscard]] uint64_t dropped_slices() const { return dropped_; }

 private:
  void add_slice(const Label& label, uint64_t start_ns, uint64_t duration_ns);

  Clock::time_point origin_ = Clock::now();
  std::map<Label, Total> totals_;
  std::array<Steps, 2> steps_;
  std::vector<Label> labels_;
  std::map<Label, uint32_t> label_numbers_;
  std::vector<Slice> slices_;
  uint64_t dropped_ = 0;
};

}  // namespace surefoot
