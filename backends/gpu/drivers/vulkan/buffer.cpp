#include "base/formatted.h"
#include "gpu/drivers/vulkan/objects.h"

namespace surefoot::gpu::vulkan {
namespace {

VkBufferUsageFlags usage_for(Memory use) {
  switch (use) {
    case Memory::kUpload:
      return VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    case Memory::kReadback:
      return VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    case Memory::kHeader:
      return VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    default:
      return VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  }
}

}  // namespace

VulkanBuffer::VulkanBuffer(const LogicalDevice& device, uint64_t bytes, Memory use) {
  const std::string action = formatted("allocate {}", formatted_bytes(bytes));
  handle =
      device.create(device.vkCreateBuffer, device.vkDestroyBuffer,
                    {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage_for(use)}, action);
  VkMemoryRequirements needs;
  device.vkGetBufferMemoryRequirements(device.handle(), handle.get(), &needs);

  const Adapter& adapter = device.adapter();
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  VkDeviceMemory allocated = VK_NULL_HANDLE;
  for (const uint32_t type : adapter.memory_types(use, needs.memoryTypeBits)) {
    if (needs.size > adapter.memory.memoryHeaps[adapter.memory.memoryTypes[type].heapIndex].size) continue;
    const VkMemoryAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type};
    result = device.vkAllocateMemory(device.handle(), &info, nullptr, &allocated);
    if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY) break;
  }
  check(result, action);
  memory = device.own(allocated, device.vkFreeMemory);
  check(device.vkBindBufferMemory(device.handle(), handle.get(), allocated, 0), action);

  const bool is_unified = (adapter.info.features & SFP_FEATURE_UNIFIED_MEMORY) != 0;
  if (use == Memory::kUpload || use == Memory::kReadback || (use == Memory::kDevice && is_unified)) {
    check(device.vkMapMemory(device.handle(), allocated, 0, VK_WHOLE_SIZE, 0, &mapped), action);
  }
}

}  // namespace surefoot::gpu::vulkan
