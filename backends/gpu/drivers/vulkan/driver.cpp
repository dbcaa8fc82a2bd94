// The GPU engine's driver for Vulkan 1.1.

#include <utility>

#include "base/error.h"
#include "base/guard.h"
#include "gpu/drivers/vulkan/objects.h"
#include "gpu/kernel_store.h"

namespace surefoot::gpu {
namespace vulkan {
namespace {

KernelStore store_for(const VkPhysicalDeviceProperties& device, const char* folder) {
  const std::string_view uuid(reinterpret_cast<const char*>(device.pipelineCacheUUID), VK_UUID_SIZE);
  return {folder, formatted("vulkan-{:04x}-{:04x}.pipelines", device.vendorID, device.deviceID),
          formatted("{} {}", device.driverVersion, uuid)};
}

class VulkanDriver final : public Driver {
 public:
  VulkanDriver(uint32_t index, const sfp_device_options& options)
      : device_(index, options.features_off), store_(store_for(device_.adapter().properties, options.cache_folder)) {
    device_.vkGetDeviceQueue(device_.handle(), device_.adapter().queue_family, 0, &queue_);
    fence_ =
        device_.create(device_.vkCreateFence, device_.vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "start");
    const std::string stored = store_.load();
    cache_ = device_.create(device_.vkCreatePipelineCache, device_.vkDestroyPipelineCache,
                            {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                             .initialDataSize = stored.size(),
                             .pInitialData = stored.empty() ? nullptr : stored.data()},
                            "load compiled shaders");
  }

  ~VulkanDriver() override {
    guarded([this] { save_pipelines(); }, [](const char*) {});
  }

  [[nodiscard]] const sfp_device_info& info() const override { return device_.adapter().info; }

  [[nodiscard]] Limits limits() const override { return device_.adapter().limits; }

  std::unique_ptr<Buffer> create_buffer(uint64_t bytes, Memory memory) override {
    const uint32_t most = device_.adapter().properties.limits.maxMemoryAllocationCount;
    if (std::cmp_greater(tickets_.use_count(), most)) {
      fail(SF_ERROR_OUT_OF_MEMORY, "out of GPU memory: the driver allows only {} buffers at once", most);
    }
    auto buffer = std::make_unique<VulkanBuffer>(device_, bytes, memory);
    buffer->ticket = tickets_;
    return buffer;
  }

  std::unique_ptr<Pipeline> create_pipeline(const Kernel& kernel, size_t bindings) override {
    has_unsaved_pipelines_ = true;
    return std::make_unique<VulkanPipeline>(device_, cache_.get(), kernel, bindings);
  }

  void save_pipelines() override {
    if (!std::exchange(has_unsaved_pipelines_, false)) return;
    size_t size = 0;
    if (device_.vkGetPipelineCacheData(device_.handle(), cache_.get(), &size, nullptr) != VK_SUCCESS) return;
    std::string data(size, '\0');
    if (device_.vkGetPipelineCacheData(device_.handle(), cache_.get(), &size, data.data()) != VK_SUCCESS) return;
    store_.save({data.data(), size});
  }

  std::unique_ptr<Commands> create_commands(size_t timestamps) override {
    return std::make_unique<VulkanCommands>(device_, timestamps);
  }

  void submit(const Commands& commands) override {
    VkFence fence = fence_.get();
    check(device_.vkResetFences(device_.handle(), 1, &fence), "submit work");
    VkCommandBuffer only = static_cast<const VulkanCommands&>(commands).handle();
    const VkSubmitInfo work{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &only};
    check(device_.vkQueueSubmit(queue_, 1, &work, fence), "submit work");
  }

  bool wait(std::chrono::milliseconds limit) override {
    VkFence fence = fence_.get();
    const VkResult result =
        device_.vkWaitForFences(device_.handle(), 1, &fence, VK_TRUE, std::chrono::nanoseconds(limit).count());
    if (result == VK_TIMEOUT) return false;
    if (result != VK_SUCCESS) drain();  // After a lack of memory the work may still be under way.
    check(result, "finish its work");
    return true;
  }

  void drain() noexcept override { device_.vkDeviceWaitIdle(device_.handle()); }

 private:
  LogicalDevice device_;
  KernelStore store_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkFence> fence_;
  Owned<VkPipelineCache> cache_;
  bool has_unsaved_pipelines_ = false;
  std::shared_ptr<const void> tickets_ = std::make_shared<char>();
};

}  // namespace
}  // namespace vulkan

std::unique_ptr<Driver> open_driver(uint32_t index, const sfp_device_options& options) {
  return std::make_unique<vulkan::VulkanDriver>(index, options);
}

}  // namespace surefoot::gpu
