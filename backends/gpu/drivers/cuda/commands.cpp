#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "gpu/drivers/cuda/objects.h"

namespace surefoot::gpu::cuda {
namespace {

constexpr const char* kRecord = "record a step";

CUdeviceptr address_of(Range range) { return static_cast<const CudaBuffer*>(range.buffer)->address() + range.offset; }

void name_memory(Range range, CUmemorytype& type, CUdeviceptr& on_card, auto& on_host) {
  if (std::byte* pinned = range.buffer->data()) {
    type = CU_MEMORYTYPE_HOST;
    on_host = pinned + range.offset;
  } else {
    type = CU_MEMORYTYPE_DEVICE;
    on_card = address_of(range);
  }
}

template <typename Add, typename... Details>
CUgraphNode append(const CardContext& context, Add add, CUgraph graph, CUgraphNode after, Details... details) {
  CUgraphNode node = nullptr;
  const bool is_first = after == nullptr;
  context.call(kRecord, add, &node, graph, is_first ? nullptr : &after, is_first ? 0 : 1, details...);
  return node;
}

}  // namespace

void CudaCommands::dispatch(const Pipeline& pipeline, Range header, std::span<const Range> bindings,
                            std::span<const uint32_t> parameters, Grid grid) {
  const bool follows_kernel = !commands_.empty() && std::holds_alternative<Launch>(commands_.back());
  Launch launch{&static_cast<const CudaPipeline&>(pipeline), grid, launches_early_ && follows_kernel};
  std::span<std::byte> rest = launch.arguments;
  const auto put = [&](auto value) {
    if (rest.size() < sizeof value) fail(SF_ERROR_INTERNAL, "a CUDA kernel has too many arguments");
    std::memcpy(rest.data(), &value, sizeof value);
    rest = rest.subspan(sizeof value);
  };
  put(address_of(header));
  for (const Range& binding : bindings) put(address_of(binding));
  std::ranges::for_each(launch.pipeline->constants, put);
  std::ranges::for_each(parameters, put);
  commands_.emplace_back(launch);
}

void CudaCommands::copy(Range from, Range to) {
  if (from.bytes != 0) commands_.emplace_back(Copy{from, to});
}

void CudaCommands::timestamp() {
  const Api& api = context_.api;
  events_.push_back(context_.create("make a timer", api.EventDestroy, api.EventCreate, unsigned{CU_EVENT_DEFAULT}));
  commands_.emplace_back(events_.back().get());
}

// The graph is built node by node. Capturing a stream would make the app's own waits for the card fail meanwhile.
void CudaCommands::end() {
  if (std::ranges::all_of(commands_, [](const auto& command) { return std::holds_alternative<Copy>(command); })) return;
  const Api& api = context_.api;
  const Owned<CUgraph> chain = context_.create(kRecord, api.GraphDestroy, api.GraphCreate, 0U);
  CUgraphNode last = nullptr;
  for (auto& command : commands_) {
    last = std::visit([&](auto& each) { return add_node(chain.get(), last, each); }, command);
  }
  graph_ = context_.create(kRecord, api.GraphExecDestroy, api.GraphInstantiateWithFlags, chain.get(), 0ULL);
  commands_ = {};
}

void CudaCommands::submit() const {
  constexpr const char* kSubmit = "submit work";
  if (graph_) return context_.call(kSubmit, context_.api.GraphLaunch, graph_.get(), stream_);
  for (const auto& command : commands_) {
    const auto& [from, to] = std::get<Copy>(command);
    context_.call(kSubmit, context_.api.MemcpyAsync, address_of(to), address_of(from), from.bytes, stream_);
  }
}

std::vector<uint64_t> CudaCommands::timestamps() const {
  std::vector<uint64_t> times(events_.size());
  for (size_t i = 1; i < events_.size(); ++i) {
    float milliseconds = 0;
    context_.call("read its clock", context_.api.EventElapsedTime, &milliseconds, events_[i - 1].get(),
                  events_[i].get());
    times[i] = times[i - 1] + static_cast<uint64_t>(std::max(milliseconds, 0.0F) * 1e6);
  }
  return times;
}

CUgraphNode CudaCommands::add_node(CUgraph graph, CUgraphNode after, Launch& launch) const {
  void* arguments = launch.arguments.data();
  const CUDA_KERNEL_NODE_PARAMS kernel{.func = launch.pipeline->function,
                                       .gridDimX = launch.grid[0],
                                       .gridDimY = launch.grid[1],
                                       .gridDimZ = launch.grid[2],
                                       .blockDimX = launch.pipeline->threads,
                                       .blockDimY = 1,
                                       .blockDimZ = 1,
                                       .kernelParams = &arguments};
  CUgraphNode node =
      append(context_, context_.api.GraphAddKernelNode, graph, launch.is_early ? nullptr : after, &kernel);
  if (launch.is_early) {
    const CUgraphEdgeData edge{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                               .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    context_.call(kRecord, context_.api.GraphAddDependencies_v2, graph, &after, &node, &edge, 1);
  }
  return node;
}

CUgraphNode CudaCommands::add_node(CUgraph graph, CUgraphNode after, const Copy& copy) const {
  CUDA_MEMCPY3D row{.WidthInBytes = copy.from.bytes, .Height = 1, .Depth = 1};
  name_memory(copy.from, row.srcMemoryType, row.srcDevice, row.srcHost);
  name_memory(copy.to, row.dstMemoryType, row.dstDevice, row.dstHost);
  return append(context_, context_.api.GraphAddMemcpyNode, graph, after, &row, context_.handle());
}

CUgraphNode CudaCommands::add_node(CUgraph graph, CUgraphNode after, CUevent event) const {
  return append(context_, context_.api.GraphAddEventRecordNode, graph, after, event);
}

}  // namespace surefoot::gpu::cuda
