// The GPU engine's driver for Direct3D 12.

#include <algorithm>
#include <list>
#include <utility>

#include "base/error.h"
#include "base/windows/system.h"
#include "gpu/drivers/d3d12/command_list.h"

namespace surefoot::gpu {
namespace d3d12 {
namespace {

// A first prefill may be cut into thousands of submissions, and each list costs the driver memory. So only the latest
// are kept, which are the ones that decode replays, and others are recorded again as they are submitted.
constexpr size_t kMostLists = 8;

// A page of the KV cache with the largest head.
constexpr uint64_t kRelayBytes = uint64_t{64} << 10;

Adapter usable_adapter(uint32_t index, uint32_t features_off) {
  const std::vector<ComPtr<IDXGIAdapter3>> all = adapters_by_preference();
  if (index >= all.size()) fail(SF_ERROR_DEVICE, "Direct3D has no device {}; it has {}", index, all.size());
  Adapter adapter(all[index]);
  if (adapter.info.objection[0] != '\0') fail(SF_ERROR_DEVICE, "{}", adapter.info.objection);
  adapter.info.features &= ~features_off;
  return adapter;
}

class Direct3DDriver final : public Driver {
 public:
  Direct3DDriver(uint32_t index, const sfp_device_options& options)
      : adapter_(usable_adapter(index, options.features_off)), pipelines_(adapter_, options.cache_folder) {
    if (!event_) fail(SF_ERROR_OUT_OF_MEMORY, "out of memory: Windows could not create an event");
    // By the specification, a compute queue cannot put the header into the state for constants.
    const D3D12_COMMAND_QUEUE_DESC queue = {.Type = D3D12_COMMAND_LIST_TYPE_DIRECT};
    adapter_.check(adapter_.device->CreateCommandQueue(&queue, IID_PPV_ARGS(queue_.GetAddressOf())), "start");
    adapter_.check(adapter_.device->CreateFence(0, D3D12_FENCE_FLAG_NONE, IID_PPV_ARGS(fence_.GetAddressOf())),
                   "start");
  }

  [[nodiscard]] const sfp_device_info& info() const override { return adapter_.info; }

  [[nodiscard]] Limits limits() const override { return adapter_.limits; }

  std::unique_ptr<Buffer> create_buffer(uint64_t bytes, Memory memory) override {
    return std::make_unique<Direct3DBuffer>(adapter_, bytes, memory);
  }

  std::unique_ptr<Pipeline> create_pipeline(const Kernel& kernel, size_t bindings) override {
    return pipelines_.start(kernel, bindings);
  }

  void save_pipelines() override { pipelines_.finish(); }

  std::unique_ptr<Commands> create_commands(size_t /*timestamps*/) override {
    return std::make_unique<Direct3DCommands>(++serial_, Range{&relay_, 0, kRelayBytes});
  }

  void submit(const Commands& commands) override {
    drain();  // Neither a list nor its allocator may be used again while the GPU has it.
    const auto& own = static_cast<const Direct3DCommands&>(commands);
    ID3D12CommandList* const list = list_for(own).handle();
    queue_->ExecuteCommandLists(1, &list);
    adapter_.check(queue_->Signal(fence_.Get(), submitted_ + 1), "submit work");
    running_ = &own;
    adapter_.check(fence_->SetEventOnCompletion(++submitted_, event_.get()), "submit work");
  }

  bool wait(std::chrono::milliseconds limit) override {
    if (!ends_within(limit)) return false;
    const Direct3DCommands* const ended = std::exchange(running_, nullptr);
    adapter_.check(adapter_.device->GetDeviceRemovedReason(), "finish its work");
    if (ended != nullptr) ended->times = in_nanoseconds(lists_.front().collect());
    return true;
  }

  void drain() noexcept override {
    while (!ends_within(std::chrono::milliseconds(100))) {
    }
    running_ = nullptr;
  }

 private:
  CommandList& list_for(const Direct3DCommands& commands) {
    auto found = std::ranges::find_if(lists_, [&](const CommandList& list) { return list.holds(commands); });
    if (found == lists_.end()) {
      if (lists_.size() < kMostLists) lists_.emplace_back(adapter_, pipelines_.root_signature());
      found = std::prev(lists_.end());
      found->record(commands);
    }
    lists_.splice(lists_.begin(), lists_, found);
    return *found;
  }

  // Work also ends with its device, whose fences then have the largest value.
  [[nodiscard]] bool ends_within(std::chrono::milliseconds limit) const noexcept {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point deadline = Clock::now() + limit;
    // The event may still be set from an earlier submission, so only the fence is believed.
    while (fence_->GetCompletedValue() < submitted_) {
      const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
      if (left <= 0) return FAILED(adapter_.device->GetDeviceRemovedReason());
      WaitForSingleObjectEx(event_.get(), static_cast<DWORD>(std::min<int64_t>(left, INFINITE - 1)), FALSE);
    }
    return true;
  }

  [[nodiscard]] std::vector<uint64_t> in_nanoseconds(std::span<const uint64_t> ticks) const {
    UINT64 frequency = 0;
    if (ticks.empty() || FAILED(queue_->GetTimestampFrequency(&frequency)) || frequency == 0) return {};
    const uint64_t first = std::ranges::min(ticks);
    std::vector<uint64_t> times;
    times.reserve(ticks.size());
    for (const uint64_t tick : ticks) {
      times.push_back(static_cast<uint64_t>(static_cast<double>(tick - first) * 1e9 / static_cast<double>(frequency)));
    }
    return times;
  }

  Adapter adapter_;
  PipelineMaker pipelines_;
  Direct3DBuffer relay_{adapter_, kRelayBytes, Memory::kDevice};
  OwnedHandle event_{CreateEventExW(nullptr, nullptr, 0, EVENT_MODIFY_STATE | SYNCHRONIZE)};
  ComPtr<ID3D12Fence> fence_;
  std::list<CommandList> lists_;  // The latest to be submitted comes first.
  ComPtr<ID3D12CommandQueue> queue_;
  uint64_t serial_ = 0;
  uint64_t submitted_ = 0;
  const Direct3DCommands* running_ = nullptr;
};

}  // namespace
}  // namespace d3d12

std::unique_ptr<Driver> open_driver(uint32_t index, const sfp_device_options& options) {
  return std::make_unique<d3d12::Direct3DDriver>(index, options);
}

}  // namespace surefoot::gpu
