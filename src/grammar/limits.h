// What a schema may take. Schemas come from apps' users and over networks, so none is trusted to be small.
// Passing a limit is SF_ERROR_LIMIT.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/error.h"

namespace surefoot::grammar {

inline constexpr size_t kMaxJsonBytes = size_t{1} << 20;
inline constexpr size_t kMaxJsonDepth = 64;            // Of the schema's own text.
inline constexpr uint32_t kMaxValueDepth = 48;         // Of what is written. A chat template can show a call this deep.
inline constexpr size_t kMaxProperties = 1000;         // That one object lists.
inline constexpr size_t kMaxPropertiesInAll = 10'000;  // Once unions are multiplied out.
inline constexpr size_t kMaxAlternatives = 1000;
inline constexpr size_t kMaxAutomatonStates = 65'536;
inline constexpr size_t kMaxPatternBytes = 16'384;
inline constexpr int kMaxPatternDepth = 32;
inline constexpr uint32_t kMaxDivisor = 10'000;
inline constexpr size_t kMaxTools = 512;
inline constexpr size_t kMaxToolNameBytes = 128;

// The work of compiling all the schemas of one reply. A step is roughly a few nanoseconds, or a few bytes kept.
class Effort {
 public:
  static constexpr uint64_t kMaxSteps = 40'000'000;

  void spend(uint64_t steps) {
    if (steps > left_) {
      fail(SF_ERROR_LIMIT, "it takes more than {} steps to compile; simplify its unions and patterns", kMaxSteps);
    }
    left_ -= steps;
  }

 private:
  uint64_t left_ = kMaxSteps;
};

// How many characters, items or properties there may be.
struct Count {
  static constexpr uint32_t kUnlimited = UINT32_MAX;

  uint32_t least = 0;
  uint32_t most = kUnlimited;

  void narrow(Count other) {
    least = other.least > least ? other.least : least;
    most = other.most < most ? other.most : most;
  }
};

}  // namespace surefoot::grammar
