// Picks the device to run on, and says why each one before it was passed over.
#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <set>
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
  uint64_t gpu_memory = 0;    // The most bytes to take on a GPU. 0 is what it has free,
  bool may_overfill = false;  // or with this, whatever its driver grants.
};

// Fails with SF_ERROR_ARGUMENT if the order, the thread count or SUREFOOT_GPU_DISABLE makes no sense.
void validate(const DeviceRequest& request);

ThreadBudget threads_for(const DeviceRequest& request);

std::string first_name_in(const DeviceRequest& request);

// Whether the order names a GPU.
bool names_gpu(const DeviceRequest& request);

// Whether the order leaves GPUs in question, by naming one or by "auto". If not, no driver may be loaded.
bool admits_gpus(const DeviceRequest& request);

// The request with its GPUs struck out, and "cpu" if that leaves nothing.
DeviceRequest without_gpus(DeviceRequest request);

struct Choice {
  Verdict verdict;  // Its reason says why this one, and its `info` describes it.
  ThreadBudget threads;
  std::unique_ptr<Device> device;
};

// Starts a usable device. Closing one and starting it again frees all that it held.
std::unique_ptr<Device> start_device(const Verdict& verdict, const DeviceRequest& request);

// Goes through a request's devices in order, with the CPU as the last resort unless the request is strict. The caller
// rejects each one that it is handed until it accepts one.
class DeviceSearch {
 public:
  DeviceSearch(DeviceRequest request, Events events);

  // The next device that starts. Fails with SF_ERROR_DEVICE and every reason if there is none.
  Choice next();
  void reject(const std::string& id, const std::string& code, const std::string& reason);
  void accept(Choice& choice);

 private:
  void look_up_next_name();

  DeviceRequest request_;
  Events events_;
  std::deque<std::string> names_;
  std::string name_;                      // The one in hand,
  std::deque<const KnownDevice*> tiers_;  // and the CPU tiers
  std::deque<Verdict> gpus_;              // or the GPUs that it may still mean.
  std::set<std::string> tried_;
  std::string setbacks_;  // The rejections that the user would not expect.
};

// The first device of the request that starts and has every op of `graph`.
Choice choose_device(const DeviceRequest& request, const Graph& graph, const Events& events);

}  // namespace surefoot
