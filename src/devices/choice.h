// Goes through the devices that a request names, and says why each one before the chosen was passed over.
#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>

#include "devices/discovery.h"

namespace surefoot {

struct Choice {
  Verdict verdict;  // Its reason says why this one, and its `info` describes it as it was started.
  ThreadBudget threads;
  std::unique_ptr<Device> device;
};

// Starts a usable device, without `features_off`. Closing one and starting it again frees all that it held.
Choice start_device(Verdict verdict, const DeviceRequest& request, uint32_t features_off = 0);

// The CPU is the last resort unless the request is strict, and "auto" means it here: only a model has a speed to
// choose by. The caller rejects each device that it is handed until it accepts one.
class DeviceSearch {
 public:
  DeviceSearch(DeviceRequest request, Discovery& discovery, Events events);

  // The next usable device. Fails with SF_ERROR_DEVICE and every reason if there is none.
  Verdict next();
  void reject(const std::string& id, const std::string& code, const std::string& reason);
  // `why` stands in for the reason that the order gives.
  void accept(Choice& choice, const std::string& why = "");

 private:
  void look_up_next_name();

  DeviceRequest request_;
  Discovery& discovery_;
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
