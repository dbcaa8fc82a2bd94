#include <algorithm>

#include "base/error.h"
#include "gpu/drivers/vulkan/objects.h"
#include "gpu/drivers/vulkan/spirv.h"

namespace surefoot::gpu::vulkan {
namespace {

std::span<const uint32_t> spirv_for(const Kernel& kernel) {
  for (const Spirv& spirv : all_spirv()) {
    if (spirv.name == kernel.name && spirv.features == kernel.features) return spirv.words;
  }
  fail(SF_ERROR_INTERNAL, "this build has no shader {} for features {:#x}", kernel.name, kernel.features);
}

}  // namespace

VulkanPipeline::VulkanPipeline(const LogicalDevice& device, VkPipelineCache cache, const Kernel& kernel,
                               size_t bindings) {
  const std::string action = formatted("compile the shader {}", kernel.name);
  std::vector<VkDescriptorSetLayoutBinding> slots;
  for (uint32_t i = 0; i <= bindings; ++i) {
    slots.push_back({i, i == 0 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                     VK_SHADER_STAGE_COMPUTE_BIT});
  }
  set_layout = device.create(device.vkCreateDescriptorSetLayout, device.vkDestroyDescriptorSetLayout,
                             {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                              .bindingCount = static_cast<uint32_t>(slots.size()),
                              .pBindings = slots.data()},
                             action);
  VkDescriptorSetLayout only_set = set_layout.get();
  const VkPushConstantRange parameters{VK_SHADER_STAGE_COMPUTE_BIT, 0, kMaxParameters * sizeof(uint32_t)};
  layout = device.create(device.vkCreatePipelineLayout, device.vkDestroyPipelineLayout,
                         {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                          .setLayoutCount = 1,
                          .pSetLayouts = &only_set,
                          .pushConstantRangeCount = 1,
                          .pPushConstantRanges = &parameters},
                         action);

  const std::span<const uint32_t> words = spirv_for(kernel);
  const Owned<VkShaderModule> module = device.create(
      device.vkCreateShaderModule, device.vkDestroyShaderModule,
      {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = words.size_bytes(), .pCode = words.data()},
      action);
  std::vector<VkSpecializationMapEntry> entries;
  entries.reserve(kernel.constants.size());
  for (uint32_t i = 0; i < kernel.constants.size(); ++i) entries.push_back({i, i * 4, 4});
  const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(),
                                       kernel.constants.size() * sizeof(uint32_t), kernel.constants.data()};
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = module.get(),
                                             .pName = "main",
                                             .pSpecializationInfo = entries.empty() ? nullptr : &constants},
                                   .layout = layout.get()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup_size{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = device.adapter().info.subgroup_size};
  if ((kernel.features & SFP_FEATURE_COOPERATIVE_MATRIX) != 0) {
    info.stage.pNext = &subgroup_size;
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  VkPipeline created = VK_NULL_HANDLE;
  check(device.vkCreateComputePipelines(device.handle(), cache, 1, &info, nullptr, &created), action);
  handle = device.own(created, device.vkDestroyPipeline);
}

}  // namespace surefoot::gpu::vulkan
