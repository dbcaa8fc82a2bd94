// The devices that this build has modules for, and whether each can be used on this machine.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "devices/device.h"

namespace surefoot {

inline constexpr std::array<std::string_view, 3> kGpuApis = {"cuda", "vulkan", "d3d12"};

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
  sfp_device_info info{};  // Its features are those in use: SUREFOOT_GPU_DISABLE has had its say.
  uint32_t index = 0;      // Among its back end's devices.
  // Makes its back end, which `cancel` can stop. Empty unless it is usable. Any thread may call it.
  std::function<std::shared_ptr<Backend>(const CancelFlag& cancel)> connect;
  std::string identity;  // It changes with the device, its driver and its module.
  // The same without implicit layers. Empty where that would change nothing.
  std::function<std::shared_ptr<Backend>(const CancelFlag& cancel)> connect_bare;
  bool is_remembered = false;  // Its free memory is then that of an earlier run.

  [[nodiscard]] bool is_usable() const { return connect != nullptr; }
  [[nodiscard]] bool is_gpu() const { return info.kind != SFP_DEVICE_CPU; }
};

// What tells the card from its twins after a restart too. Empty on Windows, which numbers them anew each time.
inline std::string_view lasting_card_name(const sfp_device_info& info) {
  const std::string_view card = info.card;
  return card.starts_with("luid:") ? "" : card;
}

// Loads the device's module from `folder`, but only once the processor is known to be able to run it.
Verdict probe(const KnownDevice& device, const std::filesystem::path& folder);

}  // namespace surefoot
