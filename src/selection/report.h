// Every device with its verdict and, for a model, the plan: what sf_devices tells.
#pragma once

#include <memory>
#include <string>

#include "selection/placement.h"

namespace surefoot {

// As the JSON object of docs/api.md. `network` may be null.
std::string report_on_devices(const std::shared_ptr<const Network>& network, const PlacementRequest& request,
                              const Control& control);

// Whether the request leads to a GPU that starts and has not last failed, software devices aside unless it names one.
// It goes by what is remembered where it can.
bool has_usable_gpu(const DeviceRequest& request, const Events& events);

}  // namespace surefoot
