#include "devices/request.h"

#include <algorithm>

#include "base/environment.h"
#include "devices/catalog.h"

namespace surefoot {

DeviceRequest with_environment(DeviceRequest request) {
  request.strict = request.strict || flag_setting("SUREFOOT_STRICT").value_or(false);
  if (!request.in_process.has_value()) request.in_process = flag_setting("SUREFOOT_IN_PROCESS");
  if (request.threads == 0) request.threads = count_setting("SUREFOOT_THREADS").value_or(0);
  if (request.gpu_memory == 0) request.gpu_memory = size_setting("SUREFOOT_GPU_MEMORY");
  if (request.memory == 0) request.memory = size_setting("SUREFOOT_MEMORY");
  return request;
}

void validate(const DeviceRequest& request) {
  constexpr int kMaxThreads = 1024;
  if (admits_gpus(request)) {
    disabled_features();
    gpu_timeout();
  }
  if (request.threads < 0 || request.threads > kMaxThreads) {
    fail(SF_ERROR_ARGUMENT, "the thread count must be from 0 to {}, not {}", kMaxThreads, request.threads);
  }
  with_numa_policy(request.numa, [] {});
}

ThreadBudget threads_for(const DeviceRequest& request) {
  ThreadBudget budget{request.threads, "as asked"};
  if (request.threads == 0) with_numa_policy(request.numa, [&] { budget = thread_budget(); });
  return budget;
}

std::vector<std::string> names_in(const DeviceRequest& request) {
  std::vector<std::string> names =
      listed_words(request.order.empty() ? environment_variable("SUREFOOT_DEVICE") : request.order);
  for (const std::string& name : names) {
    if (name == "auto" || name == "cpu" || is_gpu_name(name) ||
        std::ranges::count(known_devices(), name, &KnownDevice::id) > 0) {
      continue;
    }
    std::string choices = "auto, cuda[:N], vulkan[:N], d3d12[:N], cpu";
    for (const KnownDevice& known : known_devices()) choices += formatted(", {}", known.id);
    fail(SF_ERROR_ARGUMENT, "unknown device \"{}\"{}; the names are {}", name,
         request.order.empty() ? " in SUREFOOT_DEVICE" : "", choices);
  }
  if (names.empty()) names.emplace_back("auto");
  return names;
}

std::string_view family_of(std::string_view name) { return name.substr(0, name.find(':')); }

bool is_gpu_name(std::string_view name) {
  const std::string_view index = name.substr(family_of(name).size());
  return std::ranges::count(kGpuApis, family_of(name)) > 0 &&
         (index.empty() || (index.size() > 1 && index.find_first_not_of("0123456789", 1) == std::string_view::npos));
}

bool names_gpu(const DeviceRequest& request) { return std::ranges::any_of(names_in(request), is_gpu_name); }

bool admits_gpus(const DeviceRequest& request) {
  return std::ranges::any_of(names_in(request),
                             [](const std::string& name) { return name == "auto" || is_gpu_name(name); });
}

DeviceRequest without_gpus(DeviceRequest request) {
  std::string order;
  for (const std::string& name : names_in(request)) {
    if (!is_gpu_name(name)) order += (name == "auto" ? "cpu" : name) + ',';
  }
  request.order = order.empty() ? "cpu" : order;
  return request;
}

}  // namespace surefoot
