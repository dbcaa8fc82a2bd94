// The processor's mode in which a float too small to be normal is zero.
#pragma once

#if !defined(__aarch64__) && !defined(_M_ARM64)
#include <xmmintrin.h>
#elif defined(_MSC_VER) && !defined(__clang__)
#include <cfloat>
#else
#include <cstdint>
#endif

namespace surefoot::cpu {

// For the calling thread. On x86 it applies to results, and on Arm to operands too, but never to a half.
inline void flush_subnormals() {
#if !defined(__aarch64__) && !defined(_M_ARM64)
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#elif defined(_MSC_VER) && !defined(__clang__)
  unsigned int control = 0;
  _controlfp_s(&control, _DN_FLUSH, _MCW_DN);
#else
  constexpr uint64_t kFlushToZero = uint64_t{1} << 24;
  uint64_t control = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  __asm__ volatile("msr fpcr, %0" : : "r"(control | kFlushToZero));
#endif
}

}  // namespace surefoot::cpu
