// Devices unlike lavapipe that the mock can pose as. The validation layer then holds a program to what they report.
//
//   integrated  lavapipe's one kind of memory, under the name of an integrated GPU
//   discrete    memory as a graphics card has it: the device's own cannot be mapped, and the host's is a heap apart
//   minimal     that memory, and the least that Vulkan 1.1 allows: no extension, no optional feature, no timestamps,
//               and the values of the specification's table of required limits
#pragma once

#include <vulkan/vulkan.h>

enum { DISCRETE_DEVICE_TYPE = 0 };

void discrete_memory(VkPhysicalDeviceMemoryProperties* memory);
void discrete_requirements(VkMemoryRequirements* requirements);

void minimal_properties(VkPhysicalDeviceProperties* properties);
void minimal_features(VkPhysicalDeviceFeatures* features);
// As a driver does, these two leave alone the structures in the chain that their version does not know.
void minimal_properties2(PFN_vkGetPhysicalDeviceProperties2 real, VkPhysicalDevice device,
                         VkPhysicalDeviceProperties2* properties);
void minimal_features2(VkPhysicalDeviceFeatures2* features);
