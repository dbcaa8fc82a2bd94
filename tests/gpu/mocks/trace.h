// A record of what a program asks of the driver, so that tests need not take the program's own counts on trust.
// Each call adds one line, "NAME NUMBER":
//
//   submit                              the dispatches in the command buffers submitted
//   record                              always 1, for vkBeginCommandBuffer
//   device_memory, host_memory, buffer  the bytes
//   fired                               always 1, when the fault first fires
//   pipelines, descriptor_sets, command_buffers   how many
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <vulkan/vulkan.h>

// Until this has succeeded, the others do nothing.
bool trace_open(const char* path);

void trace_call(const char* name, uint64_t number);
void trace_recording(VkCommandBuffer commands);
void trace_dispatch(VkCommandBuffer commands);
// Since the latest trace_recording.
uint64_t traced_dispatches(VkCommandBuffer commands);
