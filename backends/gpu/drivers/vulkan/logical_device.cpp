#include "gpu/drivers/vulkan/logical_device.h"

#include "base/error.h"
#include "base/process.h"

namespace surefoot::gpu::vulkan {
namespace {

VkPhysicalDevice physical_device_at(const Instance& instance, uint32_t index) {
  const std::vector<VkPhysicalDevice> devices = instance.physical_devices();
  if (index >= devices.size()) fail(SF_ERROR_DEVICE, "Vulkan has no device {}; it has {}", index, devices.size());
  return devices[index];
}

}  // namespace

LogicalDevice::LogicalDevice(uint32_t index, uint32_t features_off)
    : adapter_(instance_, physical_device_at(instance_, index)) {
  if (adapter_.info.objection[0] != '\0') fail(SF_ERROR_DEVICE, "{}", adapter_.info.objection);
  adapter_.info.features &= ~features_off;

  const Requirements needed(adapter_.info.features);
  const float priority = 0.5F;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter_.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = needed.head,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(needed.extensions.size()),
                                .ppEnabledExtensionNames = needed.extensions.data()};
  VkDevice created = VK_NULL_HANDLE;
  VkResult result = VK_SUCCESS;
  start_without_signals([&] { result = instance_.vkCreateDevice(adapter_.handle, &info, nullptr, &created); });
  check(result, "open the device");

#define SUREFOOT_FIND(name) \
  vk##name = reinterpret_cast<PFN_vk##name>(instance_.vkGetDeviceProcAddr(created, "vk" #name));
  SUREFOOT_DEVICE_FUNCTIONS(SUREFOOT_FIND)
#undef SUREFOOT_FIND
  handle_ = {created, [destroy = vkDestroyDevice](VkDevice device) { destroy(device, nullptr); }};
}

}  // namespace surefoot::gpu::vulkan
