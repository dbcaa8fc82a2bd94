// The instruction set that the kernels are being built for. Each tier's header gives the same few primitives:
//
//   Floats, Ints       vectors of kLanes 32-bit lanes
//   load, store        unaligned, converting from and to the 16-bit float types, and from signed bytes
//   larger, smaller    give NaN if their second argument is. If only the first is, x86 gives the second, and Arm NaN.
//   shift_*            move bits within each lane, filling with zeros
//   high_nibbles       the upper half of each byte
//   top_bits           six bits in each byte from the top two of three vectors' bytes, the lowest first. They may be
//                      XORed with any of the vectors' other bits.
//   look_up<table>     for each byte, which is under 16, that one of the table's
//   with_bits          adds to a vector that has zeros under a mask what another has there
//   load_pieces        a vector whose pieces of four lanes lie `stride` bytes apart
//   interleave_*       in each piece, the first two lanes of both vectors in turn, or the last two
//   kTileTokens        how many tokens' sums fit in registers beside two vectors of weights
//   kMostPackedTokens  for more than these, unpacking the weights first pays in every format
//   kWideFloatRows     how many rows of float sums fit in registers at four vectors each
//   kWidensSlowly      whether a load that converts holds up multiply-adds so much that doing it once, ahead, pays
//   Sums               a dot product's running sums, in a form of its own. sums_from() makes them of a seed.
//   step_operand       a group's activations for one step of a dot product: four bytes, which every lane is to meet
//   DotFor<bits>       the integer dot product for unsigned codes of that many bits:
//     Activation         int8_t or int16_t. A lane of `codes` and of `activations` holds four or two of that size.
//     step               adds each lane's products to running sums
//     seed               sums that start at `first_two + last_two`, the parts that belong to the first and the last two
//                        of every four activations
//     finish             the running sums as 32-bit integers, unless they are BiasedSums
//     high_bytes         only for int16_t: the upper byte of each 16-bit half of a lane
//     centred            only if it takes codes as signed: subtracts a number from each byte
//     Pairs              only if it can take two tokens at once: see i8mm.h
//   add_pair_products  only on x86: adds to each lane the products of its two signed 16-bit halves in two vectors
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include SUREFOOT_ISA
#include "cpu/isa/hints.h"
#include "cpu/isa/unroll.h"
#include "cpu/kernels/kernels.h"
#if !defined(__aarch64__) && !defined(_M_ARM64)
#include "cpu/isa/x86.h"
#endif

namespace surefoot::cpu {

inline constexpr size_t kTileRows = size_t{kTilePanels} * kLanes;

template <typename Dot>
concept TakesSignedCodes = requires { &Dot::centred; };

template <typename Dot>
concept TakesPairs = requires { typename Dot::Pairs; };

// Keeps loads inside their loop. The compiler would hoist more of them than there are registers, and spill.
inline void read_memory_again() { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace surefoot::cpu
