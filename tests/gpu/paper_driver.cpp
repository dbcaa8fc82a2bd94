#include "gpu/paper_driver.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/memory.h"
#include "common/device.h"

namespace surefoot::test {
namespace {

class PaperBuffer final : public gpu::Buffer {
 public:
  PaperBuffer(uint64_t bytes, gpu::Memory memory)
      : pages_(bytes), counted_(memory == gpu::Memory::kDevice ? bytes : 0) {
    PaperGpu& state = paper_gpu();
    if (counted_ > state.memory - state.device_bytes) fail(SF_ERROR_OUT_OF_MEMORY, "out of paper");
    state.device_bytes += counted_;
    state.peak_device_bytes = std::max(state.peak_device_bytes, state.device_bytes);
    if (memory == gpu::Memory::kUpload) state.upload_bytes += bytes;
  }

  ~PaperBuffer() override { paper_gpu().device_bytes -= counted_; }

  [[nodiscard]] std::byte* data() const override { return pages_.data(); }

 private:
  Pages pages_;
  uint64_t counted_;
};

struct PaperPipeline final : gpu::Pipeline {
  gpu::Kernel kernel;
};

struct PaperCommands final : gpu::Commands {
  void dispatch(const gpu::Pipeline& pipeline, gpu::Range header, std::span<const gpu::Range> bindings,
                std::span<const uint32_t> parameters, gpu::Grid grid) override {
    list.push_back({PaperGpu::Command::kDispatch,
                    static_cast<const PaperPipeline&>(pipeline).kernel,
                    {bindings.begin(), bindings.end() - 1},
                    bindings.back(),
                    grid,
                    parameters.front()});
    list.back().reads.push_back(header);
  }

  void copy(gpu::Range from, gpu::Range to) override { list.push_back({PaperGpu::Command::kCopy, {}, {from}, to}); }
  void barrier() override { list.push_back({PaperGpu::Command::kBarrier}); }
  void timestamp() override {}
  void end() override {}
  [[nodiscard]] std::vector<uint64_t> timestamps() const override { return {}; }

  std::vector<PaperGpu::Command> list;
};

class PaperDriver final : public gpu::Driver {
 public:
  [[nodiscard]] const sfp_device_info& info() const override { return paper_gpu().info; }
  [[nodiscard]] gpu::Limits limits() const override { return paper_gpu().limits; }

  std::unique_ptr<gpu::Buffer> create_buffer(uint64_t bytes, gpu::Memory memory) override {
    return std::make_unique<PaperBuffer>(bytes, memory);
  }

  std::unique_ptr<gpu::Pipeline> create_pipeline(const gpu::Kernel& kernel, size_t /*bindings*/) override {
    auto pipeline = std::make_unique<PaperPipeline>();
    pipeline->kernel = *paper_gpu().kernels.insert(kernel).first;
    return pipeline;
  }

  void save_pipelines() override {}

  std::unique_ptr<gpu::Commands> create_commands(size_t /*timestamps*/) override {
    return std::make_unique<PaperCommands>();
  }

  void submit(const gpu::Commands& commands) override {
    paper_gpu().submissions.push_back(static_cast<const PaperCommands&>(commands).list);
  }

  bool wait(std::chrono::milliseconds /*limit*/) override {
    std::this_thread::sleep_for(paper_gpu().submission_time);
    return true;
  }

  void drain() noexcept override {}
};

}  // namespace

PaperGpu& paper_gpu() {
  static PaperGpu state;
  return state;
}

}  // namespace surefoot::test

namespace surefoot {

std::unique_ptr<gpu::Driver> gpu::open_driver(uint32_t /*index*/, const sfp_device_options& /*options*/) {
  return std::make_unique<test::PaperDriver>();
}

std::vector<sfp_device_info> backend::list_devices() { return {test::paper_gpu().info}; }

}  // namespace surefoot
