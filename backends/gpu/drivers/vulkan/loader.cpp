#include "gpu/drivers/vulkan/loader.h"

#include <mutex>

#include "base/error.h"
#include "base/process.h"
#include "gpu/driver_library.h"

namespace surefoot::gpu::vulkan {
namespace {

#ifdef _WIN32
constexpr const char* kLoaderName = "vulkan-1.dll";
#else
constexpr const char* kLoaderName = "libvulkan.so.1";
#endif

constexpr DriverLibrary kLoader = {"SUREFOOT_VULKAN_LOADER", kLoaderName, "Vulkan loader",
                                   "it comes with the GPU's driver"};

[[noreturn]] void fail_for_no_driver() {
  fail(SF_ERROR_DEVICE, "there is no Vulkan driver for any GPU here; install or update the GPU's driver");
}

}  // namespace

void check(VkResult result, std::string_view action) {
  switch (result) {
    case VK_SUCCESS:
      return;
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      fail(SF_ERROR_OUT_OF_MEMORY, "out of GPU memory: Vulkan could not {}", action);
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_MEMORY_MAP_FAILED:
      fail(SF_ERROR_OUT_OF_MEMORY, "out of memory: Vulkan could not {}", action);
    case VK_ERROR_DEVICE_LOST:
      fail(SF_ERROR_DEVICE, "the GPU was lost (reset, removed or crashed), so Vulkan could not {}", action);
    case VK_ERROR_INITIALIZATION_FAILED:
      fail(SF_ERROR_DEVICE, "Vulkan could not {}: the driver failed to initialise; try updating it", action);
    default:
      fail(SF_ERROR_DEVICE, "Vulkan could not {}: VkResult {}; try updating the driver", action,
           static_cast<int>(result));
  }
}

const Instance& Instance::shared() {
  static std::mutex mutex;
  static const Instance* instance = nullptr;
  static uint64_t owner = 0;
  const std::scoped_lock lock(mutex);
  if (owner != process_id()) {
    instance = new Instance();
    owner = process_id();
    pin_own_library();
  }
  return *instance;
}

Instance::Instance()
    : library_(kLoader.open()),
      find_(reinterpret_cast<PFN_vkGetInstanceProcAddr>(library_->symbol("vkGetInstanceProcAddr"))) {
  if (function("vkEnumerateInstanceVersion") == nullptr) {
    fail(SF_ERROR_DEVICE, "the Vulkan loader has version 1.0, and 1.1 is needed; update the GPU's driver");
  }
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Surefoot", .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance created = VK_NULL_HANDLE;
  VkResult result = VK_SUCCESS;
  start_without_signals(
      [&] { result = reinterpret_cast<PFN_vkCreateInstance>(function("vkCreateInstance"))(&info, nullptr, &created); });
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) fail_for_no_driver();
  check(result, "start");
  handle_ = {created, [find = find_](VkInstance instance) {
               reinterpret_cast<PFN_vkDestroyInstance>(find(instance, "vkDestroyInstance"))(instance, nullptr);
             }};

#define SUREFOOT_FIND(name) vk##name = reinterpret_cast<PFN_vk##name>(function("vk" #name));
  SUREFOOT_INSTANCE_FUNCTIONS(SUREFOOT_FIND)
#undef SUREFOOT_FIND
}

std::vector<VkPhysicalDevice> Instance::physical_devices() const {
  std::vector<VkPhysicalDevice> devices;
  start_without_signals([&] {
    devices = listed<VkPhysicalDevice>([&](uint32_t* count, VkPhysicalDevice* items) {
      const VkResult result = vkEnumeratePhysicalDevices(handle_.get(), count, items);
      // The loader's answer when no driver finds a GPU of its own.
      if (result == VK_ERROR_INITIALIZATION_FAILED) *count = 0;
      if (result != VK_ERROR_INITIALIZATION_FAILED && result != VK_INCOMPLETE) check(result, "list the devices");
    });
  });
  if (devices.empty()) fail_for_no_driver();
  return devices;
}

}  // namespace surefoot::gpu::vulkan
