// Hints to the processor, which every tier of an architecture takes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/isa/unroll.h"

#if !defined(__aarch64__) && !defined(_M_ARM64)
#include <emmintrin.h>
#elif defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#endif

namespace surefoot::cpu {

inline const char* address_after(const std::byte* from, size_t ahead) {
  return reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(from) + ahead);
}

// prefetch      Its address may lie past the end of the data.
// prefetch_far  Into the second-level cache only, for what is needed much later.
// keep_core     A short rest in a loop that spins. Arm's YIELD does nothing on a core with one thread, so there it is a
//               barrier that empties the pipeline.
//
// GCC takes a function that only prefetches for one that does nothing, and drops the calls that it has not inlined.
#if !defined(__aarch64__) && !defined(_M_ARM64)
SUREFOOT_INLINE void prefetch(const std::byte* from, size_t ahead) {
  _mm_prefetch(address_after(from, ahead), _MM_HINT_T0);
}
SUREFOOT_INLINE void prefetch_far(const std::byte* from, size_t ahead) {
  _mm_prefetch(address_after(from, ahead), _MM_HINT_T1);
}
inline void keep_core() { _mm_pause(); }
#elif defined(_MSC_VER) && !defined(__clang__)
inline void prefetch(const std::byte* from, size_t ahead) { __prefetch2(address_after(from, ahead), 0); }
inline void prefetch_far(const std::byte* from, size_t ahead) { __prefetch2(address_after(from, ahead), 2); }
inline void keep_core() { __isb(_ARM64_BARRIER_SY); }
#else
SUREFOOT_INLINE void prefetch(const std::byte* from, size_t ahead) {
  __builtin_prefetch(address_after(from, ahead), 0, 3);
}
SUREFOOT_INLINE void prefetch_far(const std::byte* from, size_t ahead) {
  __builtin_prefetch(address_after(from, ahead), 0, 2);
}
inline void keep_core() { __asm__ volatile("isb"); }
#endif

}  // namespace surefoot::cpu
