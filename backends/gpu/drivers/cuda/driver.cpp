// The GPU engine's driver for CUDA.

#include <thread>

#include "base/error.h"
#include "gpu/cuda/shapes.h"
#include "gpu/drivers/cuda/objects.h"

namespace surefoot::gpu {
namespace cuda {
namespace {

sfp_device_info usable_card(const Api& api, uint32_t index, uint32_t features_off) {
  if (index >= static_cast<uint32_t>(api.device_count())) fail(SF_ERROR_DEVICE, "there is no CUDA device {}", index);
  sfp_device_info info = describe_card(api, static_cast<int>(index));
  if (info.objection[0] != '\0') fail(SF_ERROR_DEVICE, "{}", info.objection);
  info.features &= ~features_off;
  return info;
}

class CudaDriver final : public Driver {
 public:
  CudaDriver(uint32_t index, const sfp_device_options& options)
      : info_(usable_card(api_, index, options.features_off)),
        context_(api_, static_cast<int>(index)),
        stream_(context_.create("open the card", api_.StreamDestroy, api_.StreamCreate,
                                unsigned{CU_STREAM_NON_BLOCKING})) {}

  [[nodiscard]] const sfp_device_info& info() const override { return info_; }

  [[nodiscard]] Limits limits() const override {
    return {.binding_bytes = UINT64_MAX,
            .buffer_bytes = UINT64_MAX,
            .groups_along_x = INT32_MAX,
            .group_threads = kShortlistThreads,
            .shortlist = kLongestShortlist};
  }

  std::unique_ptr<Buffer> create_buffer(uint64_t bytes, Memory memory) override {
    return std::make_unique<CudaBuffer>(context_, bytes, memory);
  }

  std::unique_ptr<Pipeline> create_pipeline(const Kernel& kernel, size_t /*bindings*/) override {
    return modules_.pipeline_for(kernel);
  }

  // NVIDIA's driver keeps what it compiles from PTX itself.
  void save_pipelines() override {}

  std::unique_ptr<Commands> create_commands(size_t /*timestamps*/) override {
    return std::make_unique<CudaCommands>(context_, stream_.get(), (info_.features & SFP_FEATURE_EARLY_LAUNCH) != 0);
  }

  void submit(const Commands& commands) override {
    submitted_ = Clock::now();
    try {
      static_cast<const CudaCommands&>(commands).submit();
    } catch (...) {
      drain();  // Some of its copies may be under way.
      throw;
    }
  }

  // CUDA has no wait with a limit. A token takes less time than a sleep on Windows, so this stays awake for that long.
  bool wait(std::chrono::milliseconds limit) override {
    using namespace std::chrono_literals;
    const Clock::time_point deadline = Clock::now() + limit;
    CUresult state = CUDA_SUCCESS;
    while ((state = context_.attempt(api_.StreamQuery, stream_.get())) == CUDA_ERROR_NOT_READY) {
      const Clock::time_point now = Clock::now();
      if (now >= deadline) return false;
      now - submitted_ < 50ms ? std::this_thread::yield() : std::this_thread::sleep_for(1ms);
    }
    api_.check(state, "finish its work");
    return true;
  }

  void drain() noexcept override { context_.attempt(api_.StreamSynchronize, stream_.get()); }

 private:
  using Clock = std::chrono::steady_clock;

  const Api& api_ = Api::shared();
  sfp_device_info info_;
  CardContext context_;
  Owned<CUstream> stream_;
  Modules modules_{context_};
  Clock::time_point submitted_;
};

}  // namespace

CudaBuffer::CudaBuffer(const CardContext& context, uint64_t bytes, Memory memory) : context_(context) {
  const Api& api = context.api;
  if (memory == Memory::kUpload || memory == Memory::kReadback) {
    context.call(formatted("pin {} of the host's memory", formatted_bytes(bytes)), api.MemAllocHost, &mapped_, bytes);
    address_ = reinterpret_cast<CUdeviceptr>(mapped_);
  } else {
    context.call(formatted("allocate {}", formatted_bytes(bytes)), api.MemAlloc, &address_, bytes);
  }
}

CudaBuffer::~CudaBuffer() {
  const Api& api = context_.api;
  mapped_ != nullptr ? context_.attempt(api.MemFreeHost, mapped_) : context_.attempt(api.MemFree, address_);
}

}  // namespace cuda

std::unique_ptr<Driver> open_driver(uint32_t index, const sfp_device_options& options) {
  return std::make_unique<cuda::CudaDriver>(index, options);
}

}  // namespace surefoot::gpu
