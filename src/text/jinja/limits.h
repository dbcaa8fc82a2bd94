// What a template may take. Templates come with model files, so none is trusted to end or to be small.
// Passing a limit fails with SF_ERROR_LIMIT, before the memory or the stack is taken.
#pragma once

#include <cstddef>
#include <cstdint>

namespace surefoot::jinja {

inline constexpr size_t kMaxSourceBytes = size_t{1} << 20;
inline constexpr size_t kMaxStringBytes = size_t{32} << 20;  // The output is a string too.
inline constexpr int64_t kMaxRangeItems = 100'000;           // As in Jinja's sandbox.
inline constexpr int kMaxFieldWidth = 1000;                  // Width and precision in `%` and format().

// Together these keep a render inside a 1 MB stack.
inline constexpr int kMaxSyntaxDepth = 64;   // Blocks, brackets, and filters or lookups applied to each other.
inline constexpr int kMaxRenderDepth = 256;  // The same, added up over the macros in progress.
inline constexpr int kMaxValueDepth = 64;    // Lists and dictionaries inside each other.

// For one render. A step is one operation, one item of a list or kBytesPerStep bytes of a string.
struct Allowance {
  int64_t steps = 100'000'000;
  int64_t memory_bytes = int64_t{256} << 20;  // Held at one time, beyond the variables given.
};
inline constexpr size_t kBytesPerStep = 64;

}  // namespace surefoot::jinja
