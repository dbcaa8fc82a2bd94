// What the host and the CUDA kernels must agree on: the sizes of blocks and of tiles.
#pragma once

#include <cstdint>

namespace surefoot::gpu::cuda {

inline constexpr uint32_t kLanes = 32;  // Of a warp.

inline constexpr uint32_t kMultiplyThreads = 256;  // matvec, prepare and matmul.
inline constexpr uint32_t kTileTokens = 64;
inline constexpr uint32_t kTileOutputs = 128;

inline constexpr uint32_t kAttentionThreads = 256;
inline constexpr uint32_t kFlashThreads = 128;
inline constexpr uint32_t kFlashQueries = 64;

inline constexpr uint32_t kShortlistThreads = 1024;
// The best 512 of as many maxima as there are threads stand for some 710 logits, which kPickRoom holds.
inline constexpr uint32_t kLongestShortlist = 512;

}  // namespace surefoot::gpu::cuda
