// --profile, and the counts of a GPU's work.
#pragma once

#include <cstdint>
#include <optional>
#include <surefoot/surefoot.hpp>

#include "cli/arguments.h"

namespace surefoot::cli {

// Fails if --profile names a file that cannot be written, which is better known before the run than after it.
void check_trace_file(const Arguments& arguments);

// With --profile, prints the time of each op on standard error and writes the trace.
void report_profile(const Arguments& arguments, const Model& model);

struct GpuCounters {
  uint64_t submissions;
  uint64_t dispatches;
  uint64_t allocations;
  uint64_t recordings;
  uint64_t weight_bytes_read;
};

// So far. Nothing if the model uses no GPU.
std::optional<GpuCounters> gpu_counters(const Model& model);

}  // namespace surefoot::cli
