#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "gpu/drivers/cuda/objects.h"

namespace surefoot::gpu::cuda {
namespace {

CUdeviceptr address_of(Range range) { return static_cast<const CudaBuffer*>(range.buffer)->address() + range.offset; }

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
  commands_.emplace_back(Copy{address_of(from), address_of(to), from.bytes});
}

void CudaCommands::timestamp() {
  const Api& api = context_.api;
  events_.push_back(context_.create("make a timer", api.EventDestroy, api.EventCreate, unsigned{CU_EVENT_DEFAULT}));
  commands_.emplace_back(events_.back().get());
}

void CudaCommands::end() {
  if (std::ranges::all_of(commands_, [](const auto& command) { return std::holds_alternative<Copy>(command); })) return;
  const Api& api = context_.api;
  // A capture that has begun must be ended, whatever came of it. Its mode leaves the app's other threads free.
  const auto capture = [&](CUgraph* graph) {
    if (const CUresult begun = api.StreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_RELAXED)) return begun;
    const CUresult issued = issue_all();
    const CUresult ended = api.StreamEndCapture(stream_, graph);
    if (issued != CUDA_SUCCESS && ended == CUDA_SUCCESS) api.GraphDestroy(*graph);
    return issued != CUDA_SUCCESS ? issued : ended;
  };
  const Owned<CUgraph> captured = context_.create("record a step", api.GraphDestroy, capture);
  graph_ = context_.create("record a step", api.GraphExecDestroy, api.GraphInstantiateWithFlags, captured.get(), 0ULL);
  commands_ = {};
}

void CudaCommands::submit() const {
  context_.call("submit work",
                [this] { return graph_ ? context_.api.GraphLaunch(graph_.get(), stream_) : issue_all(); });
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

CUresult CudaCommands::issue(Launch launch) const {
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{.gridDimX = launch.grid[0],
                              .gridDimY = launch.grid[1],
                              .gridDimZ = launch.grid[2],
                              .blockDimX = launch.pipeline->threads,
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .hStream = stream_,
                              .attrs = &early,
                              .numAttrs = launch.is_early ? 1U : 0U};
  void* arguments = launch.arguments.data();
  return context_.api.LaunchKernelEx(&config, launch.pipeline->function, &arguments, nullptr);
}

CUresult CudaCommands::issue(const Copy& copy) const {
  return copy.bytes == 0 ? CUDA_SUCCESS : context_.api.MemcpyAsync(copy.to, copy.from, copy.bytes, stream_);
}

// Without the flag, a captured event would only order other commands.
CUresult CudaCommands::issue(CUevent event) const {
  return context_.api.EventRecordWithFlags(event, stream_, CU_EVENT_RECORD_EXTERNAL);
}

CUresult CudaCommands::issue_all() const {
  for (const auto& command : commands_) {
    if (const CUresult result = std::visit([this](const auto& each) { return issue(each); }, command)) return result;
  }
  return CUDA_SUCCESS;
}

}  // namespace surefoot::gpu::cuda
