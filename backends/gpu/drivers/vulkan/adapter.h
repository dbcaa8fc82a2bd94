// What a physical device is and can do. Anything past Vulkan 1.1 is asked for by its extension.
#pragma once

#include <vector>

#include "gpu/driver.h"
#include "gpu/drivers/vulkan/loader.h"

namespace surefoot::gpu::vulkan {

struct Adapter {
  Adapter(const Instance& instance, VkPhysicalDevice device);

  // The memory types to try for a buffer that allows those in `allowed`, best first.
  [[nodiscard]] std::vector<uint32_t> memory_types(Memory use, uint32_t allowed) const;

  VkPhysicalDevice handle;
  sfp_device_info info = {};  // With an objection, what follows may be unset.
  Limits limits;
  VkPhysicalDeviceProperties properties = {};
  VkPhysicalDeviceMemoryProperties memory = {};
  uint32_t main_heap = 0;
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;
};

// The extensions and feature structs that turn some of Surefoot's features on. `head` points into the object.
struct Requirements {
  explicit Requirements(uint32_t features);
  Requirements(const Requirements&) = delete;
  Requirements& operator=(const Requirements&) = delete;

  std::vector<const char*> extensions;
  void* head = nullptr;

  VkPhysicalDeviceShaderIntegerDotProductFeatures dot = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features halves = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures size_control = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
#ifdef SUREFOOT_COOPERATIVE_MATRIX
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR cooperative = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
#endif

  std::vector<VkBool32*> flags;  // Those of the structs' members that are needed. They start as true.
};

}  // namespace surefoot::gpu::vulkan
