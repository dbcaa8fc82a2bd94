// A back end that runs in surefoot-worker, so that its driver can neither crash nor hang the app. Each open device has
// a process of its own, which reads weights from their files itself.
#pragma once

#include <filesystem>
#include <memory>

#include "devices/worker/process.h"

namespace surefoot::worker {

struct Launch {
  std::filesystem::path module;  // The worker lies beside it.
  Variables variables;
  Seconds timeout;  // For an idle driver. Other limits are multiples of it.
  CancelFlag cancel;
  size_t cards = 1;  // That the driver starts, one after another.
};

std::filesystem::path program_in(const std::filesystem::path& folder);

// No process starts before the first call. That fails with SF_ERROR_UNSUPPORTED if this process may not start one.
std::shared_ptr<Backend> isolated_backend(Launch launch);

}  // namespace surefoot::worker
