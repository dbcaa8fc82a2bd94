// Feature bits as in Intel's Software Developer's Manual: CPUID in volume 2A, and XCR0 in volume 1, chapter 13.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "base/processor.h"

#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

namespace surefoot {
namespace {

using Registers = std::array<uint32_t, 4>;
enum Register : uint8_t { kEax, kEbx, kEcx, kEdx };

#ifdef _MSC_VER
Registers raw_cpuid(uint32_t leaf, uint32_t subleaf) {
  Registers result = {};
  __cpuidex(reinterpret_cast<int*>(result.data()), static_cast<int>(leaf), static_cast<int>(subleaf));
  return result;
}

uint32_t raw_xcr0() { return static_cast<uint32_t>(_xgetbv(0)); }
#else
Registers raw_cpuid(uint32_t leaf, uint32_t subleaf) {
  Registers result = {};
  __cpuid_count(leaf, subleaf, result[kEax], result[kEbx], result[kEcx], result[kEdx]);
  return result;
}

uint32_t raw_xcr0() {
  uint32_t low = 0;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}
#endif

// Zeros for a leaf that the processor lacks, where Intel's would answer with their highest. Leaf 7 itself gives zeros
// for a subleaf that it lacks.
Registers cpuid(uint32_t leaf, uint32_t subleaf = 0) {
  return leaf <= raw_cpuid(leaf & 0x80000000, 0)[kEax] ? raw_cpuid(leaf, subleaf) : Registers{};
}

bool has_bit(uint32_t word, int bit) { return (word >> bit & 1) != 0; }

// The registers that the operating system saves when it switches threads. XGETBV faults unless OSXSAVE is set.
uint32_t saved_state() { return has_bit(cpuid(1)[kEcx], 27) ? raw_xcr0() : 0; }

constexpr uint32_t kAvxState = 0x06;     // XMM, and the upper halves of YMM.
constexpr uint32_t kAvx512State = 0xE6;  // Also the masks, the upper halves of ZMM, and ZMM16 to ZMM31.

struct Extension {
  std::string_view name;
  uint32_t leaf;
  Register where;
  int bit;
  uint32_t state;
  uint32_t subleaf = 0;
};

constexpr Extension kExtensions[] = {
    {"avx", 1, kEcx, 28, kAvxState},           {"fma", 1, kEcx, 12, kAvxState},
    {"f16c", 1, kEcx, 29, kAvxState},          {"avx2", 7, kEbx, 5, kAvxState},
    {"avx512f", 7, kEbx, 16, kAvx512State},    {"avx512dq", 7, kEbx, 17, kAvx512State},
    {"avx512bw", 7, kEbx, 30, kAvx512State},   {"avx512vl", 7, kEbx, 31, kAvx512State},
    {"avx512vnni", 7, kEcx, 11, kAvx512State}, {"avxvnni", 7, kEax, 4, kAvxState, 1},
};

}  // namespace

bool processor_has(std::string_view extension) {
  return std::ranges::any_of(kExtensions, [&](const Extension& known) {
    return known.name == extension && has_bit(cpuid(known.leaf, known.subleaf)[known.where], known.bit) &&
           (saved_state() & known.state) == known.state;
  });
}

std::string processor_name() {
  const std::array brand = {cpuid(0x80000002), cpuid(0x80000003), cpuid(0x80000004)};
  std::array<char, sizeof brand + 1> text = {};
  std::memcpy(text.data(), brand.data(), sizeof brand);
  const std::string name = text.data();
  const size_t first = name.find_first_not_of(' ');
  if (first == std::string::npos) return "x86-64 processor";
  return name.substr(first, name.find_last_not_of(' ') + 1 - first);
}

}  // namespace surefoot
