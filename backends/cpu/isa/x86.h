// The primitives that every x86 tier makes of its others. See isa.h for what each one means.
#pragma once

#include <cstring>

#include SUREFOOT_ISA
#include "cpu/isa/unroll.h"

namespace surefoot::cpu {

inline constexpr bool kWidensSlowly = false;
inline constexpr size_t kMostPackedTokens = 16;

SUREFOOT_INLINE Ints high_nibbles(Ints a) { return bit_and(shift_right(a, 4), splat_int(0x0F0F0F0F)); }
SUREFOOT_INLINE Ints with_bits(Ints a, Ints b, int32_t mask) { return bit_or(a, bit_and(b, splat_int(mask))); }

// One mask serves all three, so their low bits show through.
SUREFOOT_INLINE Ints top_bits(Ints first, Ints second, Ints third) {
  const Ints mixed = bit_xor(bit_xor(shift_right(first, 6), shift_right(second, 4)), shift_right(third, 2));
  return bit_and(mixed, splat_int(0x3F3F3F3F));
}

using Sums = Ints;

SUREFOOT_INLINE Sums sums_from(Ints seed) { return seed; }

template <typename Activation>
SUREFOOT_INLINE Ints step_operand(const Activation* group, int step) {
  int32_t lane = 0;
  std::memcpy(&lane, group + (step * (4 / sizeof(Activation))), sizeof lane);
  return splat_int(lane);
}

}  // namespace surefoot::cpu
