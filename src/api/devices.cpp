// Asking about devices.

#include "api/boundary.h"
#include "base/path.h"
#include "selection/report.h"

namespace surefoot::api {
namespace {

sf_status hand_over_devices(const char* path, const sf_model_options* given, bool examines, char** json) {
  return attempt([&] {
    char*& result = output(json, "json");
    const ModelOptions options = model_options(given);
    PlacementRequest request = options.placement();
    request.examines = examines;
    result =
        hand_over(report_on_devices(path != nullptr ? network_at(path, options) : nullptr, request, options.control));
  });
}

}  // namespace

std::shared_ptr<const Network> network_at(const char* path, const ModelOptions& options) {
  const Checkpoint checkpoint = open_checkpoint(to_path(path));
  return std::make_shared<const Network>(build_network(checkpoint, options.conversion, options.kv_cache));
}

}  // namespace surefoot::api

using namespace surefoot;
using namespace surefoot::api;

sf_status sf_devices(const char* path, const sf_model_options* options, char** json) {
  return hand_over_devices(path, options, true, json);
}

sf_status sf_plan(const char* path, const sf_model_options* options, char** json) {
  return hand_over_devices(path, options, false, json);
}

sf_status sf_has_gpu(const sf_model_options* options, int32_t* has_gpu) {
  return attempt([&] {
    int32_t& result = output(has_gpu, "has_gpu");
    const ModelOptions given = model_options(options);
    result = given.gpu_layers != 0U && has_usable_gpu(given.device, given.control.events) ? 1 : 0;
  });
}

sf_status sf_forget_devices(const sf_model_options* options) {
  return attempt([&] { Verdicts(model_options(options).device.cache).forget_all(); });
}
