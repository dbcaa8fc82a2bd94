// The GPU back end, over whichever driver its module is linked with.

#include "common/device.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "gpu/ops/lowering.h"
#include "gpu/runner.h"

namespace surefoot::gpu {
namespace {

class GpuDevice final : public backend::Device {
 public:
  GpuDevice(uint32_t index, const sfp_device_options& options)
      : context_(open_driver(index, options), options), threads_(std::max(options.threads, 1U)) {}

  ~GpuDevice() override { context_.driver().drain(); }

  void require_support(const sfp_graph& graph, const sfp_op& op) override {
    require_kernel(graph, op, context_.limits());
  }

  sfp_id load_weight(const sfp_weight& weight) override {
    weights_.emplace(next_id_, gpu::load_weight(weight, context_, transfers_, threads_));
    return next_id_++;
  }

  void free_weight(sfp_id weight) override { weights_.erase(weight); }

  sfp_id create_tensor(uint64_t bytes) override {
    tensors_.emplace(next_id_, context_.allocate(std::max<uint64_t>(bytes, 1), Memory::kDevice));
    return next_id_++;
  }

  void write_tensor(sfp_id tensor, std::span<const std::byte> from) override {
    transfers_.upload(tensors_.at(tensor).whole(), from);
  }

  void read_tensor(sfp_id tensor, std::span<std::byte> into) override {
    transfers_.download(tensors_.at(tensor).whole(), into);
  }

  void free_tensor(sfp_id tensor) override { tensors_.erase(tensor); }

  sfp_id create_cache(std::span<const sfp_cache_layer> layers) override {
    caches_.try_emplace(next_id_, layers, context_, transfers_);
    return next_id_++;
  }

  void add_page(sfp_id cache, uint32_t page) override { caches_.at(cache).add_page(page); }

  void remove_page(sfp_id cache, uint32_t page) override { caches_.at(cache).remove_page(page); }

  void copy_page(sfp_id cache, uint32_t from, uint32_t to) override { caches_.at(cache).copy_page(from, to); }

  sfp_id compile(const sfp_graph& graph, const sfp_binding& binding) override {
    std::vector<const Weight*> weights;
    for (const sfp_id id : std::span(binding.weights, graph.weight_count)) weights.push_back(&weights_.at(id));
    std::vector<Range> tensors(graph.op_count);
    for (sfp_id op = 0; op < graph.op_count && binding.tensors != nullptr; ++op) {
      if (binding.tensors[op] != SFP_NONE) tensors[op] = tensors_.at(binding.tensors[op]).whole();
    }
    const Cache* cache = graph.cache_layer_count > 0 ? &caches_.at(binding.cache) : nullptr;
    Program program(graph, binding, std::move(weights), std::move(tensors), cache, context_, transfers_);
    runner_.prepare(program);
    programs_.emplace(next_id_, std::move(program));
    return next_id_++;
  }

  void free_program(sfp_id program) override {
    runner_.forget(programs_.at(program));
    programs_.erase(program);
  }

  void write(sfp_id program, sfp_id op, std::span<const float> from) override {
    if (!from.empty()) std::memcpy(programs_.at(program).input_of.at(op).data(), from.data(), from.size_bytes());
  }

  void run(sfp_id program, const sfp_step& step) override { runner_.start(programs_.at(program), step); }

  bool wait(std::chrono::milliseconds limit) override { return runner_.wait(limit); }

  void abandon() override { runner_.abandon(); }

  void read(sfp_id program, sfp_id op, uint64_t first, std::span<float> into) override {
    if (into.empty()) return;
    const Range result = programs_.at(program).result_of.at(op);
    runner_.fetch_withheld(result, transfers_);
    std::memcpy(into.data(), result.data() + (first * sizeof(float)), into.size_bytes());
  }

  std::vector<sfp_pick> picks() override { return runner_.picks(); }

  std::vector<sfp_timing> timings() override { return runner_.timings(); }

  sfp_counters counters() override { return context_.counters; }

 private:
  Context context_;
  size_t threads_;
  Transfers transfers_{context_};
  sfp_id next_id_ = 0;
  std::map<sfp_id, Weight> weights_;
  std::map<sfp_id, Allocation> tensors_;
  std::map<sfp_id, Cache> caches_;
  std::map<sfp_id, Program> programs_;
  Runner runner_{context_};
};

}  // namespace
}  // namespace surefoot::gpu

std::unique_ptr<surefoot::backend::Device> surefoot::backend::open_device(uint32_t index,
                                                                          const sfp_device_options& options) {
  return std::make_unique<gpu::GpuDevice>(index, options);
}
