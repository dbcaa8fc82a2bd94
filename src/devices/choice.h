// Picks the device to run on, and says why each one before it was passed over.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/processor.h"
#include "devices/catalog.h"
#include "devices/events.h"

namespace surefoot {

struct DeviceRequest {
  std::string order;  // "auto", or names with commas between. Empty takes SUREFOOT_DEVICE, or else "auto".
  bool strict = false;
  int threads = 0;  // 0 takes the machine's budget.
  std::filesystem::path module_folder = own_folder();
};

// Fails with SF_ERROR_ARGUMENT if the order or the thread count makes no sense.
void validate(const DeviceRequest& request);

ThreadBudget threads_for(const DeviceRequest& request);

struct Choice {
  Verdict verdict;  // Its reason says why this one.
  ThreadBudget threads;
  std::unique_ptr<Device> device;
};

// The first device of the request that starts and has every op of `graph`, with the CPU as the last resort unless the
// request is strict. Fails with SF_ERROR_DEVICE and every reason if there is none.
Choice choose_device(const DeviceRequest& request, const Graph& graph, const Events& events);

}  // namespace surefoot
