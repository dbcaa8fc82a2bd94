// The stand-in's modules, streams, graphs and events. cuda.h declares these functions, and says what each must do.

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "gpu/cuda/driver.h"
#include "gpu/cuda/settings.h"

using namespace surefoot::stand_in;

struct CUmod_st {
  std::string source;  // Known from its first function, since the stand-in cannot read machine code.
};

struct CUgraph_st {
  std::vector<Command> commands;
};

struct CUgraphExec_st {
  std::vector<Command> commands;
};

struct CUstream_st {
  std::vector<Command> waiting;
  bool was_queried = false;
  bool is_lost = false;
  bool is_stuck = false;
  std::unique_ptr<CUgraph_st> capture;
  bool is_capture_spoiled = false;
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
CUresult on_stream(const char* function, CUstream stream, Body body) {
  return answer(function, Needs::kSoundContext, [&](CUcontext context) {
    return handles.contains(stream) ? body(context)
                                    : misuse(CUDA_ERROR_INVALID_HANDLE, std::string(function) + " got no stream");
  });
}

CUresult refuse_command(CUstream stream, CUresult result, const std::string& what) {
  stream->is_capture_spoiled = stream->capture != nullptr;
  return misuse(result, what);
}

CUresult enqueue(CUcontext context, CUstream stream, Command command) {
  if (!stream->capture && stream->waiting.empty()) ++context->busy_streams;
  (stream->capture ? stream->capture->commands : stream->waiting).push_back(std::move(command));
  stream->was_queried = false;
  return CUDA_SUCCESS;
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
  if (stream->capture) return refuse_command(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a capture was waited for");
  if (stream->waiting.empty()) return CUDA_SUCCESS;
  const auto is_wrong = [](const char* part) { return settings().fault == "wrong" && settings().subject == part; };
  chip = {settings().capabilities[context->card], is_wrong("mma"), is_wrong("dp4a"), is_wrong("weights")};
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
const char* objection_to(const CUlaunchConfig& config, const Function& function) {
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
  return on_stream("cuStreamQuery", hStream, [&](CUcontext context) {
    const bool is_too_soon = !hStream->waiting.empty() && !std::exchange(hStream->was_queried, true);
    return is_too_soon || hStream->is_stuck ? CUDA_ERROR_NOT_READY : finish(context, hStream);
  });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return on_stream("cuStreamSynchronize", hStream, [&](CUcontext context) {
    while (hStream->is_stuck) std::this_thread::sleep_for(std::chrono::hours(1));
    return finish(context, hStream);
  });
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return on_stream("cuMemcpyAsync", hStream, [&](CUcontext context) {
    try {
      reach(dst, ByteCount);
      reach(src, ByteCount);
    } catch (const Fault& fault) {
      return refuse_command(hStream, CUDA_ERROR_INVALID_VALUE, fault.what());
    }
    if (dst < src + ByteCount && src < dst + ByteCount)
      return refuse_command(hStream, CUDA_ERROR_INVALID_VALUE, "a copy overlaps itself");
    if (!hStream->capture) log("copy " + std::to_string(ByteCount));
    return enqueue(context, hStream, Copy{dst, src, ByteCount});
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** kernelParams, void** extra) {
  CUstream stream = config->hStream;
  return on_stream("cuLaunchKernelEx", stream, [&](CUcontext context) {
    const auto& function = *reinterpret_cast<const Function*>(f);
    const bool is_early =
        std::any_of(config->attrs, config->attrs + config->numAttrs, [](const CUlaunchAttribute& each) {
          return each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                 each.value.programmaticStreamSerializationAllowed != 0;
        });
    const char* objection = extra != nullptr ? "it has extra options" : objection_to(*config, function);
    if (is_early && settings().capabilities[context->card] < 90) objection = "the chip cannot start it early";
    if (is_early && stream->capture) {
      const std::vector<Command>& before = stream->capture->commands;
      if (settings().version < 12030) objection = "the driver's graphs cannot start it early";
      if (before.empty() || !std::holds_alternative<Launch>(before.back()))
        objection = "only a kernel can be overtaken";
    }
    if (objection != nullptr)
      return refuse_command(stream, CUDA_ERROR_INVALID_VALUE, function.symbol + ": " + objection);

    Launch launch{&function, {config->gridDimX, config->gridDimY, config->gridDimZ}, is_early, {}};
    launch.arguments.resize((function.argument_bytes + 7) / 8);
    std::memcpy(launch.arguments.data(), kernelParams[0], function.argument_bytes);
    return enqueue(context, stream, std::move(launch));
  });
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode /*mode*/) {
  return on_stream("cuStreamBeginCapture", hStream, [&](CUcontext) {
    if (hStream->capture) return misuse(CUDA_ERROR_ILLEGAL_STATE, "a capture was begun twice");
    hStream->capture = std::make_unique<CUgraph_st>();
    hStream->is_capture_spoiled = false;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return on_stream("cuStreamEndCapture", hStream, [&](CUcontext context) {
    std::unique_ptr<CUgraph_st> graph = std::move(hStream->capture);
    *phGraph = nullptr;
    if (!graph) return misuse(CUDA_ERROR_ILLEGAL_STATE, "no capture was begun");
    return hStream->is_capture_spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                       : made(context, phGraph, graph.release());
  });
}

CUresult cuGraphDestroy(CUgraph hGraph) { return destroy("cuGraphDestroy", hGraph); }

CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph, unsigned long long /*flags*/) {
  return answer("cuGraphInstantiateWithFlags", Needs::kSoundContext, [&](CUcontext context) {
    log("instantiate");
    return made(context, phGraphExec, new CUgraphExec_st{hGraph->commands});
  });
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) { return destroy("cuGraphExecDestroy", hGraphExec); }

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return on_stream("cuGraphLaunch", hStream, [&](CUcontext context) {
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

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned int flags) {
  return on_stream("cuEventRecordWithFlags", hStream, [&](CUcontext context) {
    const bool is_external = flags == CU_EVENT_RECORD_EXTERNAL;
    if (is_external && !hStream->capture)
      return misuse(CUDA_ERROR_ILLEGAL_STATE, "an external event is outside a capture");
    return hStream->capture && !is_external ? CUDA_SUCCESS : enqueue(context, hStream, hEvent);
  });
}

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
