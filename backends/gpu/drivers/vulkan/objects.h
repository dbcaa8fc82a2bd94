// The Vulkan driver's buffers, pipelines and command lists.
#pragma once

#include <memory>

#include "gpu/drivers/vulkan/logical_device.h"

namespace surefoot::gpu::vulkan {

// Each has memory of its own: the engine makes few and large ones.
struct VulkanBuffer final : Buffer {
  VulkanBuffer(const LogicalDevice& device, uint64_t bytes, Memory use);

  [[nodiscard]] std::byte* data() const override { return static_cast<std::byte*>(mapped); }

  std::shared_ptr<const void> ticket;  // The driver counts these, to keep to the device's limit on allocations.
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> handle;
  void* mapped = nullptr;
};

struct VulkanPipeline final : Pipeline {
  VulkanPipeline(const LogicalDevice& device, VkPipelineCache cache, const Kernel& kernel, size_t bindings);

  Owned<VkDescriptorSetLayout> set_layout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> handle;
};

class VulkanCommands final : public Commands {
 public:
  VulkanCommands(const LogicalDevice& device, size_t timestamps);

  [[nodiscard]] VkCommandBuffer handle() const { return handle_; }

  void dispatch(const Pipeline& pipeline, Range header, std::span<const Range> bindings,
                std::span<const uint32_t> parameters, Grid grid) override;
  void copy(Range from, Range to) override;
  void barrier() override;
  void timestamp() override;
  void end() override;
  [[nodiscard]] std::vector<uint64_t> timestamps() const override;

 private:
  VkDescriptorSet allocate_set(VkDescriptorSetLayout layout);
  void record_barrier(VkPipelineStageFlags stages, VkAccessFlags accesses);

  const LogicalDevice& device_;
  std::vector<Owned<VkDescriptorPool>> descriptor_pools_;
  uint32_t sets_left_ = 0;
  Owned<VkQueryPool> queries_;
  uint32_t query_count_ = 0;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer handle_ = VK_NULL_HANDLE;
};

}  // namespace surefoot::gpu::vulkan
