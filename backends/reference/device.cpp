// The reference back end: it keeps what it is given, and runs the ops one after another on a thread of their own.

#include "common/device.h"

#include <algorithm>
#include <future>
#include <utility>

#include "base/error.h"
#include "base/process.h"
#include "common/host.h"
#include "common/liveness.h"
#include "quant/half.h"
#include "quant/weight_reader.h"
#include "reference/ops.h"

namespace surefoot::reference {
namespace {

struct Program {
  std::vector<sfp_op> ops;
  std::vector<sfp_id> last_readers;
  std::vector<sfp_id> weights;
  std::vector<float> constants;
  sfp_id cache;
  std::vector<std::byte*> tensors;  // One for each op, or null.
  std::vector<Matrix> results;      // One for each op.
};

Matrix from_tensor(const sfp_op& op, const std::byte* tensor) {
  Matrix matrix{op.columns, std::vector<float>(backend::fixed_rows(op) * op.columns)};
  decode(Format{op.format}, tensor, matrix.values);
  return matrix;
}

void to_tensor(const sfp_op& op, const Matrix& matrix, std::byte* tensor) {
  if (Format{op.format} == Format::kF16) {
    std::ranges::transform(matrix.values, reinterpret_cast<Half*>(tensor), to_half);
  } else {
    std::ranges::copy(matrix.values, reinterpret_cast<float*>(tensor));
  }
}

class ReferenceDevice final : public backend::HostDevice {
 public:
  ~ReferenceDevice() override { abandoned_ = true; }

  void require_support(const sfp_graph& graph, const sfp_op& op) override {
    if (op.kind != SFP_OP_KV_WRITE && op.kind != SFP_OP_ATTENTION) return;
    const sfp_cache_layer& layer = graph.cache_layers[op.layer];
    const Format format{layer.format};
    if (format != Format::kF32 && format != Format::kF16 && format != Format::kQ8_0) {
      fail(SF_ERROR_UNSUPPORTED, "a KV cache in {} is not supported", info(format).name);
    }
    if (layer.head_size % info(format).block_weights != 0) {
      fail(SF_ERROR_UNSUPPORTED, "a KV cache in {} needs heads of a multiple of {} features, not of {}",
           info(format).name, info(format).block_weights, layer.head_size);
    }
  }

  sfp_id load_weight(const sfp_weight& weight) override {
    const WeightReader reader(weight);
    std::vector<std::byte> bytes(weight.rows * reader.row_bytes());
    reader.read(0, bytes);
    return weights_.add(Weight{reader.format(), weight.columns, std::move(bytes)});
  }

  void free_weight(sfp_id weight) override { weights_.remove(weight); }

  sfp_id create_cache(std::span<const sfp_cache_layer> layers) override {
    caches_.push_back({.layers = {layers.begin(), layers.end()}});
    return static_cast<sfp_id>(caches_.size() - 1);
  }

  void add_page(sfp_id cache, uint32_t index) override {
    const auto floats = [](const sfp_cache_layer& layer) {
      return size_t{backend::kPageTokens} * layer.heads * layer.head_size;
    };
    const std::vector<sfp_cache_layer>& layers = caches_.at(cache).layers;
    uint64_t bytes = 0;
    for (const sfp_cache_layer& layer : layers) bytes += 2 * floats(layer) * sizeof(float);
    backend::require_room_for_page(bytes);

    std::vector<Cache::Page> page;
    page.reserve(layers.size());
    for (const sfp_cache_layer& layer : layers) {
      page.push_back({std::vector<float>(floats(layer)), std::vector<float>(floats(layer))});
    }
    if (index >= caches_[cache].pages.size()) caches_[cache].pages.resize(index + 1);
    caches_[cache].pages[index] = std::move(page);
  }

  void remove_page(sfp_id cache, uint32_t page) override { caches_.at(cache).pages.at(page).clear(); }

  void copy_page(sfp_id cache, uint32_t from, uint32_t to) override {
    caches_.at(cache).pages.at(to) = caches_.at(cache).pages.at(from);
  }

