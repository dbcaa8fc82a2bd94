#include "gpu/drivers/vulkan/adapter.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "base/formatted.h"
#include "base/memory.h"
#include "common/device.h"

namespace surefoot::gpu::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kMappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

template <size_t kSize>
void set_text(char (&field)[kSize], std::string_view text) {
  text.copy(field, kSize - 1);
}

sfp_device_kind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return SFP_DEVICE_SOFTWARE;
  return type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? SFP_DEVICE_INTEGRATED : SFP_DEVICE_DISCRETE;
}

struct Survey {
  const Instance& instance;
  Adapter& adapter;
  std::vector<VkExtensionProperties> extensions = listed<VkExtensionProperties>([&](uint32_t* count, auto items) {
    instance.vkEnumerateDeviceExtensionProperties(adapter.handle, nullptr, count, items);
  });

  [[nodiscard]] bool has(std::string_view extension) const {
    return std::ranges::any_of(extensions, [&](const auto& each) { return extension == each.extensionName; });
  }

  template <typename Properties>
  [[nodiscard]] Properties query(VkStructureType type) const {
    Properties wanted{type};
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &wanted};
    instance.vkGetPhysicalDeviceProperties2(adapter.handle, &all);
    return wanted;
  }

  [[nodiscard]] bool meets(uint32_t feature) const {
    Requirements needed(feature);
    if (!std::ranges::all_of(needed.extensions, [&](const char* extension) { return has(extension); })) return false;
    VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, needed.head};
    for (VkBool32* flag : needed.flags) *flag = VK_FALSE;
    instance.vkGetPhysicalDeviceFeatures2(adapter.handle, &all);
    return std::ranges::all_of(needed.flags, [](const VkBool32* flag) { return *flag != VK_FALSE; });
  }

  void name_driver() const {
    if (!has(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) return;
    const auto driver = query<VkPhysicalDeviceDriverProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    std::ranges::fill(adapter.info.driver, '\0');
    set_text(adapter.info.driver, formatted("{} {}", driver.driverName, driver.driverInfo));
  }

  void name_card() const {
    const auto in_hexadecimal = [](std::span<const uint8_t> bytes) {
      std::string text;
      for (const uint8_t byte : bytes) text += formatted("{:02x}", byte);
      return text;
    };
    // On Windows every API knows a card by its LUID.
    const auto ids = query<VkPhysicalDeviceIDProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    if (ids.deviceLUIDValid != VK_FALSE) {
      set_text(adapter.info.card, "luid:" + in_hexadecimal(ids.deviceLUID));
    } else if (has(VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) {
      const auto bus =
          query<VkPhysicalDevicePCIBusInfoPropertiesEXT>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT);
      set_text(adapter.info.card,
               formatted("pci:{:04x}:{:02x}:{:02x}.{:x}", bus.pciDomain, bus.pciBus, bus.pciDevice, bus.pciFunction));
    } else if (std::ranges::count(ids.deviceUUID, 0) < VK_UUID_SIZE) {
      set_text(adapter.info.card, "uuid:" + in_hexadecimal(ids.deviceUUID));
    }
  }

  // One without graphics is preferred, since the desktop's own work then need not queue behind ours.
  [[nodiscard]] bool find_queue() const {
    const auto families = listed<VkQueueFamilyProperties>([&](uint32_t* count, auto items) {
      instance.vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, count, items);
    });
    const auto worth = [](const VkQueueFamilyProperties& family) {
      if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) return 0;
      return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0 ? 1 : 2;
    };
    const auto best = std::ranges::max_element(families, {}, worth);
    if (best == families.end() || worth(*best) == 0) return false;
    adapter.queue_family = static_cast<uint32_t>(best - families.begin());
    adapter.timestamp_bits = best->timestampValidBits;
    return true;
  }

  // A card's memory is its largest local heap. An integrated GPU may use any, and its local one can be small.
  void measure_memory() const {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    const bool has_budget = has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
    VkPhysicalDeviceMemoryProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                          has_budget ? &budget : nullptr};
    instance.vkGetPhysicalDeviceMemoryProperties2(adapter.handle, &all);
    adapter.memory = all.memoryProperties;

    sfp_device_info& info = adapter.info;
    const bool is_card = info.kind == SFP_DEVICE_DISCRETE;
    const std::span heaps(adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount);
    const auto heap = std::ranges::max_element(heaps, {}, [&](const VkMemoryHeap& each) {
      return is_card && (each.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0 ? 0 : each.size;
    });
    const auto index = adapter.main_heap = static_cast<uint32_t>(heap - heaps.begin());
    for (uint32_t each = 0; each < heaps.size(); ++each) {
      if (is_card && each != index) continue;
      const uint64_t size = heaps[each].size;
      info.total_bytes += size;
      // With no word of what others hold, an eighth is left for the desktop.
      info.free_bytes += has_budget
                             ? budget.heapBudget[each] - std::min(budget.heapBudget[each], budget.heapUsage[each])
                             : size - (size / 8);
    }
    if (is_card) return;
    info.free_bytes = std::min(info.free_bytes, available_memory());
    const std::span types(adapter.memory.memoryTypes, adapter.memory.memoryTypeCount);
    if (std::ranges::any_of(types, [&](const VkMemoryType& type) {
          return type.heapIndex == index && (type.propertyFlags & kMappable) == kMappable;
        })) {
      info.features |= SFP_FEATURE_UNIFIED_MEMORY;
    }
  }

  void find_subgroups() const {
    const auto subgroups =
        query<VkPhysicalDeviceSubgroupProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
    constexpr VkSubgroupFeatureFlags kNeeded = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;
    adapter.info.subgroup_size = subgroups.subgroupSize;
    if ((subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
        (subgroups.supportedOperations & kNeeded) == kNeeded && subgroups.subgroupSize >= 4) {
      adapter.info.features |= SFP_FEATURE_SUBGROUPS;
    }
  }

  // Where a GPU emulates them they are slower than floats. On a software device the point is to test them.
  [[nodiscard]] bool has_fast_integer_dot() const {
    if (!meets(SFP_FEATURE_INTEGER_DOT)) return false;
    const auto dot = query<VkPhysicalDeviceShaderIntegerDotProductProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES);
    return dot.integerDotProduct4x8BitPackedSignedAccelerated != VK_FALSE || adapter.info.kind == SFP_DEVICE_SOFTWARE;
  }

