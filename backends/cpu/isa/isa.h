// The instruction set that the kernels are being built for. Each tier's header gives the same few primitives:
//
//   Floats, Ints       vectors of kLanes 32-bit lanes
//   load, store        unaligned, converting from and to the 16-bit float types, and from signed bytes
//   larger, smaller    give their second argument if either is NaN
//   shift_*            move bits within each lane, filling with zeros
//   high_bytes         the upper byte of each 16-bit half of a lane
//   load_pieces        a vector whose pieces of four lanes lie `stride` bytes apart
//   interleave_*       in each piece, the first two lanes of both vectors in turn, or the last two
//   add_pair_products  adds to each lane the products of its two signed 16-bit halves in two vectors
//   kTileTokens        how many tokens' sums fit in registers beside two vectors of weights
//   kWideFloatRows     how many rows of float sums fit in registers at four vectors each
//   DotFor<bits>       the integer dot product for unsigned codes of that many bits:
//     Activation         int8_t or int16_t. A lane of `codes` and of `activations` holds four or two of that size.
//     step               adds each lane's products to running sums, whose form is the dot product's own
//     seed               sums that start at `first_two + last_two`, the parts that belong to the first and the last two
//                        of every four activations
//     finish             the running sums as 32-bit integers, unless they are BiasedSums
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include SUREFOOT_ISA
#include "cpu/kernels/kernels.h"

// Arrays of vectors stay in registers only if the loops over them are unrolled. Instrumented builds would take minutes.
#if defined(__GNUC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !defined(SUREFOOT_TWINS)
#define SUREFOOT_UNROLL _Pragma("GCC unroll 16")
#define SUREFOOT_INLINE [[gnu::always_inline]] inline
#define SUREFOOT_INLINE_LAMBDA __attribute__((always_inline))
#else
#define SUREFOOT_UNROLL
#define SUREFOOT_INLINE inline
#define SUREFOOT_INLINE_LAMBDA
#endif

namespace surefoot::cpu {

inline constexpr size_t kTileRows = size_t{kTilePanels} * kLanes;

// It is only a hint, so the address may lie past the end of the data.
inline void prefetch(const std::byte* from, size_t ahead) {
  _mm_prefetch(reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(from) + ahead), _MM_HINT_T0);
}

// Into the second-level cache only, for what is needed much later.
inline void prefetch_far(const std::byte* from, size_t ahead) {
  _mm_prefetch(reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(from) + ahead), _MM_HINT_T1);
}

// Keeps loads inside their loop. The compiler would hoist more of them than there are registers, and spill.
inline void read_memory_again() { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace surefoot::cpu
