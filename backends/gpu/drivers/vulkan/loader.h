// The Vulkan loader, opened at run time, and the functions that the driver calls through it.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <functional>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/library.h"

namespace surefoot::gpu::vulkan {

// Fails unless a call succeeded. `action` follows "could not".
void check(VkResult result, std::string_view action);

// Vulkan's way of listing things: once for the count, and again for the items.
template <typename Item, typename Function>
std::vector<Item> listed(const Function& list, const Item& blank = {}) {
  uint32_t count = 0;
  list(&count, nullptr);
  std::vector<Item> items(count, blank);
  if (count > 0) list(&count, items.data());
  items.resize(count);
  return items;
}

// Puts a struct at the head of a `pNext` chain.
template <typename Link, typename Next>
void chain(Next*& head, Link& link) {
  link.pNext = const_cast<void*>(static_cast<const void*>(head));
  head = &link;
}

// clang-format off
#define SUREFOOT_INSTANCE_FUNCTIONS(X) \
  X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceProperties) \
  X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceMemoryProperties2) \
  X(GetPhysicalDeviceQueueFamilyProperties) X(CreateDevice) X(GetDeviceProcAddr)

#define SUREFOOT_DEVICE_FUNCTIONS(X) \
  X(DestroyDevice) X(DeviceWaitIdle) X(GetDeviceQueue) X(QueueSubmit) \
  X(CreateFence) X(DestroyFence) X(ResetFences) X(WaitForFences) \
  X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(AllocateMemory) X(FreeMemory) \
  X(BindBufferMemory) X(MapMemory) \
  X(CreateShaderModule) X(DestroyShaderModule) X(CreateComputePipelines) X(DestroyPipeline) \
  X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) X(CreatePipelineLayout) X(DestroyPipelineLayout) \
  X(CreatePipelineCache) X(DestroyPipelineCache) X(GetPipelineCacheData) \
  X(CreateDescriptorPool) X(DestroyDescriptorPool) X(AllocateDescriptorSets) X(UpdateDescriptorSets) \
  X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(BeginCommandBuffer) X(EndCommandBuffer) \
  X(CmdBindPipeline) X(CmdBindDescriptorSets) X(CmdPushConstants) X(CmdDispatch) X(CmdCopyBuffer) \
  X(CmdPipelineBarrier) \
  X(CreateQueryPool) X(DestroyQueryPool) X(CmdResetQueryPool) X(CmdWriteTimestamp) X(GetQueryPoolResults)
// clang-format on

#define SUREFOOT_DECLARE_FUNCTION(name) PFN_vk##name vk##name = nullptr;

// A handle that is destroyed with its owner.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

class Instance {
 public:
  // The process has one, which is never destroyed: drivers are known to break when they are unloaded, or after a few
  // instances have come and gone. Fails with SF_ERROR_DEVICE, and advice, where there is no loader or no driver.
  static const Instance& shared();

  [[nodiscard]] std::vector<VkPhysicalDevice> physical_devices() const;
  // Null if there is none.
  [[nodiscard]] PFN_vkVoidFunction function(const char* name) const { return find_(handle_.get(), name); }

  SUREFOOT_INSTANCE_FUNCTIONS(SUREFOOT_DECLARE_FUNCTION)

 private:
  Instance();

  std::unique_ptr<Library> library_;
  PFN_vkGetInstanceProcAddr find_;
  Owned<VkInstance> handle_;
};

}  // namespace surefoot::gpu::vulkan
