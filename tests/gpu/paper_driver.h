// A driver for the GPU engine that runs nothing, and writes down what it is asked to do. A program that links it has
// the engine itself, behind backend::open_device.
#pragma once

#include <set>
#include <vector>

#include "gpu/driver.h"

namespace surefoot::test {

struct PaperGpu {
  struct Command {
    enum Kind { kDispatch, kCopy, kBarrier };

    Kind kind;
    gpu::Kernel kernel;
    std::vector<gpu::Range> reads;
    gpu::Range result;
    gpu::Grid grid = {};
    uint32_t first_group = 0;
  };

  // What the next device to be opened is.
  sfp_device_info info = {.kind = SFP_DEVICE_DISCRETE};
  gpu::Limits limits = {
      .binding_bytes = 128 << 20, .buffer_bytes = 1 << 30, .groups_along_x = 65535, .group_threads = 256};
  uint64_t memory = UINT64_MAX;
  std::chrono::milliseconds submission_time{0};

  // What has happened since.
  std::set<gpu::Kernel> kernels;
  std::vector<std::vector<Command>> submissions;
  uint64_t device_bytes = 0;
  uint64_t peak_device_bytes = 0;
  uint64_t upload_bytes = 0;
};

PaperGpu& paper_gpu();

}  // namespace surefoot::test