  sfp_id compile(const sfp_graph& graph, const sfp_binding& binding) override {
    return programs_.add(Program{.ops = {graph.ops, graph.ops + graph.op_count},
                                 .last_readers = backend::last_readers({graph.ops, graph.op_count}),
                                 .weights = {binding.weights, binding.weights + graph.weight_count},
                                 .constants = {graph.constants, graph.constants + graph.constant_count},
                                 .cache = binding.cache,
                                 .tensors = bound_tensors(graph, binding),
                                 .results = std::vector<Matrix>(graph.op_count)});
  }

  void free_program(sfp_id program) override { programs_.remove(program); }

  void write(sfp_id program, sfp_id op, std::span<const float> from) override {
    Program& target = programs_.at(program);
    target.results.at(op) = {target.ops.at(op).columns, {from.begin(), from.end()}};
  }

  void run(sfp_id program, const sfp_step& step) override {
    step_.assign(step);
    timings_.clear();
    abandoned_ = false;
    start_without_signals(
        [&] { running_ = std::async(std::launch::async, [this, program] { run_ops(programs_.at(program)); }); });
  }

  bool wait(std::chrono::milliseconds limit) override {
    if (running_.wait_for(limit) != std::future_status::ready) return false;
    running_.get();
    return true;
  }

  void abandon() override { abandoned_ = true; }

  void read(sfp_id program, sfp_id op, uint64_t first, std::span<float> into) override {
    std::copy_n(programs_.at(program).results.at(op).values.data() + first, into.size(), into.begin());
  }

  std::vector<sfp_timing> timings() override { return timings_; }

 private:
  void run_ops(Program& program) {
    const auto result = [&](sfp_id id) { return id == SFP_NONE ? nullptr : &program.results[id]; };
    const auto source = [&](sfp_id id) { return id == SFP_NONE ? nullptr : &program.ops[id]; };
    const auto weight = [&](sfp_id id) { return id == SFP_NONE ? nullptr : &weights_.at(program.weights[id]); };
    const backend::Clock::time_point started = backend::Clock::now();
    backend::Clock::duration elapsed{};
    for (sfp_id id = 0; id < program.ops.size() && !abandoned_; ++id) {
      const sfp_op& op = program.ops[id];
      std::byte* tensor = program.tensors[id];
      if (op.kind == SFP_OP_INPUT) {
        if (tensor != nullptr) program.results[id] = from_tensor(op, tensor);
        continue;
      }
      program.results[id] = evaluate(op, {.x = result(op.inputs[0]),
                                          .y = result(op.inputs[1]),
                                          .x_op = source(op.inputs[0]),
                                          .y_op = source(op.inputs[1]),
                                          .v = weight(op.weights[0]),
                                          .w = weight(op.weights[1]),
                                          .cache = program.cache == SFP_NONE ? nullptr : &caches_.at(program.cache),
                                          .constants = program.constants,
                                          .step = &step_,
                                          .abandoned = &abandoned_});
      if (tensor != nullptr) to_tensor(op, program.results[id], tensor);
      for (const sfp_id input : op.inputs) {
        if (input != SFP_NONE && program.last_readers[input] == id) program.results[input] = {};
      }
      if (step_.timed) {
        const backend::Clock::duration start = std::exchange(elapsed, backend::Clock::now() - started);
        timings_.push_back(backend::timing_of(kernel_name(op.kind), id, start, elapsed));
      }
    }
    for (sfp_id id = 0; id < program.ops.size(); ++id) {
      if (program.tensors[id] != nullptr) program.results[id] = {};
    }
  }

  backend::Slots<Weight> weights_;
  std::vector<Cache> caches_;
  backend::Slots<Program> programs_;
  backend::Step step_;
  std::vector<sfp_timing> timings_;
  std::atomic<bool> abandoned_ = false;
  std::future<void> running_;  // Last, so that its destructor waits for the step while the rest still stands.
};

}  // namespace
}  // namespace surefoot::reference

namespace surefoot::backend {

std::vector<sfp_device_info> list_devices() { return {host_device("plain scalar code, for checking results")}; }

std::unique_ptr<Device> open_device(uint32_t /*index*/, const sfp_device_options& /*options*/) {
  return std::make_unique<reference::ReferenceDevice>();
}

}  // namespace surefoot::backend
