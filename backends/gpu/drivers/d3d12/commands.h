// The engine's commands, written down with the barriers that Direct3D's rules ask for. A CommandList plays them.
//
// A buffer is in one state at a time. It starts each submission in the common state, to which all buffers decay at the
// end of one, and is promoted by its first use. Each change after that is a transition.
#pragma once

#include <map>
#include <variant>

#include "gpu/drivers/d3d12/buffer.h"
#include "gpu/drivers/d3d12/pipeline.h"

namespace surefoot::gpu::d3d12 {

class Direct3DCommands final : public Commands {
 public:
  struct Dispatch {
    ID3D12PipelineState* pipeline;
    Range header;
    std::array<Range, kRootBindings> bindings;
    std::array<uint32_t, kMaxParameters> parameters;
    Grid grid;
  };
  struct Copy {
    Range from;
    Range to;
  };
  using Barriers = std::vector<D3D12_RESOURCE_BARRIER>;
  struct Timestamp {
    UINT index;
  };
  using Command = std::variant<Dispatch, Copy, Barriers, Timestamp>;

  // `relay` is a range of the device's that copies within one buffer go through.
  Direct3DCommands(uint64_t serial, Range relay) : serial_(serial), relay_(relay) {}

  void dispatch(const Pipeline& pipeline, Range header, std::span<const Range> bindings,
                std::span<const uint32_t> parameters, Grid grid) override;
  void copy(Range from, Range to) override;
  void barrier() override;
  void timestamp() override { list_.emplace_back(Timestamp{timestamp_count_++}); }
  void end() override {}
  [[nodiscard]] std::vector<uint64_t> timestamps() const override { return times; }

  // No other commands of this driver have it, or will.
  [[nodiscard]] uint64_t serial() const { return serial_; }
  [[nodiscard]] std::span<const Command> list() const { return list_; }
  [[nodiscard]] UINT timestamp_count() const { return timestamp_count_; }

  mutable std::vector<uint64_t> times;  // Set when a submission has ended.

 private:
  void require(Range range, D3D12_RESOURCE_STATES state);
  void add(const D3D12_RESOURCE_BARRIER& barrier);

  uint64_t serial_;
  Range relay_;
  std::vector<Command> list_;
  UINT timestamp_count_ = 0;
  std::map<const Buffer*, D3D12_RESOURCE_STATES> states_;
  std::vector<const Buffer*> written_;  // By dispatches, since the last barrier.
};

}  // namespace surefoot::gpu::d3d12
