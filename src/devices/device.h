// plugin.h from the core's side, in C++, wherever the back end runs. A call that fails throws the back end's status
// and reason.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "graph/graph.h"
#include "surefoot/plugin.h"

namespace surefoot {

using CancelFlag = std::shared_ptr<const std::atomic<bool>>;

// A failure that is a GPU's own, so that another device may do better.
class DeviceFailure : public Error {
 public:
  DeviceFailure(sf_status status, std::string code, const std::string& message)
      : Error(status, message), code_(std::move(code)) {}

  // As events have it, such as "crashed".
  [[nodiscard]] const std::string& code() const { return code_; }

 private:
  std::string code_;
};

// What a call on a GPU threw, as its failure, with the code `otherwise` if no other fits. One that is no fault of the
// GPU's, such as a cancellation or a damaged file, is thrown on.
DeviceFailure gpu_failure(const Error& error, const char* otherwise);

struct Batch {
  std::vector<int32_t> tokens;
  std::vector<sfp_span> spans;
  std::vector<uint32_t> pages;
  std::vector<uint32_t> outputs;
  bool timed = false;
  sfp_frames frames = {};
  sfp_shortlist shortlist = {};
  uint32_t long_spans = 0;

  [[nodiscard]] size_t rows(sfp_rows kind) const {
    if (kind == SFP_ROW_PER_FRAME) return frames.encoded != 0 ? frames.count : 0;
    return kind == SFP_ROW_PER_TOKEN ? tokens.size() : outputs.size();
  }
};

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  // The first op that the device cannot run, and why.
  [[nodiscard]] std::optional<std::string> objection_to(const Graph& graph);
  void read(sfp_id program, ValueId result, std::span<float> into) { read_from(program, result, 0, into); }

  // For each op, why it cannot run it, or nothing.
  [[nodiscard]] virtual std::vector<std::string> objections(const sfp_graph& graph) = 0;
  virtual sfp_id load_weight(const sfp_weight& weight) = 0;
  virtual void free_weight(sfp_id weight) = 0;
  virtual sfp_id create_tensor(uint64_t bytes) = 0;
  virtual void write_tensor(sfp_id tensor, std::span<const std::byte> from) = 0;
  virtual void read_tensor(sfp_id tensor, std::span<std::byte> into) = 0;
  virtual void free_tensor(sfp_id tensor) = 0;
  virtual sfp_id create_cache(const sfp_graph& graph) = 0;
  virtual void add_page(sfp_id cache, uint32_t page) = 0;
  virtual void remove_page(sfp_id cache, uint32_t page) = 0;
  virtual void copy_page(sfp_id cache, uint32_t from, uint32_t to) = 0;
  virtual sfp_id compile(const sfp_graph& graph, const sfp_binding& binding) = 0;
  virtual void free_program(sfp_id program) = 0;
  virtual void write(sfp_id program, ValueId input, std::span<const float> from) = 0;
  virtual void run(sfp_id program, const Batch& batch) = 0;
  [[nodiscard]] virtual bool wait(std::chrono::milliseconds limit) = 0;
  virtual void abandon() = 0;
  virtual void read_from(sfp_id program, ValueId result, uint64_t first, std::span<float> into) = 0;
  [[nodiscard]] virtual std::vector<sfp_pick> picks() = 0;
  [[nodiscard]] virtual std::vector<sfp_timing> timings() = 0;
  [[nodiscard]] virtual sfp_counters counters() = 0;

  // From now on the cancel flag that its back end was given no longer ends it.
  virtual void ignore_cancel() {}
};

// One API's devices, or one driver's.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::vector<sfp_device_info> devices() = 0;
  [[nodiscard]] virtual std::unique_ptr<Device> open(uint32_t index, const sfp_device_options& options) = 0;
};

}  // namespace surefoot
