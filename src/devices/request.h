// What the user asks of the devices.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/library.h"
#include "base/numa.h"
#include "base/processor.h"
#include "devices/device.h"
#include "devices/settings.h"

namespace surefoot {

struct DeviceRequest {
  std::string order;  // "auto", or names with commas between. Empty takes SUREFOOT_DEVICE, or else "auto".
  bool strict = false;
  int threads = 0;  // 0 takes the machine's budget.
  std::filesystem::path module_folder = own_folder();
  uint64_t gpu_memory = 0;    // The most bytes to take on a GPU. 0 is what it has free,
  bool may_overfill = false;  // or with this, whatever its driver grants.
  uint64_t memory = 0;        // The most bytes to take of the host's. 0 is what it has available.
  NumaPolicy numa;
  // Whether GPU drivers run in this process. If it is not set, they do only where no worker may be started.
  std::optional<bool> in_process;
  std::filesystem::path cache = cache_folder();
  CancelFlag cancel;  // It ends the wait for a driver.
};

// With what the environment sets, wherever the request leaves a default.
DeviceRequest with_environment(DeviceRequest request);

// Fails with SF_ERROR_ARGUMENT if the order, the thread count or SUREFOOT_GPU_DISABLE makes no sense.
void validate(const DeviceRequest& request);

ThreadBudget threads_for(const DeviceRequest& request);

// The order's names. There is at least one.
std::vector<std::string> names_in(const DeviceRequest& request);

// "vulkan" for "vulkan:1".
std::string_view family_of(std::string_view name);
bool is_gpu_name(std::string_view name);

// Whether the order names a GPU.
bool names_gpu(const DeviceRequest& request);

// Whether the order leaves GPUs in question, by naming one or by "auto". If not, no driver may be loaded.
bool admits_gpus(const DeviceRequest& request);

// The request with its GPUs struck out, and "cpu" in the place of "auto" or of nothing.
DeviceRequest without_gpus(DeviceRequest request);

}  // namespace surefoot
