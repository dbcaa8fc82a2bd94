// The reference back end dressed as a GPU. A test loads its module too, and steers it through this.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "surefoot/plugin.h"

namespace surefoot::test {

struct MockGpu {
  // What the test sets.
  std::vector<sfp_device_info> devices;
  bool has_driver = true;
  bool starts = true;
  bool compiles = true;
  std::set<sfp_op_kind> lacking;
  uint64_t true_bytes = UINT64_MAX;                   // Of weights and tensors, whatever `devices` says.
  uint64_t failing_allocation = 0;                    // Counted from 1.
  std::function<void()> on_run;                       // The step then does not end until it is abandoned.
  uint64_t lost_at = 0;                               // The submission that fails.
  uint32_t most_rows = UINT32_MAX;                    // So does any step of more.
  std::vector<std::chrono::milliseconds> step_times;  // For each device.
  // Whether a result of a step of so many rows is all `garbage`.
  std::function<bool(const sfp_op&, uint32_t rows)> is_wrong;
  float garbage = 0;
  bool makes_shortlists = false;

  // What it saw.
  uint64_t listings = 0;
  uint64_t allocations = 0;
  uint64_t submissions = 0;
  uint64_t ops_run = 0;
  uint64_t shortlists = 0;
  uint32_t opened_index = 0;
  bool is_timed = false;  // The latest step.
  sfp_device_options options{};
  std::string cache_folder;

  // What it holds, until it is closed.
  int open_devices = 0;
  uint64_t weights = 0;
  uint64_t held_bytes = 0;
  uint64_t cache_layers = 0;
  uint64_t pages = 0;  // Over all caches.
};

// The module exports this, as "sfp_mock_gpu".
using MockGpuEntry = MockGpu* (*)();

}  // namespace surefoot::test
