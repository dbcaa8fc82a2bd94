// What the processor can do, and how much of it this process may use.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace surefoot {

// Whether both the processor and the operating system support an extension. The names are those of GCC's options.
// On x86: "avx", "avx2", "fma", "f16c", "avxvnni", "avx512f", "avx512bw", "avx512dq", "avx512vl" and "avx512vnni".
// On Arm64: "dotprod" and "i8mm".
bool processor_has(std::string_view extension);

// The maker's name for it, such as "AMD Ryzen 7 5800X". On Arm64 Linux it is that of its cores' designs.
std::string processor_name();

struct ThreadBudget {
  int threads = 1;     // One for each physical core in the affinity mask, and no more than the CPU quota pays for.
  std::string reason;  // Such as "2 physical cores" or "a CPU quota of 2.5 cores".
};

ThreadBudget thread_budget();

// The budget for so many cores under a quota, in cores. A part of a core pays for no thread: the threads of a pool
// wait for each other, so one that is throttled stalls them all.
ThreadBudget thread_budget_for(int physical_cores, std::optional<double> quota);

}  // namespace surefoot
