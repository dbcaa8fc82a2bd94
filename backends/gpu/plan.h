// The dispatches that compute a program for one bucket, and where their activations lie.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "gpu/driver.h"
#include "gpu/pace.h"

namespace surefoot::gpu {

// A range of a buffer that outlasts the step, or of one of the plan's values.
struct Operand {
  static constexpr size_t kLasting = SIZE_MAX;

  Range range;
  size_t value = kLasting;

  [[nodiscard]] Operand part(uint64_t from, uint64_t bytes) const { return {range.part(from, bytes), value}; }
};

struct Dispatch {
  Kernel kernel;
  std::vector<Operand> reads;  // One with no bytes stands for a binding that the shader will not touch.
  Operand result;
  std::vector<uint32_t> parameters;  // The push constants after `first_group`.
  Grid grid = {1, 1, 1};
  std::vector<sfp_id> ops;  // What it computes, the main one first.

  Work work;
  uint64_t weight_bytes = 0;
};

struct Plan {
  struct Value {
    uint64_t bytes;
    uint64_t offset = 0;  // In the arena.
  };

  std::vector<Value> values;
  std::vector<std::pair<Range, Operand>> inputs;  // Copied in before the dispatches.
  std::vector<Dispatch> dispatches;
  std::vector<std::pair<Operand, Range>> results;     // Copied out after them.
  std::optional<std::pair<Operand, Range>> withheld;  // One that is copied only if the host asks for it.
  uint64_t arena_bytes = 0;

  Operand add_value(uint64_t bytes);
  // Once the arena is laid out.
  [[nodiscard]] Range range_of(const Operand& operand, Range arena) const;

  // Sets the offsets, so that values whose lives do not overlap share memory.
  void lay_out_arena();
};

}  // namespace surefoot::gpu
