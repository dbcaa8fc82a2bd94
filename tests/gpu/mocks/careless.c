// A Vulkan program that makes the mistake it is told to, to show that the validation layer would catch the engine's.
// One submission clears a counter, the next runs two dispatches that each add one, and the counter is printed.
//
//   none         no mistake
//   dispatches   no barrier between the two dispatches
//   submissions  no barrier between the two submissions
//   leak         the fence outlives the device
//   mapping      maps memory of the first type, which on a graphics card the host cannot see
//   lanes        no mistake, and a shader that prints how many threads take part in a subgroup operation

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

static const uint32_t kShader[] =
#include "careless.inc"
    ;
static const uint32_t kLanesShader[] =
#include "lanes.inc"
    ;

static void check(VkResult result) {
  if (result == VK_SUCCESS) return;
  fprintf(stderr, "error: VkResult %d\n", result);
  exit(1);
}

static VkDevice open_device(VkPhysicalDevice physical) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue};
  VkDevice device;
  check(vkCreateDevice(physical, &info, NULL, &device));
  return device;
}

static uint32_t mappable_type(VkPhysicalDevice physical) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);
  uint32_t type = 0;
  while (!(memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) ++type;
  return type;
}

struct counter {
  VkBuffer buffer;
  VkDeviceMemory memory;
  uint32_t* value;
};

static struct counter create_counter(VkDevice device, uint32_t memory_type) {
  struct counter counter;
  const VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 4,
                                     .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  check(vkCreateBuffer(device, &buffer, NULL, &counter.buffer));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, counter.buffer, &needs);
  const VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, memory_type};
  check(vkAllocateMemory(device, &memory, NULL, &counter.memory));
  check(vkBindBufferMemory(device, counter.buffer, counter.memory, 0));
  void* mapped;
  check(vkMapMemory(device, counter.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  counter.value = mapped;
  return counter;
}

struct kernel {
  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  VkPipeline pipeline;
  VkDescriptorPool pool;
  VkDescriptorSet set;
};

static struct kernel create_kernel(VkDevice device, VkBuffer buffer, bool lanes) {
  const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  struct kernel kernel;
  const VkDescriptorSetLayoutBinding bindings[] = {{0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT},
                                                   {1, type, 1, VK_SHADER_STAGE_COMPUTE_BIT}};
  const VkDescriptorSetLayoutCreateInfo set_layout = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                      .bindingCount = 2, .pBindings = bindings};
  check(vkCreateDescriptorSetLayout(device, &set_layout, NULL, &kernel.set_layout));
  const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
                                             .pSetLayouts = &kernel.set_layout};
  check(vkCreatePipelineLayout(device, &layout, NULL, &kernel.layout));

  const VkShaderModuleCreateInfo shader = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = lanes ? sizeof kLanesShader : sizeof kShader,
                                           .pCode = lanes ? kLanesShader : kShader};
  VkComputePipelineCreateInfo pipeline = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                          .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                    .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
                                          .layout = kernel.layout};
  check(vkCreateShaderModule(device, &shader, NULL, &pipeline.stage.module));
  check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline, NULL, &kernel.pipeline));
  vkDestroyShaderModule(device, pipeline.stage.module, NULL);

  const VkDescriptorPoolSize size = {type, 2};
  const VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
                                           .poolSizeCount = 1, .pPoolSizes = &size};
  check(vkCreateDescriptorPool(device, &pool, NULL, &kernel.pool));
  const VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, kernel.pool, 1,
                                           &kernel.set_layout};
  check(vkAllocateDescriptorSets(device, &set, &kernel.set));
  const VkDescriptorBufferInfo ranges[] = {{buffer, 0, VK_WHOLE_SIZE}, {buffer, 0, VK_WHOLE_SIZE}};
  const VkWriteDescriptorSet update = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = kernel.set,
                                       .descriptorCount = 2, .descriptorType = type, .pBufferInfo = ranges};
  vkUpdateDescriptorSets(device, 1, &update, 0, NULL);
  return kernel;
}

static VkCommandBuffer begin(VkDevice device, VkCommandPool pool) {
  const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                                            .commandBufferCount = 1};
  VkCommandBuffer commands;
  check(vkAllocateCommandBuffers(device, &info, &commands));
  check(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
  return commands;
}

static void barrier(VkCommandBuffer commands) {
  const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                  VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_SHADER_WRITE_BIT,
                                  VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory, 0, NULL, 0, NULL);
}

static void submit(VkQueue queue, VkCommandBuffer commands, VkFence fence) {
  check(vkEndCommandBuffer(commands));
  const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  check(vkQueueSubmit(queue, 1, &info, fence));
}

int main(int argc, char** argv) {
  const char* mistake = argc > 1 ? argv[1] : "none";

  const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1};
  VkInstance instance;
  check(vkCreateInstance(
      &(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application}, NULL,
      &instance));
  uint32_t count = 1;
  VkPhysicalDevice physical;
  check(vkEnumeratePhysicalDevices(instance, &count, &physical));
  if (count == 0) check(VK_ERROR_INITIALIZATION_FAILED);
  VkDevice device = open_device(physical);
  VkQueue queue;
  vkGetDeviceQueue(device, 0, 0, &queue);
  const struct counter counter = create_counter(device, strcmp(mistake, "mapping") == 0 ? 0 : mappable_type(physical));
  const struct kernel kernel = create_kernel(device, counter.buffer, strcmp(mistake, "lanes") == 0);
  VkCommandPool pool;
  check(
      vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO}, NULL, &pool));
  VkFence fence;
  check(vkCreateFence(device, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL, &fence));

  VkCommandBuffer commands = begin(device, pool);
  vkCmdFillBuffer(commands, counter.buffer, 0, VK_WHOLE_SIZE, 0);
  if (strcmp(mistake, "submissions") != 0) barrier(commands);
  submit(queue, commands, VK_NULL_HANDLE);

  commands = begin(device, pool);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.layout, 0, 1, &kernel.set, 0, NULL);
  vkCmdDispatch(commands, 1, 1, 1);
  if (strcmp(mistake, "dispatches") != 0) barrier(commands);
  vkCmdDispatch(commands, 1, 1, 1);
  barrier(commands);
  submit(queue, commands, fence);
  check(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
  printf("%u\n", *counter.value);

  if (strcmp(mistake, "leak") != 0) vkDestroyFence(device, fence, NULL);
  vkDestroyCommandPool(device, pool, NULL);
  vkDestroyDescriptorPool(device, kernel.pool, NULL);
  vkDestroyPipeline(device, kernel.pipeline, NULL);
  vkDestroyPipelineLayout(device, kernel.layout, NULL);
  vkDestroyDescriptorSetLayout(device, kernel.set_layout, NULL);
  vkDestroyBuffer(device, counter.buffer, NULL);
  vkFreeMemory(device, counter.memory, NULL);
  vkDestroyDevice(device, NULL);
  vkDestroyInstance(instance, NULL);
  return 0;
}
