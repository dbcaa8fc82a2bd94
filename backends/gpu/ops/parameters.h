// What kernels' parameters mean. CUDA's kernels include this, and the shaders repeat it.
#pragma once

#include <array>
#include <cstdint>

#include "surefoot/plugin.h"

namespace surefoot::gpu {

// A count of rows is a number, or one of these for the step's own.
inline constexpr uint32_t kPerToken = UINT32_MAX;
inline constexpr uint32_t kPerOutput = UINT32_MAX - 1;
inline constexpr uint32_t kPerFrame = UINT32_MAX - 2;

// What follows a product and its bias.
enum class Combine : uint32_t { kNothing, kAddY, kGateByY, kGelu, kGeluGateByY, kCap };

// A row's shortlist is so many sfp_picks. The first one's `place` counts the others, and is 0 where the row has none.
inline constexpr uint32_t kPickRoom = 1024;

// The quads that `prepare` writes for a slice of one row.
inline constexpr uint32_t kFloatParts = 8;
inline constexpr uint32_t kHalfParts = 4;
inline constexpr uint32_t kByteParts = 3;

// Of a group of the kernels at the ends of a model, and of kv_write and merge.
inline constexpr uint32_t kRowThreads = 128;
inline constexpr uint32_t kNarrowThreads = 64;

inline constexpr uint32_t kTensorGroupThreads = 128;
inline constexpr uint32_t kProductTile = 64;

// Of the ops over tensors, after `first_group`.
struct TensorParameters {
  struct Terms {
    std::array<uint32_t, 4> divisors = {1, 1, 1, 0};
    std::array<uint32_t, 3> sizes = {1, 1, 1};
    uint32_t extra = 0;
  };

  uint32_t rows = 0;
  uint32_t columns = 0;
  uint32_t depth = 0;
  uint32_t kind = 0;  // The kernel's own.
  uint32_t half_result = 0;
  uint32_t post_kinds = 0;  // A byte each, of the kind plus 1, from the lowest.
  float epsilon = 0;
  std::array<float, SFP_MAX_POST_OPS> post_a = {};
  std::array<float, SFP_MAX_POST_OPS> post_b = {};
  std::array<Terms, 2> terms;
};

// How an operand's elements lie for four neighbours in the result of a binary op.
enum QuadLie : uint32_t { kSamePlace, kAdjacent, kRepeated, kScattered };
inline constexpr uint32_t kNoJoin = SFP_BINARY_MAXIMUM + 1;  // The kind of a binary op that has no y.

enum Normalization : uint32_t { kSoftmax, kLayerNorm, kRmsNorm };

}  // namespace surefoot::gpu