#ifdef SUREFOOT_COOPERATIVE_MATRIX
  // The kernel has four whole subgroups of a known size, and up to 31 KiB of shared memory.
  void find_cooperative_shape() const {
    // lavapipe offers them at any width, but its compiler crashes on them with other than 8 lanes.
    if (adapter.info.kind == SFP_DEVICE_SOFTWARE && adapter.info.subgroup_size != 8) return;
    if (!meets(SFP_FEATURE_COOPERATIVE_MATRIX) || adapter.limits.group_threads < 4 * adapter.info.subgroup_size ||
        adapter.properties.limits.maxComputeSharedMemorySize < 31 * 1024) {
      return;
    }
    const auto sizes = query<VkPhysicalDeviceSubgroupSizeControlProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
    const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
        instance.function("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
    if (list == nullptr || (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0 ||
        sizes.maxComputeWorkgroupSubgroups < 4) {
      return;
    }
    const auto fits = [](uint32_t length) { return length == 8 || length == 16; };
    for (const auto& shape : listed<VkCooperativeMatrixPropertiesKHR>(
             [&](uint32_t* count, auto items) { list(adapter.handle, count, items); },
             {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
      if (shape.scope != VK_SCOPE_SUBGROUP_KHR || shape.AType != VK_COMPONENT_TYPE_FLOAT16_KHR ||
          shape.BType != VK_COMPONENT_TYPE_FLOAT16_KHR || shape.CType != VK_COMPONENT_TYPE_FLOAT32_KHR ||
          shape.ResultType != VK_COMPONENT_TYPE_FLOAT32_KHR || shape.saturatingAccumulation != VK_FALSE ||
          !fits(shape.MSize) || !fits(shape.NSize) || !fits(shape.KSize)) {
        continue;
      }
      adapter.limits.cooperative_shape =
          std::max(adapter.limits.cooperative_shape, {shape.MSize, shape.NSize, shape.KSize});
      adapter.info.features |= SFP_FEATURE_COOPERATIVE_MATRIX;
    }
  }
#endif

  // Gives the objection, if there is one.
  [[nodiscard]] std::string run() const {
    const VkPhysicalDeviceLimits& stated = adapter.properties.limits;
    if (adapter.properties.apiVersion < VK_API_VERSION_1_1)
      return "its driver has Vulkan 1.0, and 1.1 is needed; update it";
    name_driver();
    name_card();
    measure_memory();
    if (!find_queue()) return "it has no queue for compute shaders";
    if (stated.maxPerStageDescriptorStorageBuffers < kMaxBindings) {
      return formatted("a shader may use {} storage buffers, and {} are needed",
                       stated.maxPerStageDescriptorStorageBuffers, kMaxBindings);
    }
    const auto largest =
        query<VkPhysicalDeviceMaintenance3Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
    adapter.limits = {
        .binding_bytes = stated.maxStorageBufferRange,
        .buffer_bytes = largest.maxMemoryAllocationSize,
        .groups_along_x = stated.maxComputeWorkGroupCount[0],
        .group_threads = std::min(stated.maxComputeWorkGroupInvocations, stated.maxComputeWorkGroupSize[0])};
    if (has(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) {
      const auto buffers =
          query<VkPhysicalDeviceMaintenance4Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
      adapter.limits.buffer_bytes = std::min(adapter.limits.buffer_bytes, buffers.maxBufferSize);
    }
    find_subgroups();
    if (has_fast_integer_dot()) adapter.info.features |= SFP_FEATURE_INTEGER_DOT;
    if (meets(SFP_FEATURE_FP16)) adapter.info.features |= SFP_FEATURE_FP16;
#ifdef SUREFOOT_COOPERATIVE_MATRIX
    find_cooperative_shape();
#endif
    return {};
  }
};

}  // namespace

Adapter::Adapter(const Instance& instance, VkPhysicalDevice device) : handle(device) {
  instance.vkGetPhysicalDeviceProperties(handle, &properties);
  set_text(info.name, properties.deviceName);
  set_text(info.driver, formatted("version {:#x}", properties.driverVersion));
  info.kind = kind_of(properties.deviceType);
  info.vendor = properties.vendorID;
  set_text(info.objection, Survey{instance, *this}.run());
}

std::vector<uint32_t> Adapter::memory_types(Memory use, uint32_t allowed) const {
  const bool for_device = use == Memory::kDevice || use == Memory::kHeader;
  const bool mapped = !for_device || (info.features & SFP_FEATURE_UNIFIED_MEMORY) != 0;
  constexpr VkMemoryPropertyFlags kOrdinary =
      kMappable | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  const auto has = [&](uint32_t type, VkMemoryPropertyFlags flags) {
    return (memory.memoryTypes[type].propertyFlags & flags) == flags;
  };

  std::vector<uint32_t> types;
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    if (((allowed >> type) & 1) == 0 || (memory.memoryTypes[type].propertyFlags & ~kOrdinary) != 0) continue;
    if (mapped && !has(type, kMappable)) continue;
    // A card that spills into the host's memory is slower than the CPU, so its lack of room should be an error.
    if (for_device && info.kind == SFP_DEVICE_DISCRETE && memory.memoryTypes[type].heapIndex != main_heap) continue;
    types.push_back(type);
  }
  std::ranges::sort(types, {}, [&](uint32_t type) {
    const bool is_cached = has(type, VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    return std::tuple(use == Memory::kReadback && !is_cached,
                      has(type, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != for_device, type);
  });
  return types;
}

Requirements::Requirements(uint32_t features) {
  const auto require = [&](const char* extension, auto& link, std::initializer_list<VkBool32*> members) {
    extensions.push_back(extension);
    chain(head, link);
    for (VkBool32* member : members) *flags.emplace_back(member) = VK_TRUE;
  };
  if ((features & SFP_FEATURE_INTEGER_DOT) != 0) {
    require(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, dot, {&dot.shaderIntegerDotProduct});
  }
  if ((features & (SFP_FEATURE_FP16 | SFP_FEATURE_COOPERATIVE_MATRIX)) != 0) {
    require(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, halves, {&halves.shaderFloat16});
  }
#ifdef SUREFOOT_COOPERATIVE_MATRIX
  if ((features & SFP_FEATURE_COOPERATIVE_MATRIX) != 0) {
    require(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, cooperative, {&cooperative.cooperativeMatrix});
    require(VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME, memory_model, {&memory_model.vulkanMemoryModel});
    require(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, size_control,
            {&size_control.subgroupSizeControl, &size_control.computeFullSubgroups});
  }
#endif
}

}  // namespace surefoot::gpu::vulkan

std::vector<sfp_device_info> surefoot::backend::list_devices() {
  const gpu::vulkan::Instance& instance = gpu::vulkan::Instance::shared();
  std::vector<sfp_device_info> devices;
  for (VkPhysicalDevice device : instance.physical_devices())
    devices.push_back(gpu::vulkan::Adapter(instance, device).info);
  return devices;
}
