#include "gpu/plan.h"

#include <algorithm>
#include <numeric>

#include "gpu/context.h"

namespace surefoot::gpu {
namespace {

// The first and the last command that uses a value.
struct Life {
  size_t first = SIZE_MAX;
  size_t last = 0;
};

std::vector<Life> lives_in(const Plan& plan) {
  std::vector<Life> lives(plan.values.size());
  size_t time = 0;
  const auto use = [&](const Operand& operand) {
    if (operand.value != Operand::kLasting) lives[operand.value] = {std::min(lives[operand.value].first, time), time};
  };
  for (const auto& input : plan.inputs) use(input.second);
  for (const Dispatch& dispatch : plan.dispatches) {
    ++time;
    std::ranges::for_each(dispatch.reads, use);
    use(dispatch.result);
  }
  ++time;
  for (const auto& result : plan.results) use(result.first);
  if (plan.withheld) use(plan.withheld->first);
  return lives;
}

}  // namespace

Operand Plan::add_value(uint64_t bytes) {
  values.push_back({rounded_up(bytes, kBindingAlignment)});
  return {{nullptr, 0, rounded_up(bytes, 16)}, values.size() - 1};
}

Range Plan::range_of(const Operand& operand, Range arena) const {
  if (operand.value == Operand::kLasting) return operand.range;
  return arena.part(values[operand.value].offset + operand.range.offset, operand.range.bytes);
}

// Largest first, each in the lowest gap among the values that it lives beside.
void Plan::lay_out_arena() {
  const std::vector<Life> lives = lives_in(*this);
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t index) { return std::pair(values[index].bytes, index); });

  std::vector<size_t> placed;  // By offset.
  for (const size_t index : order) {
    Value& value = values[index];
    for (const size_t other : placed) {
      if (lives[other].last < lives[index].first || lives[index].last < lives[other].first) continue;
      if (value.offset + value.bytes <= values[other].offset) break;
      value.offset = std::max(value.offset, values[other].offset + values[other].bytes);
    }
    const auto offset_of = [&](size_t other) { return values[other].offset; };
    placed.insert(std::ranges::upper_bound(placed, value.offset, {}, offset_of), index);
    arena_bytes = std::max(arena_bytes, value.offset + value.bytes);
  }
}

}  // namespace surefoot::gpu
