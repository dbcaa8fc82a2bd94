// What the benchmarks of language models and of Whisper share.
#pragma once

#include <optional>
#include <vector>

#include "cli/loading.h"

namespace surefoot::cli {

std::optional<double> median(std::vector<double> samples);

void bench_speech(const Arguments& arguments, const LoadedModel& loaded, EventLog& log);

}  // namespace surefoot::cli
