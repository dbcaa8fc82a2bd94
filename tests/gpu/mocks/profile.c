#include "profile.h"

void discrete_memory(VkPhysicalDeviceMemoryProperties* memory) {
  const VkMemoryPropertyFlags host = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const VkDeviceSize size = memory->memoryHeaps[0].size;
  *memory = (VkPhysicalDeviceMemoryProperties){
      .memoryTypeCount = 3,
      .memoryTypes = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                      {host, 1},
                      {host | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1}},
      .memoryHeapCount = 2,
      .memoryHeaps = {{size, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {size, 0}},
  };
}

void discrete_requirements(VkMemoryRequirements* requirements) {
  requirements->memoryTypeBits = 7;
  requirements->alignment = 256;
}

void minimal_properties(VkPhysicalDeviceProperties* properties) {
  properties->apiVersion = VK_API_VERSION_1_1;
  VkPhysicalDeviceLimits* limits = &properties->limits;
  limits->maxUniformBufferRange = 16384;
  limits->maxStorageBufferRange = 1U << 27;
  limits->maxTexelBufferElements = 65536;
  limits->maxPushConstantsSize = 128;
  limits->maxMemoryAllocationCount = 4096;
  limits->maxBoundDescriptorSets = 4;
  limits->maxPerStageDescriptorUniformBuffers = 12;
  limits->maxPerStageDescriptorStorageBuffers = 4;
  limits->maxDescriptorSetUniformBuffers = 72;
  limits->maxDescriptorSetUniformBuffersDynamic = 8;
  limits->maxDescriptorSetStorageBuffers = 24;
  limits->maxDescriptorSetStorageBuffersDynamic = 4;
  limits->maxComputeSharedMemorySize = 16384;
  limits->maxComputeWorkGroupInvocations = 128;
  for (int axis = 0; axis < 3; ++axis) {
    limits->maxComputeWorkGroupCount[axis] = 65535;
    limits->maxComputeWorkGroupSize[axis] = axis < 2 ? 128 : 64;
  }
  limits->minTexelBufferOffsetAlignment = 256;
  limits->minUniformBufferOffsetAlignment = 256;
  limits->minStorageBufferOffsetAlignment = 256;
  limits->nonCoherentAtomSize = 256;
  limits->timestampComputeAndGraphics = VK_FALSE;
}

void minimal_features(VkPhysicalDeviceFeatures* features) {
  *features = (VkPhysicalDeviceFeatures){.robustBufferAccess = VK_TRUE};
}

void minimal_properties2(PFN_vkGetPhysicalDeviceProperties2 real, VkPhysicalDevice device,
                         VkPhysicalDeviceProperties2* properties) {
  VkPhysicalDeviceIDProperties identity = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
  VkPhysicalDeviceSubgroupProperties subgroups = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES,
                                                  .pNext = &identity};
  VkPhysicalDeviceProperties2 all = {.sType = properties->sType, .pNext = &subgroups};
  real(device, &all);
  properties->properties = all.properties;

  for (VkBaseOutStructure* entry = properties->pNext; entry; entry = entry->pNext) {
    if (entry->sType == identity.sType) {
      identity.pNext = entry->pNext;
      *(VkPhysicalDeviceIDProperties*)entry = identity;
    } else if (entry->sType == subgroups.sType) {
      *(VkPhysicalDeviceSubgroupProperties*)entry = (VkPhysicalDeviceSubgroupProperties){entry->sType,
                                                                                         entry->pNext,
                                                                                         subgroups.subgroupSize,
                                                                                         VK_SHADER_STAGE_COMPUTE_BIT,
                                                                                         VK_SUBGROUP_FEATURE_BASIC_BIT,
                                                                                         VK_FALSE};
    } else if (entry->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES) {
      *(VkPhysicalDeviceMaintenance3Properties*)entry =
          (VkPhysicalDeviceMaintenance3Properties){entry->sType, entry->pNext, 1024, 1U << 30};
    }
  }
}

void minimal_features2(VkPhysicalDeviceFeatures2* features) {
  minimal_features(&features->features);
  for (VkBaseOutStructure* entry = features->pNext; entry; entry = entry->pNext) {
    if (entry->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES) {
      *(VkPhysicalDevice16BitStorageFeatures*)entry =
          (VkPhysicalDevice16BitStorageFeatures){entry->sType, entry->pNext};
    }
  }
}
