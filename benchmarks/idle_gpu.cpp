// A back end that leaves the processor idle, as a GPU does, for isolation_cost. A step lasts as many microseconds as
// its first token says, and its result is what was last written.

#include <algorithm>
#include <thread>

#include "common/host.h"

namespace surefoot::backend {
namespace {

class IdleGpu final : public HostDevice {
 public:
  void require_support(const sfp_graph& /*graph*/, const sfp_op& /*op*/) override {}
  sfp_id load_weight(const sfp_weight& /*weight*/) override { return 0; }
  void free_weight(sfp_id /*weight*/) override {}
  sfp_id create_cache(std::span<const sfp_cache_layer> /*layers*/) override { return 0; }
  void add_page(sfp_id /*cache*/, uint32_t /*page*/) override {}
  void remove_page(sfp_id /*cache*/, uint32_t /*page*/) override {}
  void copy_page(sfp_id /*cache*/, uint32_t /*from*/, uint32_t /*to*/) override {}
  sfp_id compile(const sfp_graph& /*graph*/, const sfp_binding& /*binding*/) override { return 0; }
  void free_program(sfp_id /*program*/) override {}
  void abandon() override {}

  void write(sfp_id /*program*/, sfp_id /*op*/, std::span<const float> from) override {
    result_.assign(from.begin(), from.end());
  }

  void run(sfp_id /*program*/, const sfp_step& step) override {
    start_ = Clock::now();
    end_ = start_ + std::chrono::microseconds(step.tokens[0]);
  }

  bool wait(std::chrono::milliseconds limit) override {
    std::this_thread::sleep_until(std::min(end_, Clock::now() + limit));
    woken_ = Clock::now();
    return woken_ >= end_;
  }

  void read(sfp_id /*program*/, sfp_id /*op*/, uint64_t first, std::span<float> into) override {
    std::copy_n(result_.data() + first, into.size(), into.begin());
  }

  std::vector<sfp_timing> timings() override { return {timing_of("wait", 0, {}, woken_ - start_)}; }

 private:
  std::vector<float> result_;
  Clock::time_point start_;
  Clock::time_point end_;
  Clock::time_point woken_;
};

}  // namespace

std::vector<sfp_device_info> list_devices() { return {host_device("it only waits")}; }

std::unique_ptr<Device> open_device(uint32_t /*index*/, const sfp_device_options& /*options*/) {
  return std::make_unique<IdleGpu>();
}

}  // namespace surefoot::backend
