// The devices that this build has modules for, and whether each can be used on this machine.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "devices/device.h"

namespace surefoot {

struct KnownDevice {
  std::string_view id;                       // Such as "cpu:avx2".
  std::string_view module;                   // Such as "cpu-avx2".
  std::vector<std::string_view> extensions;  // That its module may use from the moment that it loads.
};

// The CPU's tiers, fastest first, and then the reference.
std::span<const KnownDevice> known_devices();

struct Verdict {
  std::string id;
  std::string name;
  std::string code;  // "usable", or a stable word for why it is not.
  std::string reason;
  sfp_device_info info{};                  // Its features are those in use: SUREFOOT_GPU_DISABLE has had its say.
  uint32_t index = 0;                      // Among its back end's devices.
  std::shared_ptr<const Backend> backend;  // Null unless usable.

  [[nodiscard]] bool is_gpu() const { return info.kind != SFP_DEVICE_CPU; }
};

// Loads the device's module from `folder`, but only once the processor is known to be able to run it.
Verdict probe(const KnownDevice& device, const std::filesystem::path& folder);

// Loads the module of a GPU API such as "vulkan", and with it the system's drivers. Gives a verdict on each of its
// devices, or where it has none, one verdict that has the API's name as its id and says why.
std::vector<Verdict> probe_gpus(std::string_view api, const std::filesystem::path& folder);

}  // namespace surefoot
