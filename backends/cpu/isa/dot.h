// What the instruction sets' integer dot products have in common.
#pragma once

#include <bit>
#include <cstdint>

namespace surefoot::cpu {

// For a dot product that keeps one 32-bit sum in each lane.
template <typename ActivationType>
struct FullSums {
  using Activation = ActivationType;

  static int32_t seed(int32_t first_two, int32_t last_two) { return first_two + last_two; }
};

// For one that sums bytes in the two 16-bit halves of each lane. The halves may wrap on the way. What counts is that
// the true sum of a group fits: it has 16 products of at most 16 * 127, or 8 of at most 32 * 127, since the seed has
// taken the codes' centre out.
struct HalfSums {
  using Activation = int8_t;

  static int32_t seed(int32_t first_two, int32_t last_two) {
    return static_cast<int32_t>((static_cast<uint32_t>(first_two) & 0xFFFF) | (static_cast<uint32_t>(last_two) << 16));
  }
};

// For bytes, whose sum over a group stays under 2^22. It starts from the bits of kFloatBias, so that it ends as those
// of the float kFloatBias + sum. That saves a conversion, which on Intel's and Arm's cores holds up the multiplies.
struct BiasedSums {
  using Activation = int8_t;

  static constexpr float kFloatBias = 0x1.8p23F;

  static int32_t seed(int32_t first_two, int32_t last_two) {
    return std::bit_cast<int32_t>(kFloatBias) + first_two + last_two;
  }
};

// Pins a running sum to an x86 register. GCC would otherwise regroup the additions, form every product first, and
// spill.
template <typename Vector>
Vector settled(Vector value) {
#if defined(__GNUC__) && defined(__x86_64__) && !defined(SUREFOOT_TWINS)
  asm("" : "+v"(value));
#endif
  return value;
}

}  // namespace surefoot::cpu
