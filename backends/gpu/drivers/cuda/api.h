// NVIDIA's driver API, opened at run time.
#pragma once

#include <cuda.h>

#include <memory>
#include <string_view>
#include <type_traits>

#include "base/library.h"

namespace surefoot::gpu::cuda {

// Each is a function and its symbol's suffix. The headers of later toolkits rename some to versions that earlier
// drivers lack, so the suffixes are spelled out. These are in every driver since CUDA 10, and tell a user what is
// amiss.
#define SUREFOOT_CUDA_QUERIES(X) \
  X(Init, "")                    \
  X(DriverGetVersion, "")        \
  X(GetErrorName, "")            \
  X(DeviceGetCount, "")          \
  X(DeviceGet, "")               \
  X(DeviceGetName, "")           \
  X(DeviceGetAttribute, "")      \
  X(DeviceTotalMem, "_v2")

// And these since CUDA 12.0.
#define SUREFOOT_CUDA_ACTIONS(X)    \
  X(DevicePrimaryCtxRetain, "")     \
  X(DevicePrimaryCtxRelease, "_v2") \
  X(CtxPushCurrent, "_v2")          \
  X(CtxPopCurrent, "_v2")           \
  X(MemGetInfo, "_v2")              \
  X(MemAlloc, "_v2")                \
  X(MemFree, "_v2")                 \
  X(MemAllocHost, "_v2")            \
  X(MemFreeHost, "")                \
  X(MemcpyAsync, "")                \
  X(ModuleLoadData, "")             \
  X(ModuleUnload, "")               \
  X(ModuleGetFunction, "")          \
  X(StreamCreate, "")               \
  X(StreamDestroy, "_v2")           \
  X(StreamQuery, "")                \
  X(StreamSynchronize, "")          \
  X(GraphCreate, "")                \
  X(GraphAddKernelNode, "_v2")      \
  X(GraphAddMemcpyNode, "")         \
  X(GraphAddEventRecordNode, "")    \
  X(GraphDestroy, "")               \
  X(GraphInstantiateWithFlags, "")  \
  X(GraphExecDestroy, "")           \
  X(GraphLaunch, "")                \
  X(EventCreate, "")                \
  X(EventDestroy, "_v2")            \
  X(EventElapsedTime, "")

class Api {
 public:
  // Starts the driver, once for the process, which it then stays in. Fails with SF_ERROR_DEVICE and advice.
  static const Api& shared();

  // As CUDA counts: 12030 is 12.3.
  [[nodiscard]] int version() const { return version_; }
  // Whether it can run this build's kernels. Otherwise it has only the queries.
  [[nodiscard]] bool is_recent() const;
  [[nodiscard]] bool has_early_launches() const { return version_ >= 12030; }
  [[nodiscard]] int device_count() const { return device_count_; }

  // Fails unless `result` is a success. `action` completes "CUDA could not".
  void check(CUresult result, std::string_view action) const;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define SUREFOOT_DECLARE(name, suffix) decltype(&::cu##name) name = nullptr;
  SUREFOOT_CUDA_QUERIES(SUREFOOT_DECLARE)
  SUREFOOT_CUDA_ACTIONS(SUREFOOT_DECLARE)
  SUREFOOT_DECLARE(GraphAddDependencies_v2, "")  // Null before CUDA 12.3.
#ifdef _WIN32
  SUREFOOT_DECLARE(DeviceGetLuid, "")
#endif
#undef SUREFOOT_DECLARE

 private:
  Api();
  void start();

  std::unique_ptr<Library> library_;
  int version_ = 0;
  int device_count_ = 0;
};

}  // namespace surefoot::gpu::cuda
