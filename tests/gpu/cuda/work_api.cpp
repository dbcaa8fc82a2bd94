// The stand-in's modules, streams, graphs and events. cuda.h declares these functions, and says what each must do.

#include <algorithm>
#include <cstring>
#include <list>
#include <thread>
#include <utility>

#include "gpu/cuda/driver.h"
#include "gpu/cuda/settings.h"

using namespace surefoot::stand_in;

struct CUmod_st {
  std::string source;  // Known from its first function, since the stand-in cannot read machine code.
};

struct CUgraphNode_st {
  Command command;
  std::vector<CUgraphNode> after;
};

struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  std::vector<Command> commands;
};

struct CUstream_st {
  std::vector<Command> waiting;
  bool was_queried = false;
  bool is_lost = false;
  bool is_stuck = false;
};

namespace {

std::set<const void*> handles;

template <typename Object>
CUresult made(CUcontext context, Object** handle, Object* object) {
  handles.insert(*handle = object);
  ++context->objects;
  return CUDA_SUCCESS;
}

template <typename Object>
CUresult destroy(const char* function, Object* object) {
  return answer(function, Needs::kContext, [&](CUcontext context) {
    if (handles.erase(object) == 0)
      return misuse(CUDA_ERROR_INVALID_HANDLE, std::string(function) + " got no such object");
    --context->objects;
    delete object;
    return context->failure;
  });
}

template <typename Body>
CUresult on(const char* function, const void* handle, Body body) {
  return answer(function, Needs::kSoundContext, [&](CUcontext context) {
    return handles.contains(handle) ? body(context)
                                    : misuse(CUDA_ERROR_INVALID_HANDLE, std::string(function) + " got no such object");
  });
}

CUresult enqueue(CUcontext context, CUstream stream, Command command) {
  if (stream->waiting.empty()) ++context->busy_streams;
  stream->waiting.push_back(std::move(command));
  stream->was_queried = false;
  return CUDA_SUCCESS;
}

CUresult add_node(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, Command command) {
  *node = &graph->nodes.emplace_back(CUgraphNode_st{std::move(command), {after, after + count}});
  return CUDA_SUCCESS;
}

CUresult check(const Copy& copy) {
  try {
    reach(copy.to, copy.bytes);
    reach(copy.from, copy.bytes);
  } catch (const Fault& fault) {
    return misuse(CUDA_ERROR_INVALID_VALUE, fault.what());
  }
  const bool overlaps = copy.to < copy.from + copy.bytes && copy.from < copy.to + copy.bytes;
  return overlaps ? misuse(CUDA_ERROR_INVALID_VALUE, "a copy overlaps itself") : CUDA_SUCCESS;
}

// 0, which no copy can reach, if the memory is not of that type.
CUdeviceptr address_by(CUmemorytype type, CUdeviceptr device, const void* host) {
  const CUdeviceptr address = type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(host) : device;
  return type == (is_on_card(address) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST) ? address : 0;
}

void perform(const Command& command) {
  if (const auto* launch = std::get_if<Launch>(&command)) return run_grid(*launch);
  if (const auto* copy = std::get_if<Copy>(&command)) {
    std::memcpy(reach(copy->to, copy->bytes), reach(copy->from, copy->bytes), copy->bytes);
  } else if (handles.contains(std::get<CUevent>(command))) {
    std::get<CUevent>(command)->time = std::chrono::steady_clock::now();
  } else {
    throw Fault(CUDA_ERROR_INVALID_HANDLE, "a graph records an event that was destroyed");
  }
}

CUresult finish(CUcontext context, CUstream stream) {
  if (stream->waiting.empty()) return CUDA_SUCCESS;
  const auto is_wrong = [](const char* part) { return settings().fault == "wrong" && settings().subject == part; };
  chip = {settings().capabilities[context->card], is_wrong("mma"), is_wrong("dp4a"), is_wrong("weights"),
          is_wrong("count")};
  try {
    if (stream->is_lost) context->failure = CUDA_ERROR_LAUNCH_FAILED;
    if (!stream->is_lost) std::ranges::for_each(stream->waiting, perform);
  } catch (const Fault& fault) {
    context->failure = misuse(fault.result, fault.what());
  }
  stream->waiting.clear();
  --context->busy_streams;
  return context->failure;
}

// "Technical Specifications per Compute Capability", in the CUDA C++ Programming Guide.
const char* objection_to(const CUDA_KERNEL_NODE_PARAMS& config, const Function& function) {
  if (config.gridDimX == 0 || config.gridDimY == 0 || config.gridDimZ == 0) return "its grid is empty";
  if (config.gridDimX > INT32_MAX || config.gridDimY > 65535 || config.gridDimZ > 65535) return "its grid is too large";
  if (uint64_t{config.blockDimX} * config.blockDimY * config.blockDimZ > 1024) return "a block has too many threads";
  if (config.blockDimX != function.threads || config.blockDimY != 1 || config.blockDimZ != 1)
    return "it was written for another size of block";
  if (function.shared_bytes + config.sharedMemBytes > 48 << 10) return "it needs too much shared memory";
  return function.argument_bytes > 4096 ? "its arguments are too large" : nullptr;
}

std::string describe(const std::vector<Command>& commands) {
  size_t kernels = 0;
  size_t early = 0;
  size_t returned = 0;
  for (const Command& command : commands) {
    kernels += std::holds_alternative<Launch>(command) ? 1 : 0;
    if (const auto* launch = std::get_if<Launch>(&command)) early += launch->is_early ? 1 : 0;
    if (const auto* copy = std::get_if<Copy>(&command)) returned += is_on_card(copy->to) ? 0 : copy->bytes;
  }
  return std::to_string(kernels) + " kernels, " + std::to_string(early) + " early, " + std::to_string(returned) +
         " bytes back";
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return answer("cuModuleLoadData", Needs::kSoundContext, [&](CUcontext context) {
    constexpr uint32_t kFatbinMagic = 0xBA55ED50;
    if (reinterpret_cast<uintptr_t>(image) % 8 != 0 || *static_cast<const uint32_t*>(image) != kFatbinMagic) {
      return misuse(CUDA_ERROR_INVALID_IMAGE, "an image is not a fatbin");
    }
    return made(context, module, new CUmod_st());
  });
}

CUresult cuModuleUnload(CUmodule hmod) { return destroy("cuModuleUnload", hmod); }

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  return answer("cuModuleGetFunction", Needs::kSoundContext, [&](CUcontext) {
    const auto found = functions().find(name);
    if (found != functions().end() && hmod->source.empty()) hmod->source = found->second.source;
    if (found == functions().end() || found->second.source != hmod->source) {
      return misuse(CUDA_ERROR_NOT_FOUND, std::string("the module has no kernel ") + name);
    }
    log("kernel " + found->second.source + " " + name);
    *hfunc = reinterpret_cast<CUfunction>(&found->second);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamCreate(CUstream* phStream, unsigned int /*Flags*/) {
  return answer("cuStreamCreate", Needs::kSoundContext,
                [&](CUcontext context) { return made(context, phStream, new CUstream_st()); });
}

CUresult cuStreamDestroy(CUstream hStream) { return destroy("cuStreamDestroy", hStream); }

// Work is never done at the first asking.
CUresult cuStreamQuery(CUstream hStream) {
  return on("cuStreamQuery", hStream, [&](CUcontext context) {
    const bool is_too_soon = !hStream->waiting.empty() && !std::exchange(hStream->was_queried, true);
    return is_too_soon || hStream->is_stuck ? CUDA_ERROR_NOT_READY : finish(context, hStream);
  });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return on("cuStreamSynchronize", hStream, [&](CUcontext context) {
    while (hStream->is_stuck) std::this_thread::sleep_for(std::chrono::hours(1));
    return finish(context, hStream);
  });
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return on("cuMemcpyAsync", hStream, [&](CUcontext context) {
    const Copy copy{dst, src, ByteCount};
    if (const CUresult refusal = check(copy)) return refusal;
    log("copy " + std::to_string(ByteCount));
    return enqueue(context, hStream, copy);
  });
}

CUresult cuGraphCreate(CUgraph* phGraph, unsigned int /*flags*/) {
  return answer("cuGraphCreate", Needs::kSoundContext,
                [&](CUcontext context) { return made(context, phGraph, new CUgraph_st()); });
}

CUresult cuGraphDestroy(CUgraph hGraph) { return destroy("cuGraphDestroy", hGraph); }

CUresult cuGraphAddKernelNode(CUgraphNode* phGraphNode, CUgraph hGraph, const CUgraphNode* dependencies,
                              size_t numDependencies, const CUDA_KERNEL_NODE_PARAMS* nodeParams) {
  return on("cuGraphAddKernelNode", hGraph, [&](CUcontext) {
    const auto& function = *reinterpret_cast<const Function*>(nodeParams->func);
    if (const char* objection = objection_to(*nodeParams, function)) {
      return misuse(CUDA_ERROR_INVALID_VALUE, function.symbol + ": " + objection);
    }
    Launch launch{&function, {nodeParams->gridDimX, nodeParams->gridDimY, nodeParams->gridDimZ}, false, {}};
    launch.arguments.resize((function.argument_bytes + 7) / 8);
    std::memcpy(launch.arguments.data(), nodeParams->kernelParams[0], function.argument_bytes);
    return add_node(phGraphNode, hGraph, dependencies, numDependencies, std::move(launch));
  });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* phGraphNode, CUgraph hGraph, const CUgraphNode* dependencies,
                              size_t numDependencies, const CUDA_MEMCPY3D* copyParams, CUcontext ctx) {
  return on("cuGraphAddMemcpyNode", hGraph, [&](CUcontext context) {
    const CUDA_MEMCPY3D& row = *copyParams;
    if (ctx != context || row.WidthInBytes == 0 || row.Height != 1 || row.Depth != 1) {
      return misuse(CUDA_ERROR_INVALID_VALUE, "a copy is not of one row in this context");
    }
    const Copy copy{address_by(row.dstMemoryType, row.dstDevice, row.dstHost),
                    address_by(row.srcMemoryType, row.srcDevice, row.srcHost), row.WidthInBytes};
    if (const CUresult refusal = check(copy)) return refusal;
    return add_node(phGraphNode, hGraph, dependencies, numDependencies, copy);
  });
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* phGraphNode, CUgraph hGraph, const CUgraphNode* dependencies,
                                   size_t numDependencies, CUevent event) {
  return on("cuGraphAddEventRecordNode", hGraph,
            [&](CUcontext) { return add_node(phGraphNode, hGraph, dependencies, numDependencies, event); });
}

// It knows only the edge of an early launch.
CUresult cuGraphAddDependencies_v2(CUgraph hGraph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* edgeData, size_t numDependencies) {
  return on("cuGraphAddDependencies", hGraph, [&](CUcontext context) {
    const auto refuse = [](const char* why) { return misuse(CUDA_ERROR_INVALID_VALUE, why); };
    if (settings().version < 12030) return refuse("the driver's graphs cannot start a kernel early");
    if (settings().capabilities[context->card] < 90) return refuse("the chip cannot start a kernel early");
    if (numDependencies != 1 || edgeData->type != CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC ||
        edgeData->from_port != CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC || edgeData->to_port != 0) {
      return refuse("an edge is not one of an early launch");
    }
    auto* early = std::get_if<Launch>(&(*to)->command);
    if (early == nullptr || !std::holds_alternative<Launch>((*from)->command)) {
      return refuse("only a kernel can overtake, and only a kernel");
    }
    early->is_early = true;
    (*to)->after.push_back(*from);
    return CUDA_SUCCESS;
  });
}

// A card would run the nodes of any graph but a chain side by side.
CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph, unsigned long long /*flags*/) {
  return on("cuGraphInstantiateWithFlags", hGraph, [&](CUcontext context) {
    std::vector<Command> commands;
    std::vector<CUgraphNode> last;
    for (CUgraphNode_st& node : hGraph->nodes) {
      if (node.after != last) return misuse(CUDA_ERROR_INVALID_VALUE, "a node does not follow just the one before it");
      commands.push_back(node.command);
      last = {&node};
    }
    log("instantiate");
    return made(context, phGraphExec, new CUgraphExec_st{std::move(commands)});
  });
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) { return destroy("cuGraphExecDestroy", hGraphExec); }

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return on("cuGraphLaunch", hStream, [&](CUcontext context) {
    if (!handles.contains(hGraphExec))
      return misuse(CUDA_ERROR_INVALID_VALUE, "a graph was destroyed before its launch");
    static uint64_t launches = 0;
    const bool is_due = ++launches >= settings().from_call;
    hStream->is_lost = is_due && settings().fault == "lost";
    hStream->is_stuck = is_due && settings().fault == "stuck";
    log("graph " + describe(hGraphExec->commands));
    for (const Command& command : hGraphExec->commands) enqueue(context, hStream, command);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventCreate(CUevent* phEvent, unsigned int /*Flags*/) {
  return answer("cuEventCreate", Needs::kSoundContext,
                [&](CUcontext context) { return made(context, phEvent, new CUevent_st()); });
}

CUresult cuEventDestroy(CUevent hEvent) { return destroy("cuEventDestroy", hEvent); }

// Under the name that every driver has.
#undef cuEventElapsedTime
extern "C" [[gnu::visibility("default")]] CUresult cuEventElapsedTime(float* pMilliseconds, CUevent hStart,
                                                                      CUevent hEnd) {
  return answer("cuEventElapsedTime", Needs::kSoundContext, [&](CUcontext) {
    if (!hStart->time || !hEnd->time) return misuse(CUDA_ERROR_INVALID_HANDLE, "an event was never recorded");
    *pMilliseconds = std::chrono::duration<float, std::milli>(*hEnd->time - *hStart->time).count();
    return CUDA_SUCCESS;
  });
}
