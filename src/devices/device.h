// plugin.h from the core's side, in C++. A call that fails throws the back end's status and reason.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/library.h"
#include "graph/graph.h"
#include "surefoot/plugin.h"

namespace surefoot {

// A loaded module.
class Backend {
 public:
  explicit Backend(const std::filesystem::path& module);

  [[nodiscard]] const sfp_backend& table() const { return *table_; }
  [[nodiscard]] std::vector<sfp_device_info> devices() const;

 private:
  Library library_;
  const sfp_backend* table_;
};

struct Batch {
  std::vector<int32_t> tokens;
  std::vector<sfp_span> spans;
  std::vector<uint32_t> pages;
  std::vector<uint32_t> outputs;
  bool timed = false;
};

class Device {
 public:
  Device(std::shared_ptr<const Backend> backend, uint32_t index, const sfp_device_options& options);
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  // The first op that the device cannot run, and why.
  [[nodiscard]] std::optional<std::string> objection_to(const Graph& graph) const;
  // Why it cannot run this one.
  [[nodiscard]] std::optional<std::string> objection_to(const Graph& graph, ValueId op) const;

  sfp_id load_weight(const sfp_weight& weight);
  void free_weight(sfp_id weight);
  sfp_id create_tensor(uint64_t bytes);
  void write_tensor(sfp_id tensor, std::span<const std::byte> from);
  void read_tensor(sfp_id tensor, std::span<std::byte> into);
  void free_tensor(sfp_id tensor);
  sfp_id create_cache(const Graph& graph);
  void add_page(sfp_id cache, uint32_t page);
  void remove_page(sfp_id cache, uint32_t page);
  void copy_page(sfp_id cache, uint32_t from, uint32_t to);
  sfp_id compile(const Graph& graph, const sfp_binding& binding);
  void free_program(sfp_id program);
  void write(sfp_id program, ValueId input, std::span<const float> from);
  void run(sfp_id program, const Batch& batch);
  [[nodiscard]] bool wait(std::chrono::milliseconds limit);
  void abandon();
  void read(sfp_id program, ValueId result, std::span<float> into);
  [[nodiscard]] std::vector<sfp_timing> timings();
  [[nodiscard]] sfp_counters counters();

 private:
  std::shared_ptr<const Backend> backend_;
  const sfp_backend& table_;
  sfp_device* handle_ = nullptr;
  uint64_t owner_;  // The process that has its threads.
};

}  // namespace surefoot
