// The stand-in's cards, contexts and memory. cuda.h declares these functions, and says what each must do.

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "gpu/cuda/driver.h"
#include "gpu/cuda/settings.h"

namespace surefoot::stand_in {
namespace {

std::mutex mutex;
bool is_started = false;
std::map<int, CUctx_st> primary_contexts;
thread_local std::vector<CUcontext> context_stack;
std::map<CUdeviceptr, size_t> pinned;

bool is_a_card(CUdevice device) { return device >= 0 && device < std::ssize(settings().capabilities); }

CUresult injected(const char* function) {
  static uint64_t calls = 0;
  const Settings& asked = settings();
  if (asked.subject != function || ++calls < asked.from_call) return CUDA_SUCCESS;
  if (asked.fault == "crash") std::raise(SIGSEGV);
  while (asked.fault == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
  return static_cast<CUresult>(asked.code);
}

template <typename Body>
CUresult about_card(const char* function, CUdevice device, Body body) {
  return answer(function, Needs::kStart, [&](CUcontext) {
    if (!is_a_card(device)) return CUDA_ERROR_INVALID_DEVICE;
    body();
    return CUDA_SUCCESS;
  });
}

CUresult freed(CUcontext context, bool existed) {
  if (!existed) return misuse(CUDA_ERROR_INVALID_VALUE, "what was freed was not allocated");
  --context->objects;
  if (context->busy_streams > 0) misuse(CUDA_SUCCESS, "memory was freed while work was under way");
  return context->failure;
}

}  // namespace

std::byte* reach(CUdeviceptr address, size_t bytes) {
  if (is_on_card(address) && !is_shared(address)) return locate(address, bytes, 1);
  auto block = pinned.upper_bound(address);
  if (block == pinned.begin() || address + bytes > std::prev(block)->first + std::prev(block)->second) {
    throw Fault(CUDA_ERROR_INVALID_VALUE, "a copy reaches host memory that is not pinned");
  }
  return reinterpret_cast<std::byte*>(address);
}

CUresult misuse(CUresult result, const std::string& what) {
  log("misuse: " + what);
  return result;
}

CUresult answer(const char* function, Needs needs, const std::function<CUresult(CUcontext)>& body) {
  const std::scoped_lock lock(mutex);
  if (const CUresult fault = injected(function)) return fault;
  CUcontext context = context_stack.empty() ? nullptr : context_stack.back();
  if (needs >= Needs::kStart && !is_started)
    return misuse(CUDA_ERROR_NOT_INITIALIZED, std::string(function) + " came before cuInit");
  if (needs >= Needs::kContext && (context == nullptr || context->references == 0)) {
    return misuse(CUDA_ERROR_INVALID_CONTEXT, std::string(function) + " has no context");
  }
  return needs == Needs::kSoundContext && context->failure != CUDA_SUCCESS ? context->failure : body(context);
}

}  // namespace surefoot::stand_in

using namespace surefoot::stand_in;

CUresult cuInit(unsigned int Flags) {
  return answer("cuInit", Needs::kNothing, [&](CUcontext) {
    if (Flags != 0) return CUDA_ERROR_INVALID_VALUE;
    is_started = !settings().capabilities.empty();
    return is_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
  });
}

CUresult cuDriverGetVersion(int* driverVersion) {
  *driverVersion = settings().version;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** pStr) {
#define NAMED(name) {CUDA_ERROR_##name, "CUDA_ERROR_" #name}
  static const std::map<CUresult, const char*> names = {
      NAMED(INVALID_VALUE),     NAMED(INVALID_CONTEXT),        NAMED(STUB_LIBRARY),  NAMED(DEVICE_UNAVAILABLE),
      NAMED(INVALID_IMAGE),     NAMED(NO_BINARY_FOR_GPU),      NAMED(NOT_FOUND),     NAMED(ILLEGAL_ADDRESS),
      NAMED(LAUNCH_TIMEOUT),    NAMED(ILLEGAL_INSTRUCTION),    NAMED(LAUNCH_FAILED), NAMED(MISALIGNED_ADDRESS),
      NAMED(ECC_UNCORRECTABLE), NAMED(SYSTEM_DRIVER_MISMATCH), NAMED(UNKNOWN)};
#undef NAMED
  *pStr = names.contains(error) ? names.at(error) : nullptr;
  return *pStr != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int* count) {
  return about_card("cuDeviceGetCount", 0, [&] { *count = static_cast<int>(settings().capabilities.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return about_card("cuDeviceGet", ordinal, [&] { *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  return about_card("cuDeviceGetName", dev, [&] { std::snprintf(name, len, "%s", settings().name.c_str()); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice dev) {
  return about_card("cuDeviceTotalMem", dev, [&] { *bytes = settings().memory; });
}

CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  return about_card("cuDeviceGetAttribute", dev, [&] {
    const int capability = settings().capabilities[dev];
    *pi = attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? capability / 10
          : attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? capability % 10
          : attrib == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID               ? 0xC1 + dev
                                                                   : 0;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  return about_card("cuDevicePrimaryCtxRetain", dev, [&] {
    *pctx = &primary_contexts[dev];
    (*pctx)->card = dev;
    ++(*pctx)->references;
  });
}

// A failure outlasts it, as the real driver's does.
CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  return about_card("cuDevicePrimaryCtxRelease", dev, [&] {
    CUctx_st& context = primary_contexts[dev];
    if (--context.references < 0) misuse(CUDA_SUCCESS, "a context was released too often");
    if (context.references == 0 && context.objects != 0)
      misuse(CUDA_SUCCESS, std::to_string(context.objects) + " objects were leaked");
    if (std::ranges::count(context_stack, &context) > 0) misuse(CUDA_SUCCESS, "a context was left current");
  });
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  return answer("cuCtxPushCurrent", Needs::kStart, [&](CUcontext) {
    context_stack.push_back(ctx);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPopCurrent(CUcontext* pctx) {
  return answer("cuCtxPopCurrent", Needs::kContext, [&](CUcontext context) {
    *pctx = context;
    context_stack.pop_back();
    return CUDA_SUCCESS;
  });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return answer("cuMemGetInfo", Needs::kSoundContext, [&](CUcontext) {
    *total = settings().memory;
    *free = *total - allocated_bytes();
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return answer("cuMemAlloc", Needs::kSoundContext, [&](CUcontext context) {
    if (bytesize == 0) return misuse(CUDA_ERROR_INVALID_VALUE, "no bytes were asked for");
    *dptr = bytesize <= settings().room ? allocate(bytesize) : 0;
    if (*dptr == 0 || (allocated_bytes() > settings().room && release(*dptr))) return CUDA_ERROR_OUT_OF_MEMORY;
    log("allocate " + std::to_string(bytesize));
    ++context->objects;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return answer("cuMemFree", Needs::kContext, [&](CUcontext context) { return freed(context, release(dptr)); });
}

CUresult cuMemAllocHost(void** pp, size_t bytesize) {
  return answer("cuMemAllocHost", Needs::kSoundContext, [&](CUcontext context) {
    *pp = std::malloc(bytesize);
    if (*pp == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
    std::fill_n(static_cast<std::byte*>(*pp), bytesize, std::byte{0xFF});
    pinned[reinterpret_cast<CUdeviceptr>(*pp)] = bytesize;
    log("pin " + std::to_string(bytesize));
    ++context->objects;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemFreeHost(void* p) {
  return answer("cuMemFreeHost", Needs::kContext, [&](CUcontext context) {
    const bool existed = pinned.erase(reinterpret_cast<CUdeviceptr>(p)) > 0;
    if (existed) std::free(p);
    return freed(context, existed);
  });
}
