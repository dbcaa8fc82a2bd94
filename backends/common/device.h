// plugin.h from a back end's side, in C++. A back end implements Device and the two functions below it; entry.cpp
// turns those into the C table, and Errors into statuses.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/error.h"
#include "surefoot/plugin.h"

namespace surefoot::backend {

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual void require_support(const sfp_graph& graph, const sfp_op& op) = 0;
  virtual sfp_id load_weight(const sfp_weight& weight) = 0;
  virtual void free_weight(sfp_id weight) = 0;
  virtual sfp_id create_tensor(uint64_t bytes) = 0;
  virtual void write_tensor(sfp_id tensor, std::span<const std::byte> from) = 0;
  virtual void read_tensor(sfp_id tensor, std::span<std::byte> into) = 0;
  virtual void free_tensor(sfp_id tensor) = 0;
  virtual sfp_id create_cache(std::span<const sfp_cache_layer> layers) = 0;
  virtual void add_page(sfp_id cache, uint32_t page) = 0;
  virtual void remove_page(sfp_id cache, uint32_t page) = 0;
  virtual void copy_page(sfp_id cache, uint32_t from, uint32_t to) = 0;
  // Every op has passed require_support.
  virtual sfp_id compile(const sfp_graph& graph, const sfp_binding& binding) = 0;
  virtual void free_program(sfp_id program) = 0;
  virtual void write(sfp_id program, sfp_id op, std::span<const float> from) = 0;
  virtual void run(sfp_id program, const sfp_step& step) = 0;
  virtual bool wait(std::chrono::milliseconds limit) = 0;
  virtual void abandon() = 0;
  virtual void read(sfp_id program, sfp_id op, uint64_t first, std::span<float> into) = 0;
  virtual std::vector<sfp_pick> picks() { return {}; }
  virtual std::vector<sfp_timing> timings() = 0;
  virtual sfp_counters counters() { return {}; }
};

std::vector<sfp_device_info> list_devices();
std::unique_ptr<Device> open_device(uint32_t index, const sfp_device_options& options);

}  // namespace surefoot::backend
