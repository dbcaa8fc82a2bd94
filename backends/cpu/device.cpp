// The CPU back end: one device, whose threads are woken once for each step.

#include "common/device.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/processor.h"
#include "common/host.h"
#include "cpu/program.h"

namespace surefoot::cpu {
namespace {

class CpuDevice final : public backend::HostDevice {
 public:
  CpuDevice(const sfp_device_options& options, std::span<const Core> cores)
      : pool_(teams_for_this_machine(options.threads, cores, options.places_by_node != 0), processors_in(cores)) {}
  ~CpuDevice() override { abandoned_ = true; }

  void require_support(const sfp_graph& graph, const sfp_op& op) override {
    if (op.kind != SFP_OP_KV_WRITE && op.kind != SFP_OP_ATTENTION) return;
    Cache::require_support(graph.cache_layers[op.layer]);
  }

  sfp_id load_weight(const sfp_weight& weight) override { return weights_.load(weight, pool_); }

  void free_weight(sfp_id weight) override { weights_.free(weight); }

  sfp_id create_cache(std::span<const sfp_cache_layer> layers) override {
    caches_.emplace_back(layers);
    return static_cast<sfp_id>(caches_.size() - 1);
  }

  void add_page(sfp_id cache, uint32_t page) override { caches_.at(cache).add_page(page); }

  void remove_page(sfp_id cache, uint32_t page) override { caches_.at(cache).remove_page(page); }

  void copy_page(sfp_id cache, uint32_t from, uint32_t to) override { caches_.at(cache).copy_page(from, to); }

  sfp_id compile(const sfp_graph& graph, const sfp_binding& binding) override {
    const Cache* cache = binding.cache == SFP_NONE ? nullptr : &caches_.at(binding.cache);
    return programs_.add(graph, binding, bound_tensors(graph, binding), weights_, cache, pool_.size());
  }

  void free_program(sfp_id program) override {
    programs_.remove(program);
    if (program == timed_program_) timed_program_ = SFP_NONE;
  }

  void write(sfp_id program, sfp_id op, std::span<const float> from) override {
    const size_t columns = programs_.at(program).ops.at(op).columns;
    const Rows rows = programs_.at(program).results[op]->rows();
    for (size_t row = 0; row < from.size() / columns; ++row) std::copy_n(&from[row * columns], columns, rows[row]);
  }

  void run(sfp_id id, const sfp_step& step) override {
    Program& program = programs_.at(id);
    program.step.assign(step);
    program.schedule.plan(program.step.timed);
    timed_program_ = program.step.timed ? id : SFP_NONE;
    abandoned_ = false;
    pool_.start([this, &program](ThreadPool::Worker& worker) { program.schedule.work(worker, abandoned_); });
  }

  bool wait(std::chrono::milliseconds limit) override { return pool_.wait(limit); }

  void abandon() override { abandoned_ = true; }

  void read(sfp_id program, sfp_id op, uint64_t first, std::span<float> into) override {
    const size_t columns = programs_.at(program).ops.at(op).columns;
    const Rows rows = programs_.at(program).results[op]->rows();
    for (size_t row = first / columns, column = first % columns; !into.empty(); ++row, column = 0) {
      const size_t count = std::min(columns - column, into.size());
      std::copy_n(rows[row] + column, count, into.begin());
      into = into.subspan(count);
    }
  }

  std::vector<sfp_timing> timings() override {
    return timed_program_ == SFP_NONE ? std::vector<sfp_timing>() : programs_.at(timed_program_).schedule.timings();
  }

 private:
  WeightStore weights_;
  std::deque<Cache> caches_;
  backend::Slots<Program> programs_;
  sfp_id timed_program_ = SFP_NONE;  // Of the latest step, if that was timed.
  std::atomic<bool> abandoned_ = false;
  ThreadPool pool_;  // Last, so that its threads end while the rest still stands.
};

}  // namespace
}  // namespace surefoot::cpu

namespace surefoot::backend {

std::vector<sfp_device_info> list_devices() { return {host_device(processor_name())}; }

std::unique_ptr<Device> open_device(uint32_t /*index*/, const sfp_device_options& options) {
  return std::make_unique<cpu::CpuDevice>(options, usable_cores());
}

}  // namespace surefoot::backend
