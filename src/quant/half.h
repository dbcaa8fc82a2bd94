// The two 16-bit floating-point types, as they are stored.
#pragma once

#include <bit>
#include <cstdint>

namespace surefoot {

// IEEE 754 binary16.
struct Half {
  uint16_t bits;
};

// The upper half of a float.
struct BFloat16 {
  uint16_t bits;
};

inline float to_float(float value) { return value; }

inline float to_float(BFloat16 value) { return std::bit_cast<float>(uint32_t{value.bits} << 16); }

inline float to_float(Half value) {
  const uint32_t sign = (value.bits & 0x8000U) << 16;
  const uint32_t rest = value.bits & 0x7FFFU;
  if (rest < 0x0400) {  // Subnormal: a count of 2^-24.
    return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(static_cast<float>(rest) * 0x1p-24F));
  }
  const uint32_t bias = rest >= 0x7C00 ? 255 - 31 : 127 - 15;
  return std::bit_cast<float>(sign | ((rest << 13) + (bias << 23)));
}

// Rounds to the nearest, and ties to even.
inline Half to_half(float value) {
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000U;
  const uint32_t rest = std::bit_cast<uint32_t>(value) & 0x7FFFFFFFU;
  uint32_t bits = 0;
  if (rest > 0x7F800000) {
    bits = 0x7E00;
  } else if (rest >= std::bit_cast<uint32_t>(65520.0F)) {
    bits = 0x7C00;
  } else if (rest < std::bit_cast<uint32_t>(0x1p-14F)) {
    // Floats from 0.5 up are 2^-24 apart, as subnormal halves are, so this addition does the rounding.
    bits = std::bit_cast<uint32_t>(std::bit_cast<float>(rest) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  } else {
    bits = (rest - ((127U - 15U) << 23) + 0x0FFF + ((rest >> 13) & 1)) >> 13;
  }
  return {static_cast<uint16_t>(sign | bits)};
}

}  // namespace surefoot
