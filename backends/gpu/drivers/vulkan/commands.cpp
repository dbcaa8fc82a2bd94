#include <algorithm>

#include "gpu/drivers/vulkan/objects.h"

namespace surefoot::gpu::vulkan {
namespace {

constexpr std::string_view kRecord = "record commands";
constexpr VkPipelineStageFlags kDeviceStages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;

VkBuffer handle_of(Range range) { return static_cast<const VulkanBuffer*>(range.buffer)->handle.get(); }

}  // namespace

VulkanCommands::VulkanCommands(const LogicalDevice& device, size_t timestamps) : device_(device) {
  pool_ = device.create(
      device.vkCreateCommandPool, device.vkDestroyCommandPool,
      {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = device.adapter().queue_family},
      kRecord);
  const VkCommandBufferAllocateInfo one{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool_.get(), .commandBufferCount = 1};
  check(device.vkAllocateCommandBuffers(device.handle(), &one, &handle_), kRecord);
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(device.vkBeginCommandBuffer(handle_, &begin), kRecord);

  if (timestamps > 0 && device.adapter().timestamp_bits > 0) {
    const auto count = static_cast<uint32_t>(timestamps);
    queries_ = device.create(
        device.vkCreateQueryPool, device.vkDestroyQueryPool,
        {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = count},
        kRecord);
    device.vkCmdResetQueryPool(handle_, queries_.get(), 0, count);
  }
  barrier();
}

VkDescriptorSet VulkanCommands::allocate_set(VkDescriptorSetLayout layout) {
  if (sets_left_ == 0) {
    constexpr uint32_t kSets = 64;
    constexpr std::array<VkDescriptorPoolSize, 2> kSizes = {
        {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, kSets}, {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kSets * kMaxBindings}}};
    descriptor_pools_.push_back(device_.create(device_.vkCreateDescriptorPool, device_.vkDestroyDescriptorPool,
                                               {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                                .maxSets = kSets,
                                                .poolSizeCount = kSizes.size(),
                                                .pPoolSizes = kSizes.data()},
                                               kRecord));
    sets_left_ = kSets;
  }
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = descriptor_pools_.back().get(),
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(device_.vkAllocateDescriptorSets(device_.handle(), &info, &set), kRecord);
  --sets_left_;
  return set;
}

void VulkanCommands::dispatch(const Pipeline& pipeline, Range header, std::span<const Range> bindings,
                              std::span<const uint32_t> parameters, Grid grid) {
  const auto& own = static_cast<const VulkanPipeline&>(pipeline);
  VkDescriptorSet set = allocate_set(own.set_layout.get());
  std::array<VkDescriptorBufferInfo, kMaxBindings + 1> ranges = {};
  std::array<VkWriteDescriptorSet, kMaxBindings + 1> writes = {};
  const auto count = static_cast<uint32_t>(bindings.size() + 1);
  for (uint32_t i = 0; i < count; ++i) {
    const Range range = i == 0 ? header : bindings[i - 1];
    ranges.at(i) = {handle_of(range), range.offset, range.bytes};
    writes[i] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                 .dstSet = set,
                 .dstBinding = i,
                 .descriptorCount = 1,
                 .descriptorType = i == 0 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                 .pBufferInfo = &ranges[i]};
  }
  device_.vkUpdateDescriptorSets(device_.handle(), count, writes.data(), 0, nullptr);

  std::array<uint32_t, kMaxParameters> padded = {};
  std::ranges::copy(parameters, padded.begin());
  device_.vkCmdBindPipeline(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, own.handle.get());
  device_.vkCmdBindDescriptorSets(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, own.layout.get(), 0, 1, &set, 0, nullptr);
  device_.vkCmdPushConstants(handle_, own.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof padded, padded.data());
  device_.vkCmdDispatch(handle_, grid[0], grid[1], grid[2]);
}

void VulkanCommands::copy(Range from, Range to) {
  const VkBufferCopy region{from.offset, to.offset, from.bytes};
  device_.vkCmdCopyBuffer(handle_, handle_of(from), handle_of(to), 1, &region);
}

void VulkanCommands::record_barrier(VkPipelineStageFlags stages, VkAccessFlags accesses) {
  const VkMemoryBarrier all{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                            .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
                            .dstAccessMask = accesses};
  device_.vkCmdPipelineBarrier(handle_, kDeviceStages, stages, 0, 1, &all, 0, nullptr, 0, nullptr);
}

void VulkanCommands::barrier() {
  record_barrier(kDeviceStages, VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT |
                                    VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
}

void VulkanCommands::timestamp() {
  if (queries_)
    device_.vkCmdWriteTimestamp(handle_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries_.get(), query_count_++);
}

void VulkanCommands::end() {
  record_barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  check(device_.vkEndCommandBuffer(handle_), kRecord);
}

std::vector<uint64_t> VulkanCommands::timestamps() const {
  std::vector<uint64_t> times(query_count_);
  if (times.empty()) return times;
  check(
      device_.vkGetQueryPoolResults(device_.handle(), queries_.get(), 0, query_count_, times.size() * sizeof(uint64_t),
                                    times.data(), sizeof(uint64_t), VK_QUERY_RESULT_64_BIT),
      "read timestamps");
  // A clock with few bits may wrap.
  const uint64_t mask = UINT64_MAX >> (64 - device_.adapter().timestamp_bits);
  const double period = device_.adapter().properties.limits.timestampPeriod;
  const uint64_t first = times.front();
  for (uint64_t& time : times) time = static_cast<uint64_t>(static_cast<double>((time - first) & mask) * period);
  return times;
}

}  // namespace surefoot::gpu::vulkan
