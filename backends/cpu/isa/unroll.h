// Arrays of vectors stay in registers only if the loops over them are unrolled. Instrumented builds would take minutes.
#pragma once

#if defined(__OPTIMIZE__) && defined(__GNUC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !defined(SUREFOOT_TWINS)
#define SUREFOOT_UNROLL _Pragma("GCC unroll 16")
#define SUREFOOT_INLINE [[gnu::always_inline]] inline
#define SUREFOOT_INLINE_LAMBDA __attribute__((always_inline))
#define SUREFOOT_OUT_OF_LINE [[gnu::noinline]]
#else
#define SUREFOOT_UNROLL
#define SUREFOOT_INLINE inline
#define SUREFOOT_INLINE_LAMBDA
#define SUREFOOT_OUT_OF_LINE
#endif
