// What the CUDA driver makes for the engine.
#pragma once

#include <map>
#include <variant>

#include "gpu/drivers/cuda/card.h"

namespace surefoot::gpu::cuda {

// Memory of the card's, or the host's pinned. Both have addresses in one space.
class CudaBuffer final : public Buffer {
 public:
  CudaBuffer(const CardContext& context, uint64_t bytes, Memory memory);
  ~CudaBuffer() override;

  [[nodiscard]] std::byte* data() const override { return static_cast<std::byte*>(mapped_); }
  [[nodiscard]] CUdeviceptr address() const { return address_; }

 private:
  const CardContext& context_;
  void* mapped_ = nullptr;
  CUdeviceptr address_ = 0;
};

struct CudaPipeline final : Pipeline {
  CUfunction function = nullptr;
  uint32_t threads = 0;
  std::vector<uint32_t> constants;  // Those that are not compiled in.
};

// Loads each image when one of its kernels is first wanted.
class Modules {
 public:
  explicit Modules(const CardContext& context) : context_(context) {}

  std::unique_ptr<CudaPipeline> pipeline_for(const Kernel& kernel);

 private:
  const CardContext& context_;
  std::map<std::string_view, Owned<CUmodule>> loaded_;
};

// They run in order, so a barrier needs nothing. Those with kernels become one graph, and a transfer's few copies are
// not worth one.
class CudaCommands final : public Commands {
 public:
  CudaCommands(const CardContext& context, CUstream stream, bool launches_early)
      : context_(context), stream_(stream), launches_early_(launches_early) {}

  void dispatch(const Pipeline& pipeline, Range header, std::span<const Range> bindings,
                std::span<const uint32_t> parameters, Grid grid) override;
  void copy(Range from, Range to) override;
  void barrier() override {}
  void timestamp() override;
  void end() override;
  [[nodiscard]] std::vector<uint64_t> timestamps() const override;

  void submit() const;

 private:
  struct Launch {
    const CudaPipeline* pipeline;
    Grid grid;
    bool is_early;
    // Room for any kernel's Arguments. The driver takes as much as the kernel declares.
    alignas(8) std::array<std::byte, 256> arguments = {};
  };

  struct Copy {
    Range from;
    Range to;
  };

  // Each adds a node that follows `after`, which is null for the first.
  CUgraphNode add_node(CUgraph graph, CUgraphNode after, Launch& launch) const;
  CUgraphNode add_node(CUgraph graph, CUgraphNode after, const Copy& copy) const;
  CUgraphNode add_node(CUgraph graph, CUgraphNode after, CUevent event) const;

  const CardContext& context_;
  CUstream stream_;
  bool launches_early_;
  std::vector<std::variant<Launch, Copy, CUevent>> commands_;
  std::vector<Owned<CUevent>> events_;
  Owned<CUgraphExec> graph_;
};

}  // namespace surefoot::gpu::cuda
